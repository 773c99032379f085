// One life of the terminal's Worker: what has been asked of it, and what it has asked for.

import { messageOf } from "../errors.ts";
import type { Fetch } from "../manifests.ts";
import type { Bytes } from "../protocol.ts";
import { newAbortController, realm } from "../realm.ts";
import type { Message } from "./messages.ts";
import { carry } from "./requests.ts";
import { Thread } from "./thread.ts";
import type { JobOptions, ShellOptions } from "./types.ts";

/** The Worker has ended before it answered. There is no message if it was ended for not listening. */
export class StoppedError extends Error {}

/** How many ended jobs can still get the output of what they started with &. That of older ones goes to the last job. */
const jobsKept = 20;

export class Session {
  readonly thread: Thread;
  hasStopped = false;
  readonly #fetch: Fetch;
  readonly #options: ShellOptions;
  #lastId = 0;
  readonly #asked = new Map<number, { resolve(answer: [Message, Bytes]): void; reject(error: Error): void }>();
  readonly #jobs = new Map<number, JobOptions>();
  /** The requests and edits that have not ended. */
  readonly #errands = new Map<number, AbortController>();

  constructor(fetch: Fetch, options: ShellOptions) {
    this.#fetch = fetch;
    this.#options = options;
    this.thread = new Thread({
      receive: (message, data) => this.#receive(message, data as Bytes),
      onProgress: options.onProgress,
      stopped: (cause) => {
        this.hasStopped = true;
        for (const errand of this.#errands.values()) errand.abort();
        for (const { reject } of this.#asked.values()) reject(new StoppedError(cause));
        this.#asked.clear();
      },
    });
  }

  /** Sends a question, or a job with its options. The answer is the Answer or the Exit. */
  ask(message: Message, data?: Bytes, job?: JobOptions): { id: number; answer: Promise<[Message, Bytes]> } {
    const id = ++this.#lastId;
    if (this.hasStopped) return { id, answer: Promise.reject(new StoppedError()) };
    if (job) this.#jobs.set(id, job);
    if (this.#jobs.size > jobsKept) this.#jobs.delete(this.#jobs.keys().next().value as number);
    const answer = new Promise<[Message, Bytes]>((resolve, reject) => this.#asked.set(id, { resolve, reject }));
    this.thread.hold(true);
    this.thread.send({ ...message, id }, data);
    return { id, answer };
  }

  isOpen(id: number): boolean {
    return this.#asked.has(id);
  }

  #jobOf(id: number | undefined): JobOptions | undefined {
    return id ? (this.#jobs.get(id) ?? [...this.#jobs.values()].at(-1)) : undefined;
  }

  #receive(message: Message, data: Bytes): void {
    const { id = 0, path = "" } = message;
    const { send } = this.thread;
    switch (message.type) {
      case "answer":
      case "exit":
        this.#asked.get(id)?.resolve([message, data]);
        this.#asked.delete(id);
        this.thread.hold(this.#asked.size > 0);
        break;
      case "output": {
        const showing = async () => this.#jobOf(id)?.onOutput(data, message.stream === 2 ? "stderr" : "stdout");
        showing().finally(() => send({ type: "shown" }));
        break;
      }
      case "changed":
        this.#options.onFile?.({ path, mode: message.mode, ...(message.isFolder ? {} : { data }) });
        break;
      case "removed":
        this.#options.onRemoved?.(path);
        break;
      case "request": {
        const { addresses } = this.#options;
        const onRequest = this.#jobOf(message.job)?.onRequest;
        this.#errand(id, (signal) => carry(message, data, { fetch: this.#fetch, addresses, onRequest, signal }, send));
        break;
      }
      case "edit":
        this.#errand(id, (signal) => this.#edit(id, path, data, signal));
        break;
      case "cancel":
        this.#errands.get(id)?.abort();
    }
  }

  #errand(id: number, work: (signal: AbortSignal) => Promise<void>): void {
    const errand = newAbortController();
    this.#errands.set(id, errand);
    work(errand.signal).finally(() => this.#errands.delete(id));
  }

  async #edit(id: number, path: string, data: Bytes, signal: AbortSignal): Promise<void> {
    try {
      const saved = await this.#options.edit?.({ path, text: new realm.TextDecoder().decode(data) }, signal);
      if (saved === undefined) throw new Error("nothing was saved");
      this.thread.send({ type: "edited", id }, new realm.TextEncoder().encode(saved));
    } catch (error) {
      this.thread.send({ type: "edited", id, error: messageOf(error) });
    }
  }
}
