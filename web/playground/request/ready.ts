// Turns an operation into a request that can be sent as it is.

import { type ApiObject, type Fetch, findObject, readJson } from "../api/client.ts";
import { collectionPath, type Kind } from "../api/discovery.ts";
import type { Operation } from "../api/operations.ts";
import { addressOf, decodeSegment } from "../api/paths.ts";
import { freeName } from "../api/variants.ts";
import { toYaml } from "../formats/text.ts";
import { asPatch, asReplacement, type Changeable, findChange } from "./change.ts";
import { type Draft, patchTypes, withQuery } from "./draft.ts";

export interface Target {
  name: string;
  namespace?: string;
}

export interface Ready {
  draft: Draft;
  /** Set if the request is about an object that does not exist yet: what to call it, and the request that makes it. */
  missing?: { label: string; create: Draft };
  /** Whether dry runs found no change that the object takes. */
  futile?: boolean;
}

function sampleOf(fetch: Fetch, apiVersion: string, kind: string, namespace: string): Promise<ApiObject> {
  return readJson(fetch(`/_kubepen/samples?${new URLSearchParams({ apiVersion, kind, namespace })}`));
}

/** A patch that changes the object at a path, in the syntax of a patch type. */
export async function samplePatch(fetch: Fetch, operation: Operation, pathname: string, type: string): Promise<string> {
  const name = decodeSegment(addressOf(pathname)?.name ?? "");
  const object: Changeable = (await findObject(fetch, pathname)) ?? { ...subjectOf(operation), metadata: { name } };
  return asPatch(type, object, (await findChange(fetch, operation, pathname, object)).change);
}

const subjectOf = ({ subject }: Operation) => ({
  apiVersion: [subject?.group, subject?.version].filter(Boolean).join("/"),
  kind: subject?.kind ?? "",
});

const renamed = (object: ApiObject, name: string): ApiObject => ({ ...object, metadata: { ...object.metadata, name } });

function missingFrom(collection: string, object: ApiObject): Ready["missing"] {
  const create = { method: "POST", path: collection, headers: {}, body: toYaml(object) };
  return { label: `${object.kind} “${object.metadata.name}”`, create };
}

/** A Pod can be bound only once, so a Binding needs one that the scheduler leaves alone. */
async function readyBinding(fetch: Fetch, draftFor: (name: string) => Draft, namespace: string): Promise<Ready> {
  const pods = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods`;
  const bound: string[] = [];
  let name: string;
  let exists: ApiObject | undefined;
  do {
    name = freeName("unscheduled", bound);
    exists = await findObject(fetch, `${pods}/${name}`);
    bound.push(name);
  } while ((exists?.spec as { nodeName?: string } | undefined)?.nodeName);
  const body = toYaml(renamed(await sampleOf(fetch, "v1", "Binding", namespace), name));
  const pod = renamed(await sampleOf(fetch, "v1", "Pod", namespace), name);
  const unscheduled = { ...pod, spec: { schedulerName: "by-hand", ...(pod.spec as object) } };
  return { draft: { ...draftFor(name), body }, missing: exists ? undefined : missingFrom(pods, unscheduled) };
}

/** Without a target, a request that writes is about the sample's name and never about some other object. */
export async function readyRequest(fetch: Fetch, kind: Kind, operation: Operation, target?: Target): Promise<Ready> {
  const { method, template, action, subject } = operation;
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
    return readyBinding(fetch, (pod) => ({ ...draft, path: fill(pod) }), namespace);
  }

  const creatable = kind.verbs.includes("create");
  const sample = creatable ? await sampleOf(fetch, kind.apiVersion, kind.name, namespace) : undefined;
  const whole = !template.includes("{name}");
  if (whole && method === "POST") return { draft: { ...draft, body: toYaml(sample) } };

  const named = target?.name ?? sample?.metadata.name;
  let stored = named ? await findObject(fetch, `${collection}/${encodeURIComponent(named)}`) : undefined;
  if (!stored && !target && method === "GET") {
    stored = (await readJson<{ items: ApiObject[] }>(fetch(`${collection}?limit=1`))).items[0];
  }
  const name = stored?.metadata.name ?? named ?? "example";
  draft.path = whole ? withQuery(draft.path, "fieldSelector", `metadata.name=${name}`) : fill(name);

  const missing = stored || !sample ? undefined : missingFrom(collection, renamed(sample, name));
  if (operation.body && method !== "DELETE") {
    let object = stored ?? sample;
    if (subject && subject.kind !== kind.name) {
      const other = method === "POST" ? undefined : await findObject(fetch, draft.path);
      object = other ?? renamed(await sampleOf(fetch, subjectOf(operation).apiVersion, subject.kind, namespace), name);
    }
    if (method === "PATCH") draft.headers["Content-Type"] = patchTypes.merge;
    if (object && method === "POST") {
      draft.body = toYaml(object);
    } else if (object) {
      const { change, futile } = await findChange(fetch, operation, draft.path, object);
      draft.body = method === "PUT" ? asReplacement(object, change) : asPatch(patchTypes.merge, object, change);
      return { draft, missing, futile };
    }
  }
  return { draft, missing };
}
