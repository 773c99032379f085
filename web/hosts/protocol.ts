// The messages between a host and the engine. They are the same within one thread and across a Worker's boundary:
// a kind, the number of the call that they belong to, and bytes. wasm/main.go and wasm/host.go have the same numbers.

export type Bytes = Uint8Array<ArrayBuffer>;

export const Ask = {
  /** Start a cluster, which takes this message's number. The bytes are its options as JSON. */
  open: 0,
  close: 1,
  /** Answer a request: "CLUSTER METHOD URL", a line for each header, an empty line, the body. */
  serve: 2,
  /** The reader of a paused stream has caught up. */
  resume: 3,
  cancel: 4,
  /** Bytes that a client has sent over a hijacked connection. */
  write: 5,
  /** How a call of a webhook ended, as JSON. The number is that of the `Reply.call`. */
  called: 6,
} as const;

export const Reply = {
  /** An answer: the status, a line for each header, an empty line, the body. */
  whole: 0,
  /** The same, for an answer whose body goes on in chunks. */
  head: 1,
  chunk: 2,
  /** The stream waits for `Ask.resume`. */
  paused: 3,
  /** A stream has ended, or a cluster has opened. */
  end: 4,
  /** The bytes are the cause, as text. */
  failed: 5,
  /** The request came for a cluster that has been closed. */
  closed: 6,
  /** The handler has taken the connection over, as for a WebSocket. The chunks that follow are the connection's bytes. */
  hijacked: 7,
  /** Call a webhook. The engine numbers these calls itself. The bytes are the call and its cluster, as JSON. */
  call: 8,
  /** The engine has stopped waiting for that call. */
  abandon: 9,
} as const;

export type Send = (ask: number, id: number, bytes?: Bytes, database?: IDBDatabase) => void;

export interface Receiver {
  reply(reply: number, id: number, bytes: Bytes): void;
  /** The engine has ended, and with it every cluster that it held. */
  stopped(cause: string): void;
}

export type Header = [name: string, value: string];

const newline = 10;

/** Each character of a head is one byte, as in HTTP. */
export function packRequest(cluster: number, method: string, url: string, headers: Header[], body: Uint8Array): Bytes {
  let head = `${cluster} ${method} ${url.split("#", 1)[0]}`;
  for (const [name, value] of headers) head += `\n${name}:${value}`;
  // The API names a write's field manager after this header, which a Request gets only on its way to the network.
  if (!headers.some(([name]) => name === "user-agent")) head += `\nuser-agent:${userAgent}`;
  head += "\n\n";
  const message = new Uint8Array(head.length + body.length);
  for (let i = 0; i < head.length; i++) message[i] = head.charCodeAt(i);
  message.set(body, head.length);
  return message;
}

const userAgent = "process" in globalThis ? "node" : navigator.userAgent;

export interface Answer {
  status: number;
  headers: Header[];
  body: Bytes;
}

export function unpackAnswer(message: Bytes): Answer {
  let head = "";
  let at = 0;
  while (message[at] !== newline || message[at + 1] !== newline) head += String.fromCharCode(message[at++] as number);
  const [status, ...lines] = head.split("\n");
  const headers = lines.map((line): Header => {
    const colon = line.indexOf(":");
    return [line.slice(0, colon), line.slice(colon + 1)];
  });
  return { status: Number(status), headers, body: message.subarray(at + 2) };
}
