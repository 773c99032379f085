// Fetches, caches and compiles the engine in a browser, and fetches the files that it asks for.

import { packedSize, unpackedSize } from "kubepen-engine";
import { messageOf } from "./errors.ts";
import { takeLock } from "./lock.ts";
import type { Progress } from "./options.ts";
import type { Bytes } from "./protocol.ts";

const cacheName = "kubepen-engine";
const asWasm = { headers: { "content-type": "application/wasm" } };

/** A download that brings nothing for this many milliseconds has failed. */
const stallLimit = 60_000;

const retryAdvice = "Check the connection and try again.";

type OnProgress = (progress: Progress) => void;

/** The cache holds the engine unpacked, so that a later start compiles straight from the disk. */
export async function compileEngine(url: string, onProgress: OnProgress): Promise<WebAssembly.Module> {
  // Storage may be denied, full or absent. The engine is then downloaded each time, and nothing else is lost.
  const cache = await globalThis.caches?.open(cacheName).catch(() => undefined);
  // Tabs and workers take turns, so that one downloads and the others find its copy.
  const unlock = cache && (await takeLock(`${cacheName} ${url}`).catch(() => undefined));
  let storing: Promise<unknown> = Promise.resolve();

  async function download(mode: RequestCache): Promise<WebAssembly.Module> {
    const stall = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const alive = () => {
      clearTimeout(timer);
      timer = setTimeout(() => stall.abort(), stallLimit);
    };
    alive();
    const response = await fetchFile(url, "Kubepen's engine", { cache: mode, signal: stall.signal }).catch((error) => {
      clearTimeout(timer);
      throw error;
    });
    try {
      const wasm = new Response(await unpack(response, alive, onProgress), asWasm);
      const stored = cache?.put(url, wasm.clone()).then(() => dropOtherReleases(cache, url));
      storing = Promise.allSettled([stored]);
      return await WebAssembly.compileStreaming(wasm);
    } catch (error) {
      stall.abort();
      await storing.then(() => cache?.delete(url)).catch(() => {});
      // Only the compiler's words tell a reader more, as when a Content-Security-Policy forbids WebAssembly.
      const isBroken = !(error instanceof WebAssembly.CompileError || error instanceof RangeError);
      const cause = isBroken ? `the download was cut off or damaged. ${retryAdvice}` : messageOf(error);
      throw new DamagedError(`Kubepen's engine could not be loaded from ${url}: ${cause}`);
    } finally {
      clearTimeout(timer);
    }
  }

  try {
    return (
      (await compileCached(cache, url)) ??
      (await download("default").catch((error) => {
        // The browser's own cache may have kept the damaged bytes, for a year if the host said so.
        if (error instanceof DamagedError) return download("reload");
        throw error;
      }))
    );
  } finally {
    storing.then(unlock);
  }
}

class DamagedError extends Error {}

async function compileCached(cache: Cache | undefined, url: string): Promise<WebAssembly.Module | undefined> {
  try {
    const cached = await cache?.match(url);
    return cached && (await WebAssembly.compileStreaming(cached));
  } catch {
    return undefined;
  }
}

/** The file is gzip, but a host that sets Content-Encoding on it has the browser unpack it before we see it. */
async function unpack(response: Response, onBytes: () => void, onProgress: OnProgress): Promise<ReadableStream> {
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
      onBytes();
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

/** Frees the room that the engine's copy takes. The next start downloads it again. */
export async function dropCachedEngines(): Promise<void> {
  const cache = await caches.open(cacheName);
  // The room of a deleted cache is not free while anything holds the cache. That of its entries is.
  for (const key of await cache.keys()) await cache.delete(key);
}

/** An error calls the file by `what`. The browser's own says no more than that the fetch failed. */
export async function fetchFile(url: string, what: string, init?: RequestInit): Promise<Response> {
  const failure = `${what} could not be downloaded from ${url}`;
  const response = await fetch(url, init).catch((cause) => {
    throw new Error(`${failure}. ${retryAdvice}`, { cause });
  });
  if (response.ok) return response;
  throw new Error(`${failure}: its host answered ${response.status}.`);
}

/** Gives the loader of the engine's assets. The playground's offline copies serve it too. */
export function assetLoader(files: Record<string, string>): (name: string) => Promise<Bytes> {
  return async (name) => {
    const url = files[name];
    if (!url) throw new Error(`The site has no file ${name}.`);
    const response = (await globalThis.caches?.match(url).catch(() => undefined)) ?? (await fetchFile(url, name));
    return new Uint8Array(await response.arrayBuffer());
  };
}
