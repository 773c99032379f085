// Fetches, caches and compiles the engine or the terminal in a browser.

import { engineSize } from "kubepen-engine";
import { messageOf } from "./errors.ts";
import { fetchFile, retryAdvice } from "./fetch-file.ts";
import { takeLock } from "./lock.ts";
import type { Progress } from "./options.ts";
import type { Bytes } from "./protocol.ts";
import { unpack } from "./xz.ts";

const engineCache = "kubepen-engine";
export const terminalCache = "kubepen-terminal";
const asWasm = { headers: { "content-type": "application/wasm" } };

/** A download that brings nothing for this many milliseconds has failed. */
const stallLimit = 60_000;

type OnProgress = (progress: Progress) => void;

/** A WebAssembly program that the site has in an xz file. */
interface Program {
  url: string;
  /** What an error calls it. */
  what: string;
  /** The name of its cache, which holds one release of it for each site. */
  cache: string;
  /** The file's size in bytes. Hosts give a length seldom, or that of another encoding. */
  size: number;
}

export function compileEngine(url: string, onProgress: OnProgress): Promise<WebAssembly.Module> {
  return compileProgram({ url, what: "Kubepen's engine", cache: engineCache, size: engineSize }, onProgress);
}

/** The cache holds the program unpacked, so that a later start compiles straight from the disk. */
export async function compileProgram(program: Program, onProgress: OnProgress): Promise<WebAssembly.Module> {
  const { url, what, cache: cacheName } = program;
  // Storage may be denied, full or absent. The program is then downloaded each time, and nothing else is lost.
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
    const response = await fetchFile(url, what, { cache: mode, signal: stall.signal }).catch((error) => {
      clearTimeout(timer);
      throw error;
    });
    try {
      const unpacked = unpack(counted(response, program.size, alive, onProgress));
      // The signal frees the decoder for the next download, if the compiler has stopped reading.
      const wasm = new Response(unpacked.pipeThrough(new TransformStream(), { signal: stall.signal }), asWasm);
      const stored = cache?.put(url, wasm.clone()).then(() => dropOtherReleases(cache, url));
      storing = Promise.allSettled([stored]);
      return await WebAssembly.compileStreaming(wasm);
    } catch (error) {
      stall.abort();
      await storing.then(() => cache?.delete(url)).catch(() => {});
      // Only the compiler's words tell a reader more, as when a Content-Security-Policy forbids WebAssembly.
      const isBroken = !(error instanceof WebAssembly.CompileError || error instanceof RangeError);
      const cause = isBroken ? `the download was cut off or damaged. ${retryAdvice}` : messageOf(error);
      throw new DamagedError(`${what} could not be loaded from ${url}: ${cause}`);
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

function counted(
  response: Response,
  total: number,
  onBytes: () => void,
  onProgress: OnProgress,
): ReadableStream<Bytes> {
  let received = 0;
  let reported = -1;
  return (response.body as ReadableStream<Bytes>).pipeThrough(
    new TransformStream({
      transform(chunk, controller) {
        onBytes();
        controller.enqueue(chunk);
        received += chunk.length;
        const loaded = Math.min(received, total);
        const percent = Math.floor((100 * loaded) / total);
        if (percent > reported) onProgress({ loaded, total });
        reported = percent;
      },
    }),
  );
}

/** Other folders of the origin may be other sites, whose programs stay. */
async function dropOtherReleases(cache: Cache, url: string): Promise<void> {
  const folder = new URL(".", url).href;
  for (const key of await cache.keys()) {
    if (key.url !== url && new URL(".", key.url).href === folder) await cache.delete(key);
  }
}

/** Frees the room that the copies of the engine and the terminal take. The next start downloads them again. */
export async function dropCachedEngines(): Promise<void> {
  for (const name of [engineCache, terminalCache]) {
    const cache = await caches.open(name);
    // The room of a deleted cache is not free while anything holds the cache. That of its entries is.
    for (const key of await cache.keys()) await cache.delete(key);
  }
}
