// The object as it was just before a write. A GET sent ahead is not enough, since a controller may write in between.

import { diffObjects } from "../../answers/diff.ts";
import { type ApiObject, type Fetch, readJson } from "../api/client.ts";
import type { Address } from "../api/paths.ts";
import { withoutManagedFields } from "../formats/text.ts";

/** The object at a version of the cluster, if the server still has that. Only a list can ask for one exactly. */
async function objectAt(fetch: Fetch, { collection }: Address, name: string, version: number) {
  const query = new URLSearchParams({
    fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`,
    resourceVersion: `${version}`,
    resourceVersionMatch: "Exact",
  });
  const list = await readJson<{ items: ApiObject[] }>(fetch(`${collection}?${query}`)).catch(() => undefined);
  return list?.items[0];
}

/** Whether the step between two versions is one that only the status subresource can make. */
function isStatusUpdate(before: ApiObject, after: ApiObject): boolean {
  const changes = diffObjects(withoutManagedFields(before), withoutManagedFields(after));
  return (
    Boolean(after.metadata.managedFields?.some(({ subresource }) => subresource === "status")) &&
    changes.every(({ path }) => /^(status\b|metadata\.resourceVersion$)/.test(path))
  );
}

/** `read` is the answer to the GET, and `after` to the write. */
export async function exactlyBefore(
  fetch: Fetch,
  address: Address,
  read: ApiObject,
  after: ApiObject,
  dryRun: boolean,
): Promise<ApiObject> {
  const { name, resourceVersion } = after.metadata;
  if (resourceVersion === read.metadata.resourceVersion) return read;
  // One counter numbers all of a cluster's changes. A dry run answers with the version that it started from.
  const found = await objectAt(fetch, address, name, Number(resourceVersion) - (dryRun ? 0 : 1));
  if (!found) return read;
  if (address.subresource === "scale") {
    // The list holds the object that the Scale is a view of.
    const metadata = { ...read.metadata, resourceVersion: found.metadata.resourceVersion };
    return { ...read, metadata, status: after.status };
  }
  const before = { ...found, apiVersion: after.apiVersion, kind: after.kind };
  // A write that changes nothing makes no version, and is answered with the one that another made.
  return !dryRun && !address.subresource && isStatusUpdate(before, after) ? after : before;
}
