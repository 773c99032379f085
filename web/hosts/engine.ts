// Runs the WebAssembly program in this thread and notices when it ends. Its other half is the wasm folder.

import { newGo } from "kubepen-go";
import { messageOf } from "./errors.ts";
import type { Bytes, Receiver, Send } from "./protocol.ts";

type Timer = ReturnType<typeof setTimeout>;

function noSuchFile(_path: string, _flags: number, _mode: number, done: (error: Error) => void): void {
  done(Object.assign(new Error("no such file"), { code: "ENOENT" }));
}

export async function runEngine(
  module: WebAssembly.Module,
  loadAsset: (name: string) => Promise<Bytes>,
  receiver: Receiver,
): Promise<Send> {
  const timers = new Set<Timer>();
  let stopCause: string | undefined;
  let fatalLine: string | undefined;

  function stop(cause: string): void {
    if (stopCause !== undefined) return;
    stopCause = fatalLine ?? cause;
    for (const timer of timers) clearTimeout(timer);
    receiver.stopped(stopCause);
  }

  /** An exception that passes through Go, such as a stack overflow, leaves its runtime in no state to go on. */
  function enter(call: () => void): void {
    if (stopCause !== undefined) return;
    try {
      call();
    } catch (error) {
      stop(messageOf(error));
    }
  }

  let started: (send: Send) => void = () => {};
  const kubepenHost = {
    started: (send: Send) => started(send),
    reply: (reply: number, id: number, bytes: Bytes) => receiver.reply(reply, id, bytes),
    asset(name: string, settle: (result: Bytes | string) => void) {
      loadAsset(name)
        .catch(messageOf)
        .then((result) => enter(() => settle(result)));
    },
  };

  // All that Go can reach. It has no fetch and no files, and it leaves nothing among the user's globals.
  const reach = { kubepenHost, Object, Array, Uint8Array, Date, TextEncoder, TextDecoder, crypto, performance };
  const go = newGo({
    globalThis: reach,
    console: {
      log(text) {
        if (/^(panic|fatal error): /.test(text)) fatalLine ??= text.split("\n", 1)[0];
        console.error(text);
      },
      warn: (text) => console.warn(text),
    },
    setTimeout(callback, delay) {
      const timer = setTimeout(() => {
        timers.delete(timer);
        enter(callback);
      }, delay);
      timers.add(timer);
      // Go always has a timer set, which would keep an idle Node from exiting.
      (timer as { unref?(): void }).unref?.();
      return timer;
    },
    clearTimeout(timer: Timer) {
      timers.delete(timer);
      clearTimeout(timer);
    },
  });

  // Go's stand-in for files fails with "not implemented", which would become the message for an unknown time zone.
  (reach as unknown as { fs: { open: typeof noSuchFile } }).fs.open = noSuchFile;
  // Collecting while the program starts would free next to nothing. wasm/memory.go turns it on.
  go.env = { GOGC: "off" };
  const instance = await WebAssembly.instantiate(module, go.importObject);
  return new Promise((resolve, reject) => {
    started = (send) => resolve((ask, id, bytes, database) => enter(() => send(ask, id, bytes, database)));
    go.exit = (code) => stop(`exit status ${code}`);
    go.run(instance)
      .catch((error) => stop(messageOf(error)))
      .then(() => reject(new Error(`The engine did not start: ${stopCause}`)));
  });
}
