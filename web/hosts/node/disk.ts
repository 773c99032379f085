// Reads the programs and the OpenAPI documents from the package's folder.

import { unpack } from "../xz.ts";
import { builtin } from "./builtins.ts";

const read = (url: string) => builtin("fs").promises.readFile(builtin("url").fileURLToPath(url));

export const readBlob = async (url: string) => new Blob([await read(url)]);

/** The npm package has a copy that Node unpacks much sooner. An exported site and a bundler's output have only the xz file. */
export async function compileFromDisk(url: string): Promise<WebAssembly.Module> {
  const copy = await read(url.replace(/\/([^/]+)\.xz$/, "/../npm/$1.br")).catch(() => undefined);
  if (copy) return WebAssembly.compile(builtin("zlib").brotliDecompressSync(copy, { chunkSize: 1 << 22 }));
  return WebAssembly.compile(await new Response(unpack((await readBlob(url)).stream())).arrayBuffer());
}
