// Fetches, caches and compiles the engine in a browser, and fetches the files that it asks for.

import { packedSize, unpackedSize } from "kubepen-engine";
import { messageOf } from "./errors.ts";
import type { Progress } from "./options.ts";
import type { Bytes } from "./protocol.ts";

const cacheName = "kubepen-engine";
const asWasm = { headers: { "content-type": "application/wasm" } };

/** The cache holds the engine unpacked, so that a later start compiles straight from the disk. */
export async function compileEngine(
  url: string,
  onProgress: (progress: Progress) => void,
): Promise<WebAssembly.Module> {
  // Storage may be denied, full or absent. The engine is then downloaded each time, and nothing else is lost.
  const cache = await globalThis.caches?.open(cacheName).catch(() => undefined);
  try {
    const cached = await cache?.match(url);
    if (cached) return await WebAssembly.compileStreaming(cached);
  } catch {
    await cache?.delete(url).catch(() => {});
  }
  try {
    return await download(url, cache, onProgress, "default");
  } catch (error) {
    // The browser's own cache may have kept the damaged bytes, for a year if the host said so.
    if (error instanceof DamagedError) return download(url, cache, onProgress, "reload");
    throw error;
  }
}

class DamagedError extends Error {}

async function download(
  url: string,
  cache: Cache | undefined,
  onProgress: (progress: Progress) => void,
  mode: RequestCache,
): Promise<WebAssembly.Module> {
  const response = await fetchFile(url, mode);
  let stored: Promise<unknown> | undefined;
  try {
    const wasm = new Response(await unpack(response, onProgress), asWasm);
    stored = cache?.put(url, wasm.clone()).catch(() => {});
    const module = await WebAssembly.compileStreaming(wasm);
    stored?.then(() => cache && dropOtherReleases(cache, url)).catch(() => {});
    return module;
  } catch (error) {
    await stored?.then(() => cache?.delete(url)).catch(() => {});
    throw new DamagedError(`Kubepen's engine could not be loaded from ${url}: ${messageOf(error)}`);
  }
}

/** The file is gzip, but a host that sets Content-Encoding on it has the browser unpack it before we see it. */
async function unpack(response: Response, onProgress: (progress: Progress) => void): Promise<ReadableStream> {
  const reader = (response.body as ReadableStream<Bytes>).getReader();
  let next = await reader.read();
  const packed = next.value?.[0] === 0x1f;
  // Hosts give a length seldom, or that of another encoding.
  const total = packedSize;
  const scale = packed ? 1 : packedSize / unpackedSize;
  let received = 0;
  let reported = -1;
  const counted = new ReadableStream<BufferSource>({
    async pull(controller) {
      if (next.done) return controller.close();
      controller.enqueue(next.value);
      received += next.value.length;
      const loaded = Math.min(Math.round(received * scale), total);
      const percent = Math.floor((100 * loaded) / total);
      if (percent > reported) onProgress({ loaded, total });
      reported = percent;
      next = await reader.read();
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return packed ? counted.pipeThrough(new DecompressionStream("gzip")) : counted;
}

/** Other folders of the origin may be other sites, whose engines stay. */
async function dropOtherReleases(cache: Cache, url: string): Promise<void> {
  const folder = new URL(".", url).href;
  for (const key of await cache.keys()) {
    if (key.url !== url && new URL(".", key.url).href === folder) await cache.delete(key);
  }
}

export async function fetchFile(url: string, cache: RequestCache = "default"): Promise<Response> {
  const response = await fetch(url, { cache }).catch((error) => {
    throw new Error(`${url} could not be downloaded (${messageOf(error)}). Check the connection and try again.`);
  });
  if (response.ok) return response;
  throw new Error(`${url} could not be downloaded: its host answered ${response.status}.`);
}

/** Gives the loader of the engine's assets. The playground's offline copies serve it too. */
export function assetLoader(files: Record<string, string>): (name: string) => Promise<Bytes> {
  return async (name) => {
    const url = files[name];
    if (!url) throw new Error(`The site has no file ${name}.`);
    const response = (await globalThis.caches?.match(url).catch(() => undefined)) ?? (await fetchFile(url));
    return new Uint8Array(await response.arrayBuffer());
  };
}
