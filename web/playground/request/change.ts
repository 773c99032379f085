// The small change that a ready patch or replacement makes to its object, and how each kind of request writes it.

import { diffObjects, isRecord } from "../../answers/diff.ts";
import { type ApiObject, type Fetch, findObject } from "../api/client.ts";
import type { Operation } from "../api/operations.ts";
import { freeName, variants } from "../api/variants.ts";
import { toYaml, withoutManagedFields } from "../formats/text.ts";
import { fieldManager, patchTypes } from "./draft.ts";

/** A merge patch that removes no field. */
type Change = Record<string, unknown>;

export type Changeable = Pick<ApiObject, "apiVersion" | "kind"> & {
  metadata: Partial<ApiObject["metadata"]>;
  spec?: {
    replicas?: number;
    finalizers?: string[];
    containers?: { resources?: Record<"requests" | "limits", { cpu?: string } | undefined> }[];
    ephemeralContainers?: { name: string }[];
  };
  status?: { conditions?: { type: string }[] };
};

const mostTried = 16;

function* resized({ spec }: Changeable): Generator<Change> {
  const [first, ...others] = spec?.containers ?? [];
  const withFirst = (change: Change) => ({ spec: { containers: [merged(first, change), ...others] } });
  for (const cpu of ["200m", "100m"]) {
    yield withFirst({ resources: { requests: { cpu }, ...(first?.resources?.limits?.cpu && { limits: { cpu } }) } });
  }
  // A Pod that asks for no resources may not start to, but it may say how it would be resized.
  for (const restartPolicy of ["NotRequired", "RestartContainer"]) {
    yield withFirst({ resizePolicy: [{ resourceName: "memory", restartPolicy }] });
  }
}

/** The changes that a subresource might take, the most telling first. */
function* candidates({ subresource, responses }: Operation, object: Changeable): Generator<Change> {
  const { metadata, spec = {}, status } = object;
  const { replicas = 0, finalizers = [], ephemeralContainers = [] } = spec;
  if (subresource === "scale") {
    for (const count of new Set([replicas + 1, replicas - 1, 1, 2, 3, 5, 10])) yield { spec: { replicas: count } };
  } else if (subresource === "resize") {
    yield* resized(object);
  } else if (subresource === "ephemeralcontainers") {
    const name = freeName(
      "debugger",
      ephemeralContainers.map((container) => container.name),
    );
    yield { spec: { ephemeralContainers: [...ephemeralContainers, { name, image: "busybox:1.37" }] } };
  } else if (subresource === "finalize") {
    const own = "example.com/cleanup";
    yield {
      spec: { finalizers: finalizers.includes(own) ? finalizers.filter((each) => each !== own) : [...finalizers, own] },
    };
  } else if (subresource) {
    const approved = { type: "Approved", status: "True", reason: "ByHand" };
    const conditions = status?.conditions ?? [];
    if (subresource === "approval" && !conditions.some(({ type }) => type === approved.type)) {
      yield { status: { conditions: [...conditions, approved] } };
    }
    const field = responses[0]?.body?.at(["status"]);
    for (const value of field ? variants(field, status) : []) yield { status: value };
    if (!field) yield { status: { checked: true } };
  } else {
    yield { metadata: { labels: { [freeName("patched-by", Object.keys(metadata.labels ?? {}))]: fieldManager } } };
  }
}

function merged(value: unknown, change: unknown): unknown {
  if (!isRecord(value) || !isRecord(change)) return change;
  return {
    ...value,
    ...Object.fromEntries(Object.entries(change).map(([key, inner]) => [key, merged(value[key], inner)])),
  };
}

/**
 * Only the server knows every rule, so of several changes to a stored object this is the first that a dry run keeps.
 * It is `futile` if the server kept none.
 */
export async function findChange(
  fetch: Fetch,
  operation: Operation,
  path: string,
  object: Changeable,
): Promise<{ change: Change; futile: boolean }> {
  const changes: Change[] = [];
  for (const change of candidates(operation, object)) {
    if (diffObjects(object, merged(object, change)).length) changes.push(change);
    if (changes.length === mostTried) break;
  }
  const tried = changes.length > 1 && object.metadata.uid ? changes : [];
  for (const change of tried) {
    const init = { method: "PATCH", headers: { "Content-Type": patchTypes.merge }, body: JSON.stringify(change) };
    const result = await findObject(fetch, `${path}?dryRun=All&fieldManager=${fieldManager}`, init);
    if (result && diffObjects(change, result).every(({ type }) => type === "added")) return { change, futile: false };
  }
  return { change: changes[0] ?? {}, futile: tried.length > 0 };
}

function additions(value: unknown, change: unknown, path: string): unknown[] {
  if (!isRecord(value) || !isRecord(change)) return [{ op: "add", path, value: change }];
  return Object.entries(change).flatMap(([key, inner]) =>
    additions(value[key], inner, `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`),
  );
}

/** The body that makes a change, in the syntax of a patch type. */
export function asPatch(type: string, object: Changeable, change: Change): string {
  const { apiVersion, kind, metadata } = object;
  if (type === patchTypes.json) return toYaml(additions(object, change, ""));
  return toYaml(
    type === patchTypes.apply ? merged({ apiVersion, kind, metadata: { name: metadata.name } }, change) : change,
  );
}

export const asReplacement = (object: Changeable, change: Change) =>
  toYaml(merged(withoutManagedFields(object), change));
