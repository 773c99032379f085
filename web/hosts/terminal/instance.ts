// One instance of the terminal's program, and the little of WASI that a host gives it.

import type { Bytes } from "../protocol.ts";

type Call = (...args: number[]) => number;

/** An instance as it is just after its packages have been initialised. */
export interface Image {
  module: WebAssembly.Module;
  /** The part of the memory that can change, and its address. */
  memory: Bytes;
  address: number;
  globals: [name: string, value: unknown][];
  /** The size of the memory that Go believes it has. All of it after `memory` is zero. */
  size: number;
}

/** The shell's instance has `kubepen`. A process's has the shell's instance as its `system`. */
type Surroundings = {
  kubepen?: Record<string, (...args: [number, number, number, number]) => void>;
  system?: Instance;
};

const pageSize = 65536;
/** Room for the heap of most commands. An instance that outgrows it cannot be used again. */
const heapPages = 640;
const pauseFile = 3;
const errno = { badFile: 8, notImplemented: 52 };

export class Instance {
  /** The timeout that the last step has noted, in nanoseconds, or 0. */
  wait = 0;
  /** The start of what the instance has written, which is only ever a crash's cause. */
  lastWords = "";
  readonly #module: WebAssembly.Module;
  readonly #exports: WebAssembly.Exports;
  readonly #memory: WebAssembly.Memory;
  #isFirstPoll = false;
  #isAsNew = false;

  constructor(module: WebAssembly.Module, { kubepen, system }: Surroundings) {
    const own = this.#ownCalls();
    const imports: Record<string, Record<string, unknown>> = {};
    for (const { module: from, name } of WebAssembly.Module.imports(module)) {
      imports[from] ??= {};
      imports[from][name] = from === "kubepen" ? (kubepen?.[name] ?? (() => {})) : this.#wasi(name, own[name], system);
    }
    this.#module = module;
    this.#exports = new WebAssembly.Instance(module, imports as WebAssembly.Imports).exports;
    this.#memory = this.#exports.memory as WebAssembly.Memory;
  }

  call(name: string, ...args: number[]): number {
    this.#isAsNew = false;
    return (this.#exports[name] as Call)(...args);
  }

  bytes(address: number, size: number): Bytes {
    return new Uint8Array(this.#memory.buffer, address >>> 0, size);
  }

  /** Runs until all goroutines wait, and says whether one only waits for the next step. */
  step(): boolean {
    this.#isFirstPoll = true;
    return this.call("step") === 1;
  }

  initialise(): Image {
    this.#memory.grow(heapPages);
    this.call("_initialize");
    const address = this.call("variables");
    const size = this.#memory.buffer.byteLength;
    const used = 4 * (new Uint32Array(this.#memory.buffer).findLastIndex((word) => word !== 0) + 1);
    const globals = Object.entries(this.#exports)
      .filter(([, value]) => value instanceof WebAssembly.Global)
      .map(([name, global]): [string, unknown] => [name, (global as WebAssembly.Global).value]);
    return { module: this.#module, memory: this.bytes(address, used - address).slice(), address, globals, size };
  }

  fits(image: Image): boolean {
    return this.#memory.buffer.byteLength <= image.size;
  }

  /** Makes the instance what the image's was. It does nothing if the instance has not run since it last did so. */
  restore(image: Image): void {
    if (this.#isAsNew) return;
    this.#isAsNew = true;
    const lacking = image.size - this.#memory.buffer.byteLength;
    this.bytes(0, this.#memory.buffer.byteLength).fill(0, image.address + image.memory.length);
    // Even growing by nothing makes a new buffer, and work for the collector.
    if (lacking > 0) this.#memory.grow(lacking / pageSize);
    this.bytes(image.address, image.memory.length).set(image.memory);
    for (const [name, value] of image.globals) (this.#exports[name] as WebAssembly.Global).value = value;
  }

  #wasi(name: string, own: Call | undefined, system?: Instance): unknown {
    if (!system || name === "poll_oneoff" || name === "sched_yield") return own ?? (() => errno.badFile);
    const served = (system.#exports[`wasi_${name}`] as Call | undefined) ?? (() => errno.notImplemented);
    return (...args: number[]) => {
      const result = served(...args);
      return name === "proc_exit" ? own?.(...args) : result;
    };
  }

  #ownCalls(): Record<string, Call> {
    const view = () => new DataView(this.#memory.buffer);
    const succeeding =
      (work: (...args: [number, number, number, number]) => unknown): Call =>
      (...args) => {
        work(...(args as [number, number, number, number]));
        return 0;
      };
    const nothing = () => 0;
    return {
      args_sizes_get: nothing,
      environ_sizes_get: nothing,
      sched_yield: nothing,
      clock_time_get: succeeding((clock, _precision, result) => {
        // Go takes a monotonic time of zero for a broken clock.
        const milliseconds = clock === 0 ? Date.now() : performance.now() + 1;
        view().setBigUint64(result >>> 0, BigInt(Math.round(milliseconds * 1e6)), true);
      }),
      random_get: succeeding((address, size) => crypto.getRandomValues(this.bytes(address, size))),
      fd_fdstat_get: succeeding((_file, result) => this.bytes(result, 4).set([0, 0, 4, 0])),
      fd_write: succeeding((_file, buffers, _count, result) => {
        const size = view().getUint32((buffers >>> 0) + 4, true);
        const text = new TextDecoder().decode(this.bytes(view().getUint32(buffers >>> 0, true), size));
        this.lastWords = (this.lastWords + text).slice(0, 2000);
        view().setUint32(result >>> 0, size, true);
      }),
      poll_oneoff: succeeding((wishes, events, count, result) => {
        view().setUint32(result >>> 0, this.#poll(view(), wishes >>> 0, events >>> 0, count), true);
      }),
      proc_exit: (status) => {
        throw new Error(`it has exited with status ${status}`);
      },
    };
  }

  /** Writes an event for each file that is to be tried again, and gives their number. */
  #poll(memory: DataView, wishes: number, events: number, count: number): number {
    const [wishSize, eventSize] = [48, 32];
    let timeout: number | undefined;
    const pauses: number[] = [];
    const others: number[] = [];
    for (let wish = wishes; wish < wishes + count * wishSize; wish += wishSize) {
      if (memory.getUint8(wish + 8) === 0) timeout = Number(memory.getBigUint64(wish + 24, true));
      else (memory.getUint32(wish + 16, true) === pauseFile ? pauses : others).push(wish);
    }
    const ready = this.#isFirstPoll && others.length > 0 ? others : timeout === 0 ? [] : pauses;
    this.#isFirstPoll = false;
    this.wait = timeout ?? 0;
    ready.forEach((wish, i) => {
      memory.setBigUint64(events + i * eventSize, memory.getBigUint64(wish, true), true);
      memory.setUint8(events + i * eventSize + 10, memory.getUint8(wish + 8));
    });
    return ready.length;
  }
}
