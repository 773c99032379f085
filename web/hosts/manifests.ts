// Carries manifests to a cluster in whatever form the caller has them. Only the cluster parses them.

import { readAnswer } from "./errors.ts";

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
  data: Blob;
}

export type Fetch = (input: RequestInfo | URL, init?: RequestInit) => Promise<Response>;

// A test runner's sandbox has classes of its own, so `instanceof` would miss Node's buffers there.
const tagOf = (value: unknown) => Object.prototype.toString.call(value).slice(8, -1);
const isPlain = (value: unknown) => tagOf(value) === "Object";

export function filesOf(manifests: Manifests | undefined): ManifestFile[] {
  const items = [manifests ?? []].flat(64 as 1) as unknown[];
  if (items.length > 1 && items.every(isPlain)) {
    return [{ data: new Blob([items.map((item) => JSON.stringify(item)).join("\n")]) }];
  }
  return items.map((item) => {
    if (isPlain(item)) return { data: new Blob([JSON.stringify(item)]) };
    if (ArrayBuffer.isView(item) || ["String", "ArrayBuffer", "Blob", "File"].includes(tagOf(item))) {
      return { name: (item as Partial<File>).name, data: new Blob([item as BlobPart]) };
    }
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
  let body: Blob | FormData = first.data;
  if (files.length > 1 || first.name) {
    body = new FormData();
    for (const [index, { name = `manifest ${index + 1}`, data }] of files.entries()) body.append(name, data, name);
  }
  const query = new URLSearchParams({ ...(namespace && { namespace }), ...(dryRun && { dryRun: "All" }) });
  const path = `/_kubepen/manifests${query.size ? `?${query}` : ""}`;
  const list = await readAnswer<{ items?: KubernetesObject[] }>(fetch(path, { method: "POST", body }));
  return list.items ?? [];
}
