// Starts the terminal's Worker, in a page or in Node, and notices when it has stopped listening.

import { files } from "kubepen-release";
import { messageOf } from "../errors.ts";
import { builtin, inNode } from "../node/builtins.ts";
import type { Progress } from "../options.ts";
import { newWorker } from "../worker-host.ts";
import type { Send } from "./messages.ts";
import type { FromTerminal, Start } from "./worker.ts";

export interface Listener {
  receive: Send;
  onProgress?(progress: Progress): void;
  /** The Worker has ended after its start. There is no cause if it was ended for not listening. */
  stopped(cause?: string): void;
}

const fromDisk = inNode && files.terminal.startsWith("file:");

/** All the shells of a page or a process share the compiled program. */
let module: WebAssembly.Module | undefined;

/** Node's own timer, since a test may have faked the global one. It gives the function that cancels it. */
function after(delay: number, callback: () => void): () => void {
  if (!inNode) return clearTimeout.bind(globalThis, setTimeout(callback, delay));
  const timer = builtin("timers").setTimeout(callback, delay);
  timer.unref();
  return () => timer.close();
}

export class Thread {
  /** Is rejected if the program cannot be loaded. */
  readonly started: Promise<void>;
  readonly #worker: {
    postMessage(message: unknown, transfer: []): void;
    terminate(): void;
    ref?(): void;
    unref?(): void;
  };
  readonly #listener: Listener;
  #fail: (cause?: string) => void = () => {};
  #pongs: (() => void)[] = [];
  #hasEnded = false;

  constructor(listener: Listener) {
    this.#listener = listener;
    let begin = () => {};
    this.started = new Promise((resolve, reject) => {
      this.#fail = (cause) => reject(new Error(cause));
      begin = () => {
        this.#fail = listener.stopped;
        resolve();
      };
    });
    const receive = (data: FromTerminal) => this.#receive(data, begin);
    if (fromDisk) {
      const script = builtin("url").fileURLToPath(files.terminalWorker);
      const worker = new (builtin("worker_threads").Worker)(script, { execArgv: [] });
      worker.on("message", receive);
      worker.on("error", (error) => this.end(messageOf(error)));
      this.#worker = worker;
    } else {
      const worker = newWorker(files.terminalWorker);
      worker.onmessage = ({ data }) => receive(data);
      const advice = "Check the connection and try again.";
      worker.onerror = () => this.end(`Kubepen's terminal could not be loaded from ${files.terminalWorker}. ${advice}`);
      this.#worker = worker;
    }
    this.#worker.postMessage({ program: files.terminal, module } satisfies Start, []);
  }

  #receive(data: FromTerminal, begin: () => void): void {
    if (this.#hasEnded) return;
    if (Array.isArray(data)) this.#listener.receive(...data);
    else if (data === "pong") this.#pongs.shift()?.();
    else if ("progress" in data) this.#listener.onProgress?.(data.progress);
    else if ("failed" in data) this.end(data.failed);
    else {
      module = data.started;
      begin();
    }
  }

  readonly send: Send = (message, data) => {
    if (!this.#hasEnded) this.#worker.postMessage([message, data], []);
  };

  /** Keeps Node running, or lets it end. */
  hold(isHeld: boolean): void {
    if (!this.#hasEnded) this.#worker[isHeld ? "ref" : "unref"]?.();
  }

  /** Ends the Worker if, for as long as `isNeeded` holds, it ever takes more than `patience` milliseconds to answer. */
  watch(patience: number, isNeeded: () => boolean): void {
    if (this.#hasEnded || !isNeeded()) return;
    const spare = after(patience, () => isNeeded() && this.end());
    this.#pongs.push(() => {
      spare();
      after(200, () => this.watch(patience, isNeeded));
    });
    this.#worker.postMessage("ping", []);
  }

  end(cause?: string): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#worker.terminate();
    this.#fail(cause);
  }
}
