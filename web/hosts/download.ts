// Fetches, caches and compiles the engine or the terminal in a browser, and fetches the files that the engine asks for.

import { engineSize } from "kubepen-engine";
import { messageOf } from "./errors.ts";
import { takeLock } from "./lock.ts";
import type { Progress } from "./options.ts";
import type { Bytes } from "./protocol.ts";

const engineCache = "kubepen-engine";
export const terminalCache = "kubepen-terminal";
const asWasm = { headers: { "content-type": "application/wasm" } };

/** A download that brings nothing for this many milliseconds has failed. */
const stallLimit = 60_000;

const retryAdvice = "Check the connection and try again.";

type OnProgress = (progress: Progress) => void;

/** A WebAssembly program that the site has in a packed file. */
interface Program {
  url: string;
  /** What an error calls it. */
  what: string;
  /** The name of its cache, which holds one release of it for each site. */
  cache: string;
  size: { packed: number; unpacked: number };
  unpack(packed: ReadableStream<Bytes>): ReadableStream<Bytes> | Promise<ReadableStream<Bytes>>;
}

export function compileEngine(url: string, onProgress: OnProgress): Promise<WebAssembly.Module> {
  const unpack = (packed: ReadableStream<Bytes>) => packed.pipeThrough(new DecompressionStream("gzip"));
  return compileProgram({ url, what: "Kubepen's engine", cache: engineCache, size: engineSize, unpack }, onProgress);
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
      const wasm = new Response(await unpack(program, response, alive, onProgress), asWasm);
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

/** The file is packed, but a host that sets Content-Encoding on it has the browser unpack it before we see it. */
async function unpack(
  program: Program,
  response: Response,
  onBytes: () => void,
  onProgress: OnProgress,
): Promise<ReadableStream> {
  const reader = (response.body as ReadableStream<Bytes>).getReader();
  let next = await reader.read();
  // WebAssembly starts with a zero, and neither gzip nor our brotli does.
  const packed = next.value?.[0] !== 0;
  // Hosts give a length seldom, or that of another encoding.
  const total = program.size.packed;
  const scale = packed ? 1 : total / program.size.unpacked;
  let received = 0;
  let reported = -1;
  const counted = new ReadableStream<Bytes>({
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
  return packed ? program.unpack(counted) : counted;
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
