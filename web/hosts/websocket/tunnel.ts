// An upgraded connection to the cluster, made of fetches: one long answer brings its bytes, and a POST takes ours.
// core/internal/overfetch is the other end.

import type { Fetch } from "../manifests.ts";
import type { Bytes } from "../protocol.ts";

const tunnelHeader = "kubepen-tunnel";

/** The largest body that the cluster takes into a tunnel. */
const sendLimit = 1 << 20;

export class Tunnel {
  readonly #post: (body: Blob) => Promise<Response>;
  readonly #reader: ReadableStreamDefaultReader<Bytes>;
  #unread = new Uint8Array();

  /** Sends a GET with headers that Fetch forbids. It rejects if the cluster gives an ordinary answer. */
  static async open(fetch: Fetch, path: string, headers: Record<string, string>, signal: AbortSignal): Promise<Tunnel> {
    const response = await fetch(path, {
      headers: { [tunnelHeader]: "open", "kubepen-headers": String(new URLSearchParams(headers)) },
      signal,
    });
    const id = response.headers.get(tunnelHeader);
    if (!id || !response.body) throw new Error(`the cluster answered ${response.status}: ${await response.text()}`);
    const reader = response.body.getReader();
    // A service worker learns that a request has ended only from its stream.
    const cancel = () => reader.cancel().catch(() => {});
    if (signal.aborted) cancel();
    signal.addEventListener("abort", cancel);
    return new Tunnel(reader, (body) =>
      fetch("/_kubepen/tunnel", { method: "POST", headers: { [tunnelHeader]: id }, body, signal }),
    );
  }

  private constructor(reader: ReadableStreamDefaultReader<Bytes>, post: (body: Blob) => Promise<Response>) {
    this.#reader = reader;
    this.#post = post;
  }

  /** Gives exactly this many bytes, in a buffer of their own. */
  async read(count: number): Promise<Bytes> {
    const bytes = new Uint8Array(count);
    for (let filled = 0; filled < count; ) {
      if (this.#unread.length === 0) {
        const { value } = await this.#reader.read();
        if (!value) throw new Error("the connection was lost");
        this.#unread = value;
      }
      const part = this.#unread.subarray(0, count - filled);
      bytes.set(part, filled);
      filled += part.length;
      this.#unread = this.#unread.subarray(part.length);
    }
    return bytes;
  }

  /** One write must end before the next begins. Once the cluster has closed its end, bytes are lost, as on a socket. */
  async write(data: Blob): Promise<void> {
    for (let sent = 0; sent < data.size; sent += sendLimit) {
      await (await this.#post(data.slice(sent, sent + sendLimit))).arrayBuffer();
    }
  }
}
