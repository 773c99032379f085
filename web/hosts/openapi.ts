// Reads the built-in kinds' OpenAPI documents, which the site has together in one xz file.

import { places } from "kubepen-openapi";
import { fetchFile } from "./fetch-file.ts";
import type { Bytes } from "./protocol.ts";
import { unpack } from "./xz.ts";

export const hasDocument = (name: string) => Object.hasOwn(places, name);

/** The playground's offline copy serves too. */
async function download(url: string): Promise<Blob> {
  const kept = await globalThis.caches?.match(url).catch(() => undefined);
  return (kept ?? (await fetchFile(url, "The API's OpenAPI documents"))).blob();
}

/** Gives a function that loads a document by its name. The file is read at the first call, or at the next if that fails. */
export function documentLoader(url: string, read = download): (name: string) => Promise<Bytes> {
  let unpacked: Promise<ArrayBuffer> | undefined;
  return async (name) => {
    if (!hasDocument(name)) throw new Error(`The site has no document ${name}.`);
    unpacked ??= read(url)
      .then((packed) => new Response(unpack(packed.stream())).arrayBuffer())
      .catch((error) => {
        unpacked = undefined;
        throw error;
      });
    return new Uint8Array((await unpacked).slice(...(places[name] as [number, number])));
  };
}
