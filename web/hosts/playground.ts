// What the playground needs of the hosts beyond their public names.

import type { Cluster } from "./cluster.ts";
import { deleteDatabase, dumpDatabase } from "./database.ts";
import { fetchFile } from "./fetch-file.ts";
import { nameOf } from "./greeting.ts";
import { joinShared } from "./intercept.ts";
import type { ClusterOptions } from "./options.ts";
import { scriptURL } from "./registration.ts";

/**
 * As `intercept`, and also: the page reloads offline, a cluster with no stored mode is in the mode `cloud`, and it starts
 * with the manifests that the site was exported with.
 */
export async function startPlayground(options: Pick<ClusterOptions, "controllers" | "onProgress">): Promise<Cluster> {
  return joinShared({ ...options, manifests: await startingManifests() }, true);
}

/** The files that `kubepen export -f` was given. */
async function startingManifests(): Promise<File[]> {
  const link = document.querySelector<HTMLLinkElement>('link[rel="kubepen-manifests"]');
  if (!link) return [];
  const files: { name: string; data: string }[] = await (await fetchFile(link.href, "The starting manifests")).json();
  return files.map(({ name, data }) => new File([Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))], name));
}

const databaseName = () => nameOf(new URL(".", scriptURL()).href);

/** All that the browser has stored of the shared cluster, readable or not, as a JSON file. */
export function storedData(): Promise<Blob> {
  return dumpDatabase(databaseName());
}

/** Deletes the stored cluster. The next request starts a new one. */
export function discardStoredData(): Promise<void> {
  return deleteDatabase(databaseName());
}
