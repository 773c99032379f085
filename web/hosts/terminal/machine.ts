// Runs the terminal's program: one instance for the shell, and one for each process that the shell asks for.
// wasm/terminal/internal/host/doc.go has the rules that this follows.

import { messageOf } from "../errors.ts";
import type { Bytes } from "../protocol.ts";
import { type Image, Instance } from "./instance.ts";
import type { Message, Send } from "./messages.ts";

/** How long the machine runs before it lets messages in, in milliseconds. */
const timeSlice = 20;

export class Machine {
  readonly #image: Image;
  readonly #shell: Instance;
  readonly #processes = new Map<number, Instance>();
  /** The process whose memory the shell can reach. */
  #current: Instance | undefined;
  /** An instance whose process has ended. It is used again, so that memory is not left to the collector. */
  #spare: Instance | undefined;
  /** The shell's Step and Release messages. */
  readonly #orders: Message[] = [];
  readonly #send: Send;
  readonly #crashed: (cause: string) => void;
  #hasNews = true;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(module: WebAssembly.Module, send: Send, crashed: (cause: string) => void) {
    this.#send = send;
    this.#crashed = crashed;
    const ours = (address: number, size: number) => this.#shell.bytes(address, size);
    const theirs = (address: number, size: number) => (this.#current as Instance).bytes(address, size);
    this.#shell = new Instance(module, {
      kubepen: {
        send: (text, textSize, data, dataSize) => {
          const message: Message = JSON.parse(new TextDecoder().decode(ours(text, textSize)));
          if (message.type === "step" || message.type === "release") this.#orders.push(message);
          else this.#send(message, ours(data, dataSize).slice());
        },
        peek: (address, into, size) => ours(into, size).set(theirs(address, size)),
        poke: (address, from, size) => theirs(address, size).set(ours(from, size)),
      },
    });
    this.#image = this.#shell.initialise();
    this.#shell.call("become_shell");
  }

  receive(message: Message, data?: Bytes): void {
    this.#guard(() => {
      this.#deliver(message, data);
      this.#run();
    });
  }

  #guard(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#crashed(this.#shell.lastWords || messageOf(error));
    }
  }

  #deliver(message: Message, data = new Uint8Array()): void {
    const text = new TextEncoder().encode(JSON.stringify(message));
    const size = text.length + data.length;
    const inbox = this.#shell.bytes(this.#shell.call("inbox", size), size);
    inbox.set(text);
    inbox.set(data, text.length);
    this.#shell.call("deliver", text.length);
    this.#hasNews = true;
  }

  #run(): void {
    clearTimeout(this.#timer);
    const until = performance.now() + timeSlice;
    let isBusy = false;
    while (this.#hasNews || this.#orders.length > 0) {
      const order = this.#orders.shift();
      if (order?.type === "step") this.#step(order.id as number);
      else if (order) this.#release(order.id as number);
      else {
        this.#hasNews = false;
        isBusy = this.#shell.step();
      }
      // The shell's own step is never put off, so that what a process has just done is passed on.
      if (!order && performance.now() > until) break;
    }
    const isDue = isBusy || this.#orders.length > 0;
    if (!isDue && this.#shell.wait === 0) return;
    const again = () => {
      this.#hasNews = true;
      this.#guard(() => this.#run());
    };
    // A longer delay would overflow, and the timer fire at once.
    this.#timer = setTimeout(again, isDue ? 0 : Math.min(Math.ceil(this.#shell.wait / 1e6), 2 ** 30));
  }

  #step(id: number): void {
    this.#shell.call("enter", id);
    try {
      this.#current = this.#processes.get(id);
      if (!this.#current) {
        this.#current = this.#spare ?? new Instance(this.#image.module, { system: this.#shell });
        this.#spare = undefined;
        this.#processes.set(id, this.#current);
        this.#current.restore(this.#image);
        this.#current.call("become_process");
      }
      this.#current.step();
      this.#deliver({ type: "stepped", id, wait: Math.min(this.#current.wait, Number.MAX_SAFE_INTEGER) });
    } catch (error) {
      this.#deliver({ type: "stepped", id, error: messageOf(error) });
    }
    this.#current = undefined;
  }

  #release(id: number): void {
    const ended = this.#processes.get(id);
    this.#processes.delete(id);
    if (!ended?.fits(this.#image)) return;
    this.#spare = ended;
    // After the command's end has been told, and with luck before the next command.
    setTimeout(() => this.#spare?.restore(this.#image), 0);
  }
}
