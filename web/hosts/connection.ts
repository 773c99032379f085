// Turns Requests into the engine's messages, and its messages into Responses.

import { ClosedError, EngineStoppedError } from "./errors.ts";
import type { Settings } from "./options.ts";
import {
  type Answer,
  Ask,
  type Bytes,
  type Header,
  packRequest,
  type Receiver,
  Reply,
  type Send,
  unpackAnswer,
} from "./protocol.ts";
import { realm } from "./realm.ts";
import { type WebhookCall, type WebhookCaller, WebhookCalls } from "./webhooks.ts";

/** A cluster inside an engine. */
export interface Backend {
  /** Answers a request as if it had this URL. */
  serve(request: Request, url?: string): Promise<Response>;
  /** Ends every open stream as a server that shuts down does, so that its reader knows to resume. */
  endStreams(): void;
  close(): void;
}

interface Call {
  cluster: number;
  request?: Request;
  resolve(response: Response): void;
  reject(error: unknown): void;
  stream?: ReadableStreamDefaultController<Bytes>;
  paused?: boolean;
  cleanUp?(): void;
}

const noBytes = new Uint8Array();
const bodilessStatuses = [204, 205, 304];

/** No route takes a body of this size. The engine gets no more, and refuses what it gets. */
export const maxBodyBytes = 128 << 20;

/** For an answer whose body is the bytes of a hijacked connection, the way to send bytes back. */
export const hijacked = new WeakMap<Response, (bytes: Uint8Array) => void>();

const packJSON = (value: object) => new Uint8Array(new realm.TextEncoder().encode(JSON.stringify(value)));
const textOf = (bytes: Bytes) => new realm.TextDecoder().decode(bytes);

export class Connection implements Receiver {
  /** Told when the first call begins and when the last one ends. */
  onBusy?: (busy: boolean) => void;
  onStopped?: () => void;
  /** Told when a cluster has opened, failed to open, or closed. */
  onClusters?: (count: number) => void;
  /** A host's first word on a request's header. */
  adaptHeader = (header: Header) => header;
  /** A host's last word on an answer, or on the beginning of one that streams. */
  adapt = (answer: Answer, _streams: boolean) => answer;
  /** A host's last word on the body of an answer that does not stream. */
  adaptBody = (body: Bytes, _request?: Request): BodyInit => body;

  readonly #calls = new Map<number, Call>();
  /** Each open cluster's way to its webhooks. */
  readonly #clusters = new Map<number, WebhookCaller>();
  readonly #webhookCalls = new WebhookCalls<number>();
  #send: Send = () => {};
  #lastId = 0;
  #stopped?: EngineStoppedError;

  static async to(start: (receiver: Receiver) => Promise<Send>): Promise<Connection> {
    const connection = new Connection();
    connection.#send = await start(connection);
    return connection;
  }

  async open(settings: Settings, callWebhook: WebhookCaller, database?: IDBDatabase): Promise<Backend> {
    const cluster = ++this.#lastId;
    this.#clusters.set(cluster, callWebhook);
    this.onClusters?.(this.#clusters.size);
    const forget = () => {
      this.#clusters.delete(cluster);
      this.onClusters?.(this.#clusters.size);
    };
    await new Promise((resolve, reject) => {
      this.#begin(cluster, { cluster, resolve, reject });
      this.#send(Ask.open, cluster, packJSON(settings), database);
    }).catch((error) => {
      forget();
      throw error;
    });
    const callsOf = () => [...this.#calls].filter(([, call]) => call.cluster === cluster);
    const endStreams = () => {
      for (const [id, call] of callsOf()) if (call.stream) this.#cancel(id)?.stream?.close();
    };
    return {
      serve: (request, url = request.url) => this.#serve(cluster, request, url),
      endStreams,
      close: () => {
        endStreams();
        for (const [id] of callsOf()) this.#cancel(id)?.reject(new ClosedError());
        this.#send(Ask.close, cluster);
        forget();
      },
    };
  }

  async #serve(cluster: number, request: Request, url: string): Promise<Response> {
    const { method, signal } = request;
    const body = method === "GET" || method === "HEAD" ? noBytes : await readBody(request);
    signal.throwIfAborted();
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      // Naming the request keeps it alive: Node stops passing aborts on to the signal of a collected one.
      const abort = () => fail(this.#cancel(id), request.signal.reason);
      const cleanUp = () => signal.removeEventListener("abort", abort);
      this.#begin(id, { cluster, request, resolve, reject, cleanUp });
      signal.addEventListener("abort", abort);
      this.#send(Ask.serve, id, packRequest(cluster, method, url, [...request.headers].map(this.adaptHeader), body));
    });
  }

  reply(reply: number, id: number, bytes: Bytes): void {
    if (reply === Reply.call) this.#callWebhook(id, JSON.parse(textOf(bytes)));
    else if (reply === Reply.abandon) this.#webhookCalls.abandon(id);
    else this.#answer(reply, id, bytes);
  }

  async #callWebhook(id: number, { cluster, ...call }: WebhookCall & { cluster: number }): Promise<void> {
    const caller = this.#clusters.get(cluster) ?? (() => Promise.reject(new ClosedError()));
    // Go may be below us on the stack, and must return before a function can use the API.
    const running = this.#webhookCalls.run(id, (...args) => Promise.resolve().then(() => caller(...args)), call);
    this.#send(Ask.called, id, packJSON(await running));
  }

  #answer(reply: number, id: number, bytes: Bytes): void {
    const call = this.#calls.get(id);
    if (!call) return;
    switch (reply) {
      case Reply.whole: {
        const { body, ...init } = this.adapt(unpackAnswer(bytes), false);
        const content = bodilessStatuses.includes(init.status) ? null : this.adaptBody(body, call.request);
        this.#finish(id)?.resolve(new realm.Response(content, init));
        break;
      }
      case Reply.head: {
        const { body, ...init } = this.adapt(unpackAnswer(bytes), true);
        call.resolve(new realm.Response(this.#stream(id, call, body), init));
        break;
      }
      case Reply.hijacked: {
        const response = new realm.Response(this.#stream(id, call, bytes));
        hijacked.set(response, (sent) => this.#send(Ask.write, id, new Uint8Array(sent)));
        call.resolve(response);
        break;
      }
      case Reply.chunk:
        call.stream?.enqueue(bytes);
        break;
      case Reply.paused:
        call.paused = true;
        // Go is below us on the stack, and must return before it is called again.
        if ((call.stream?.desiredSize ?? 0) > 0) Promise.resolve().then(() => this.#resume(id, call));
        break;
      case Reply.end:
        this.#finish(id);
        if (call.stream) call.stream.close();
        else call.resolve(new realm.Response());
        break;
      case Reply.failed:
        fail(this.#finish(id), new TypeError(textOf(bytes)));
        break;
      case Reply.closed:
        fail(this.#finish(id), new ClosedError());
        break;
    }
  }

  stopped(cause: string): void {
    this.#stopped = new EngineStoppedError(`Kubepen's engine stopped (${cause}).`);
    this.onStopped?.();
    this.#webhookCalls.abandonAll();
    for (const id of [...this.#calls.keys()]) fail(this.#finish(id), this.#stopped);
  }

  #stream(id: number, call: Call, first: Bytes): ReadableStream<Bytes> {
    return new realm.ReadableStream<Bytes>({
      start(controller) {
        call.stream = controller;
        if (first.length > 0) controller.enqueue(first);
      },
      pull: () => this.#resume(id, call),
      // In a service worker this is the only sign of an abort or a closed tab.
      cancel: () => void this.#cancel(id),
    });
  }

  #resume(id: number, call: Call): void {
    if (!call.paused) return;
    call.paused = false;
    this.#send(Ask.resume, id);
  }

  #begin(id: number, call: Call): void {
    if (this.#stopped) throw this.#stopped;
    this.#calls.set(id, call);
    if (this.#calls.size === 1) this.onBusy?.(true);
  }

  #finish(id: number): Call | undefined {
    const call = this.#calls.get(id);
    call?.cleanUp?.();
    if (this.#calls.delete(id) && this.#calls.size === 0) this.onBusy?.(false);
    return call;
  }

  #cancel(id: number): Call | undefined {
    const call = this.#finish(id);
    if (call) this.#send(Ask.cancel, id);
    return call;
  }
}

function fail(call: Call | undefined, error: unknown): void {
  if (call?.stream) call.stream.error(error);
  else call?.reject(error);
}

async function readBody(request: Request): Promise<Uint8Array> {
  const body = await request.arrayBuffer();
  return new Uint8Array(body, 0, Math.min(body.byteLength, maxBodyBytes));
}
