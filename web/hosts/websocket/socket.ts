// The states, methods and events of one WebSocket to the cluster, as the WebSockets Standard has them.

import { messageOf } from "../errors.ts";
import type { Fetch } from "../manifests.ts";
import type { Bytes } from "../protocol.ts";
import { closeCode, closePayload, frame, Opcode, readFrame, shakeHands } from "./frames.ts";
import type { Tunnel } from "./tunnel.ts";

export const eventTypes = ["open", "message", "error", "close"] as const;
type EventType = (typeof eventTypes)[number];

const State = { connecting: 0, open: 1, closing: 2, closed: 3 } as const;
const abnormalClosure = 1006;
const longestReason = 123;

/** How long the server may take to agree to close, in milliseconds. Chromium waits as long. */
const closingWait = 20_000;

export class ClusterSocket {
  readonly url: string;
  readonly extensions = "";
  readyState: number = State.connecting;
  bufferedAmount = 0;
  protocol = "";
  binaryType: BinaryType = "blob";

  /** The object that the page holds. */
  readonly #target: EventTarget;
  readonly #handlers = new Map<string, EventListener>();
  readonly #ending = new AbortController();
  readonly #tasks = new MessageChannel();
  #tunnel?: Tunnel;
  #unsent: { frame: Blob; size: number }[] = [];
  #sending = false;
  #closingTimer?: ReturnType<typeof setTimeout>;

  constructor(target: EventTarget, fetch: Fetch, url: URL, path: string, protocols: string | Iterable<string> = []) {
    this.#target = target;
    this.url = url.href.replace(/^http/, "ws");
    const offered = checkProtocols(protocols);
    this.#run(fetch, url.origin, path, offered).then(
      (code) => this.#end(code),
      (error) => {
        // A page learns nothing from the events, so a browser too gives the cause in the console.
        if (this.readyState !== State.closing) console.error(`WebSocket to ${this.url} failed: ${messageOf(error)}`);
        this.#end(abnormalClosure);
      },
    );
  }

  send(data: Parameters<WebSocket["send"]>[0]): void {
    if (this.readyState === State.connecting) throw new DOMException("Still connecting.", "InvalidStateError");
    // Unlike instanceof, this knows the Blobs and buffers of other frames.
    const isBinary = ArrayBuffer.isView(data) || /^\[object (Blob|File|ArrayBuffer)\]$/.test({}.toString.call(data));
    const payload = new Blob([isBinary ? (data as BlobPart) : String(data)]);
    this.bufferedAmount += payload.size;
    if (this.readyState === State.open)
      this.#send(frame(isBinary ? Opcode.binary : Opcode.text, payload), payload.size);
  }

  close(code = 1000, reason = ""): void {
    if (Number(code) !== 1000 && !(code >= 3000 && code <= 4999)) {
      throw new DOMException(`The close code is ${code}, and must be 1000 or from 3000 to 4999.`, "InvalidAccessError");
    }
    if (new Blob([reason]).size > longestReason) {
      throw new DOMException(`The close reason must not be longer than ${longestReason} bytes.`, "SyntaxError");
    }
    if (this.readyState === State.connecting) {
      this.#ending.abort();
    } else if (this.readyState === State.open) {
      this.#send(frame(Opcode.close, closePayload(code, reason)), 0);
      this.#closingTimer = setTimeout(() => this.#ending.abort(), closingWait);
    }
    this.readyState = Math.max(this.readyState, State.closing);
  }

  handler(type: EventType): EventListener | null {
    return this.#handlers.get(type) ?? null;
  }

  /** A handler keeps the place among the listeners that it had when it was first set. */
  setHandler(type: EventType, handler: unknown): void {
    if (typeof handler === "function") {
      this.#handlers.set(type, handler as EventListener);
      this.#target.addEventListener(type, this.#callHandler);
    } else {
      this.#handlers.delete(type);
      this.#target.removeEventListener(type, this.#callHandler);
    }
  }

  readonly #callHandler = (event: Event) => this.#handlers.get(event.type)?.call(this.#target, event);

  /** Gives the code with which the server closed. */
  async #run(fetch: Fetch, origin: string, path: string, offered: string[]): Promise<number> {
    const { signal } = this.#ending;
    const { tunnel, protocol } = await shakeHands(fetch, origin, path, offered, signal);
    await this.#nextTask();
    signal.throwIfAborted();
    this.#tunnel = tunnel;
    this.protocol = protocol;
    this.readyState = State.open;
    this.#target.dispatchEvent(new Event("open"));

    const init = { origin: new URL(this.url).origin };
    for (;;) {
      const { opcode, payload } = await readFrame(tunnel);
      if (opcode === Opcode.close) return closeCode(payload);
      await this.#nextTask();
      if (this.readyState !== State.open) continue;
      this.#target.dispatchEvent(new MessageEvent("message", { ...init, data: this.#dataOf(opcode, payload) }));
    }
  }

  #dataOf(opcode: number, payload: Bytes): string | Blob | ArrayBuffer {
    if (opcode === Opcode.text) return new TextDecoder().decode(payload);
    return this.binaryType === "blob" ? new Blob([payload]) : payload.buffer;
  }

  /** What is sent during one write goes into the next together. */
  async #send(frame: Blob, size: number): Promise<void> {
    this.#unsent.push({ frame, size });
    if (this.#sending) return;
    this.#sending = true;
    try {
      while (this.#unsent.length > 0) {
        const batch = this.#unsent.splice(0);
        await this.#tunnel?.write(new Blob(batch.map(({ frame }) => frame)));
        for (const { size } of batch) this.bufferedAmount -= size;
      }
      this.#sending = false;
    } catch (error) {
      this.#ending.abort(error);
    }
  }

  async #end(code: number): Promise<void> {
    clearTimeout(this.#closingTimer);
    this.#ending.abort();
    await this.#nextTask();
    this.#tasks.port1.close();
    this.readyState = State.closed;
    const wasClean = code !== abnormalClosure;
    if (!wasClean) this.#target.dispatchEvent(new Event("error"));
    this.#target.dispatchEvent(new CloseEvent("close", { code, wasClean }));
  }

  /**
   * Each event has a task of its own, so that code which awaits one can listen for the next in time.
   * A timer would be slowed down, most of all in a hidden tab.
   */
  #nextTask(): Promise<unknown> {
    return new Promise((resolve) => {
      this.#tasks.port1.onmessage = resolve;
      this.#tasks.port2.postMessage(null);
    });
  }
}

function checkProtocols(given: string | Iterable<string>): string[] {
  const isList = typeof given === "object" && given !== null && Symbol.iterator in given;
  const protocols = (isList ? [...given] : [given]).map(String);
  for (const [index, protocol] of protocols.entries()) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(protocol) || protocols.indexOf(protocol) < index) {
      throw new DOMException(`The subprotocol ${JSON.stringify(protocol)} is invalid or repeated.`, "SyntaxError");
    }
  }
  return protocols;
}
