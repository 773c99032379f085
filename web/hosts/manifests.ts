// Carries manifests to a cluster in whatever form the caller has them. Only the cluster parses them.

import { readAnswer } from "./errors.ts";
import type { Bytes } from "./protocol.ts";
import { isBlob, readBlob, realm, tagOf } from "./realm.ts";

/** An object of any kind. */
export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; uid: string; resourceVersion: string; [field: string]: unknown };
  [field: string]: unknown;
}

/** YAML or JSON as text, as bytes or as a file; one object; or an array of any of these. */
export type Manifests = string | Uint8Array | ArrayBuffer | Blob | object | readonly Manifests[];

export interface ApplyOptions {
  /** For objects that name no namespace. The default is "default". */
  namespace?: string;
  /** Gives what would be stored, and stores nothing. */
  dryRun?: boolean;
}

/** One file of manifests. An error calls it by its name, if it has one. */
export interface ManifestFile {
  name?: string;
  data: Bytes | Blob;
}

export type Fetch = (input: RequestInfo | URL, init?: RequestInit) => Promise<Response>;

const isPlain = (value: unknown) => tagOf(value) === "Object";
const encode = (text: string) => new realm.TextEncoder().encode(text) as Bytes;

export function filesOf(manifests: Manifests | undefined): ManifestFile[] {
  const items = [manifests ?? []].flat(64 as 1) as unknown[];
  if (items.length > 1 && items.every(isPlain)) {
    return [{ data: encode(items.map((item) => JSON.stringify(item)).join("\n")) }];
  }
  return items.map((item) => {
    if (isPlain(item)) return { data: encode(JSON.stringify(item)) };
    if (tagOf(item) === "String") return { data: encode(item as string) };
    if (isBlob(item)) return { name: (item as Partial<File>).name, data: item };
    // Bytes are copied, since `reset()` applies them again.
    if (tagOf(item) === "ArrayBuffer") return { data: new Uint8Array(item as ArrayBuffer).slice() };
    if (ArrayBuffer.isView(item))
      return { data: new Uint8Array(item.buffer, item.byteOffset, item.byteLength).slice() };
    throw new TypeError(`Manifests are text, bytes, files or objects, and this is a ${tagOf(item)}.`);
  });
}

export async function applyFiles(
  fetch: Fetch,
  files: ManifestFile[],
  { namespace, dryRun }: ApplyOptions = {},
): Promise<KubernetesObject[]> {
  const [first] = files;
  if (!first) return [];
  const content = files.length > 1 || first.name ? await formOf(files) : { body: first.data };
  const query = String(new URLSearchParams({ ...(namespace && { namespace }), ...(dryRun && { dryRun: "All" }) }));
  const path = `/_kubepen/manifests${query && `?${query}`}`;
  const list = await readAnswer<{ items?: KubernetesObject[] }>(fetch(path, { method: "POST", ...content }));
  return list.items ?? [];
}

/**
 * Writes what FormData would. WebKit cannot read the files of a FormData back from a Request. Under Vitest that class is
 * jsdom's, and Node's own cannot be reached.
 */
export async function formOf(files: ManifestFile[]): Promise<RequestInit> {
  const boundary = realm.crypto.getRandomValues(new Uint32Array(4)).join("-");
  const parts: Bytes[] = [];
  for (const [index, { name = `manifest ${index + 1}`, data }] of files.entries()) {
    const quoted = `"${name.replace(/[\r\n]/g, encodeURIComponent).replace(/["\\]/g, "\\$&")}"`;
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted}; filename=${quoted}\r\n\r\n`;
    parts.push(encode(head), isBlob(data) ? new Uint8Array(await readBlob(data)) : data, encode("\r\n"));
  }
  parts.push(encode(`--${boundary}--\r\n`));
  const body = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    body.set(part, at);
    at += part.length;
  }
  return { body, headers: { "content-type": `multipart/form-data; boundary=${boundary}` } };
}
