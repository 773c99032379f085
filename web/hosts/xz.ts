// Unpacks the site's large files as they arrive. Browsers have no decoder for xz, which halves what gzip leaves.

import { XzReadableStream } from "xz-decompress";
import type { Bytes } from "./protocol.ts";

/** One thread unpacks one stream at a time, and the next waits until that has ended or has been cancelled. */
export function unpack(packed: ReadableStream<Bytes>): ReadableStream<Bytes> {
  return new XzReadableStream(packed) as ReadableStream<Bytes>;
}
