// Share links: `#share=VERSION.DATA`, where DATA is gzipped JSON in base64url. docs/playground.md has the format.

import { isRecord } from "../../answers/diff.ts";
import type { ShellFile } from "../../hosts/terminal/types.ts";
import { type Draft, isDraft } from "../request/draft.ts";
import { parseJson } from "./text.ts";

export interface Shared {
  snapshot: unknown;
  request?: Draft;
  /** The fragment of the page that was open. */
  page: string;
  controllers?: string;
  /** The terminal's, by their absolute paths. */
  files?: ShellFile[];
  /** That of the reader's own controller. */
  code?: string;
}

export const sharePrefix = "#share=";
const longestFragment = 65_536;
const mostUnpackedBytes = 8 << 20;

const toBase64 = (bytes: Uint8Array) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
const fromBase64 = (text: string) => Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0));

/** It throws for anything but a list of files. */
function filesIn(list: unknown): ShellFile[] {
  return (list as Record<string, unknown>[]).map(({ path, data, mode }) => {
    if (typeof path !== "string") throw new TypeError();
    return {
      path,
      data: typeof data === "string" ? fromBase64(data) : undefined,
      mode: Number(mode) & 0o777 || undefined,
    };
  });
}

/** The fragment of a link, or undefined if what it would hold is past a limit. */
export async function packShare(shared: Shared): Promise<string | undefined> {
  const files = shared.files?.map(({ data, ...rest }) => ({ ...rest, data: data && toBase64(data) }));
  const json = new Blob([JSON.stringify({ ...shared, files })]);
  if (json.size > mostUnpackedBytes) return undefined;
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
  const data = toBase64(new Uint8Array(packed)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  // A release that reads only version 1 would drop the code without a word, and can open any other link.
  const version = shared.code === undefined ? 1 : 2;
  const fragment = `${sharePrefix}${version}.${data}`;
  return fragment.length <= longestFragment ? fragment : undefined;
}

/** Reads a fragment, which anyone may have written. The error says what is wrong with it. */
export async function unpackShare(fragment: string): Promise<Shared> {
  const damaged = new Error("This link is damaged or was cut short. Ask for the whole link, or for a snapshot file.");
  const [, found, data = ""] = /^#share=(\d{1,9})\.(.*)$/.exec(fragment) ?? [];
  if (!found) throw damaged;
  if (found !== "1" && found !== "2") {
    throw new Error(`This link has format version ${found}, and this release of Kubepen reads versions 1 and 2.`);
  }
  if (fragment.length > longestFragment) {
    throw new Error(`This link is longer than the limit of ${longestFragment.toLocaleString("en")} characters.`);
  }
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      size += chunk.length;
      if (size > mostUnpackedBytes) output.error();
      else output.enqueue(chunk);
    },
  });
  let shared: unknown;
  let files: ShellFile[] | undefined;
  try {
    const packed = fromBase64(data.replaceAll("-", "+").replaceAll("_", "/"));
    const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(limit);
    shared = parseJson(await new Response(unpacked).text());
    if (isRecord(shared) && shared.files) files = filesIn(shared.files);
  } catch {
    if (size <= mostUnpackedBytes) throw damaged;
    throw new Error(`This link unpacks to more than the limit of ${mostUnpackedBytes >> 20} MiB.`);
  }
  if (!isRecord(shared) || !isRecord(shared.snapshot)) throw damaged;
  const { snapshot, request, page, controllers } = shared;
  const code = found === "1" ? undefined : shared.code;
  if (code !== undefined && typeof code !== "string") throw damaged;
  if (request !== undefined && !isDraft(request)) throw damaged;
  return {
    snapshot,
    request,
    files,
    code,
    page: typeof page === "string" && page.startsWith("#/") ? page : "#/",
    controllers: typeof controllers === "string" ? controllers : undefined,
  };
}
