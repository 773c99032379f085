// Turns an operation into a request that can be sent as it is.

import { type ApiObject, type Fetch, findObject, readJson } from "../api/client.ts";
import { collectionPath, type Kind } from "../api/discovery.ts";
import type { Operation } from "../api/operations.ts";
import { toYaml, withoutManagedFields } from "../formats/text.ts";
import { type Draft, fieldManager, patchTypes, withQuery } from "./draft.ts";

export interface Target {
  name: string;
  namespace?: string;
}

export interface Ready {
  draft: Draft;
  /** Set if the request is about an object that does not exist yet: what to call it, and the request that makes it. */
  missing?: { label: string; create: Draft };
}

function sampleOf(fetch: Fetch, apiVersion: string, kind: string, namespace: string): Promise<ApiObject> {
  return readJson(fetch(`/_kubepen/samples?${new URLSearchParams({ apiVersion, kind, namespace })}`));
}

type Patchable = { apiVersion: string; kind: string; metadata: Partial<ApiObject["metadata"]>; status?: unknown };

/** A small, harmless patch in the syntax of a patch type. */
export function samplePatch(type: string, subresource: string, object: Patchable): string {
  const { apiVersion, kind, metadata, status = {} } = object;
  const label = { labels: { "patched-by": fieldManager } };
  let change: Record<string, unknown> = { metadata: label };
  let step: { path: string; value: unknown } = metadata.labels
    ? { path: "/metadata/labels/patched-by", value: fieldManager }
    : { path: "/metadata/labels", value: label.labels };
  if (subresource === "scale") {
    change = { spec: { replicas: 2 } };
    step = { path: "/spec/replicas", value: 2 };
  } else if (subresource === "status") {
    change = { status };
    step = { path: "/status", value: status };
  }
  if (type === patchTypes.json) return toYaml([{ op: "add", ...step }]);
  if (type !== patchTypes.apply) return toYaml(change);
  const identity = { name: metadata.name, ...(change.metadata ? label : {}) };
  return toYaml({ apiVersion, kind, ...change, metadata: identity });
}

const renamed = (object: ApiObject, name: string): ApiObject => ({ ...object, metadata: { ...object.metadata, name } });

function missingFrom(collection: string, object: ApiObject): Ready["missing"] {
  const create = { method: "POST", path: collection, headers: {}, body: toYaml(object) };
  return { label: `${object.kind} “${object.metadata.name}”`, create };
}

/** A Pod can be bound only once, so a Binding needs one that the scheduler leaves alone. */
async function readyBinding(fetch: Fetch, draft: Draft, name: string, namespace: string): Promise<Ready> {
  const pods = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods`;
  const body = toYaml(renamed(await sampleOf(fetch, "v1", "Binding", namespace), name));
  const pod = renamed(await sampleOf(fetch, "v1", "Pod", namespace), name);
  const unscheduled = { ...pod, spec: { schedulerName: "by-hand", ...(pod.spec as object) } };
  const exists = await findObject(fetch, `${pods}/${name}`);
  return { draft: { ...draft, body }, missing: exists ? undefined : missingFrom(pods, unscheduled) };
}

/** Without a target, a request that writes is about the sample's name and never about some other object. */
export async function readyRequest(fetch: Fetch, kind: Kind, operation: Operation, target?: Target): Promise<Ready> {
  const { method, template, action, subresource, subject } = operation;
  const namespace = target?.namespace ?? "default";
  const collection = collectionPath(kind, namespace);
  const fill = (name: string) =>
    template
      .replace("{namespace}", encodeURIComponent(namespace))
      .replace("{name}", encodeURIComponent(name))
      .replace("{path}", "healthz");
  const draft: Draft = { method, path: fill(""), headers: {}, body: "" };
  if (action === "list") return { draft };
  if (subject?.kind === "Binding" && !subject.group) {
    const pod = "unscheduled";
    return readyBinding(fetch, { ...draft, path: fill(pod) }, pod, namespace);
  }

  const creatable = kind.verbs.includes("create");
  const sample = creatable ? await sampleOf(fetch, kind.apiVersion, kind.name, namespace) : undefined;
  if (!template.includes("{name}")) {
    if (method === "POST") return { draft: { ...draft, body: toYaml(sample) } };
    const selector = `metadata.name=${sample?.metadata.name ?? "example"}`;
    return { draft: { ...draft, path: withQuery(draft.path, "fieldSelector", selector) } };
  }

  const named = target?.name ?? sample?.metadata.name;
  let stored = named ? await findObject(fetch, `${collection}/${encodeURIComponent(named)}`) : undefined;
  if (!stored && !target && method === "GET") {
    stored = (await readJson<{ items: ApiObject[] }>(fetch(`${collection}?limit=1`))).items[0];
  }
  const name = stored?.metadata.name ?? named ?? "example";
  draft.path = fill(name);

  if (operation.body && method !== "DELETE") {
    let object = stored ?? sample;
    if (subject && subject.kind !== kind.name) {
      const apiVersion = [subject.group, subject.version].filter(Boolean).join("/");
      const other = method === "POST" ? undefined : await findObject(fetch, draft.path);
      object = other ?? renamed(await sampleOf(fetch, apiVersion, subject.kind, namespace), name);
    }
    if (method === "PATCH") draft.headers["Content-Type"] = patchTypes.merge;
    if (object) {
      draft.body =
        method === "PATCH" ? samplePatch(patchTypes.merge, subresource, object) : toYaml(withoutManagedFields(object));
    }
  }
  return { draft, missing: stored || !sample ? undefined : missingFrom(collection, renamed(sample, name)) };
}
