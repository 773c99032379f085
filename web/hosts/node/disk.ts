// Reads the programs and the engine's assets from the package's folder.

import type { Bytes } from "../protocol.ts";
import { builtin } from "./builtins.ts";

const read = (url: string) => builtin("fs").promises.readFile(builtin("url").fileURLToPath(url));

export async function compileFromDisk(
  url: string,
  unpack: "gunzipSync" | "brotliDecompressSync",
): Promise<WebAssembly.Module> {
  return WebAssembly.compile(builtin("zlib")[unpack](await read(url), { chunkSize: 1 << 22 }));
}

export function diskLoader(files: Record<string, string>): (name: string) => Promise<Bytes> {
  return async (name) => {
    const url = files[name];
    if (!url) throw new Error(`The package has no file ${name}.`);
    return read(url);
  };
}
