// Where the hosts take Fetch and its classes from. A test runner gives a test globals of its own: under jsdom some of
// these are missing, and others are imitations that Node's own Request does not accept.

import { builtin, inNode } from "./node/builtins.ts";

/** The global object outside any sandbox. */
export const realm: typeof globalThis = inNode ? builtin("vm").runInThisContext("globalThis") : globalThis;

/** Vitest puts jsdom's AbortController on the real global object, so Node's is reached another way. */
export function newAbortController(): AbortController {
  return inNode ? builtin("util").transferableAbortController() : new AbortController();
}

/** A value's class by name, since `instanceof` tells one realm's classes from another's. */
export const tagOf = (value: unknown) => Object.prototype.toString.call(value).slice(8, -1);

export const isBlob = (value: unknown): value is Blob => ["Blob", "File"].includes(tagOf(value));

/** The Blob of the jsdom that Jest and Vitest 3 use can be read only by its FileReader. */
export async function readBlob(blob: Blob): Promise<ArrayBuffer> {
  if (blob.arrayBuffer) return blob.arrayBuffer();
  const reader = new FileReader();
  await new Promise((onloadend) => Object.assign(reader, { onloadend }).readAsArrayBuffer(blob));
  if (reader.error) throw reader.error;
  return reader.result as ArrayBuffer;
}

/** Gives a request's options with Node's own signal and body in place of a sandbox's. */
export async function nativeInit(init?: RequestInit): Promise<RequestInit | undefined> {
  if (!inNode || !init || tagOf(init) !== "Object") return init;
  const { body, signal } = init;
  const native = { ...init };
  if (isBlob(body)) native.body = new (builtin("buffer").Blob)([await readBlob(body)], { type: body.type });
  if (signal && !(signal instanceof builtin("util").transferableAbortController().signal.constructor)) {
    const follower = newAbortController();
    if (signal.aborted) follower.abort(signal.reason);
    signal.addEventListener("abort", () => follower.abort(signal.reason));
    native.signal = follower.signal;
  }
  return native;
}
