// Where the value of one field of an answer came from.

import { isRecord } from "../../answers/diff.ts";
import type { ApiObject } from "../api/client.ts";
import type { Path } from "../editor/positions.ts";
import { pointerSteps } from "../formats/text.ts";
import type { Explanation, Stage, StageChange } from "./explanation.ts";

/** The stages of the request's own object. Those after another start tell of what is behind a subresource. */
function ownStages({ stages }: Explanation): Stage[] {
  const [, second] = stages.flatMap(({ start }, index) => (start ? index : []));
  return stages.slice(0, second);
}

const childOf = (value: unknown, step: string | number): unknown =>
  typeof value === "object" && value && Object.hasOwn(value, step) ? Reflect.get(value, step) : undefined;

/** Goes back through the changes to the last that set the field. On the way it changes `path` to where an item was then. */
function lastChange(stages: Stage[], path: Path): [Stage, StageChange, boolean] | undefined {
  for (const stage of stages.toReversed()) {
    for (const change of stage.changes?.toReversed() ?? []) {
      const steps = pointerSteps(change.path);
      const last = steps.length - 1;
      if (last >= path.length || steps.some((step, depth) => depth < last && step !== String(path[depth]))) continue;
      const own = path[last];
      if (steps[last] === String(own) && change.op !== "remove") return [stage, change, last === path.length - 1];
      if (typeof own !== "number" || change.op === "replace" || Number(steps[last]) > own) continue;
      path[last] = own + (change.op === "add" ? -1 : 1);
    }
  }
  return undefined;
}

/** The part of a manager's field set that is under one step. */
function ownedUnder(set: Record<string, unknown>, step: string | number, value: unknown): unknown {
  if (typeof step === "string") return childOf(set, `f:${step}`);
  const names = ([key]: [string, unknown]) => {
    if (!key.startsWith("k:")) return key === `v:${JSON.stringify(value)}`;
    return Object.entries(JSON.parse(key.slice(2))).every(([name, wanted]) => childOf(value, name) === wanted);
  };
  return Object.entries(set).find(names)?.[1];
}

function managersOf(object: ApiObject, path: Path): string[] {
  const owns = (fields: unknown) => {
    let [set, value]: unknown[] = [fields, object];
    for (const step of path) {
      if (!isRecord(set)) return false;
      // A field with nothing under it is owned whole.
      if (set !== fields && !Object.keys(set).length) return true;
      value = childOf(value, step);
      set = ownedUnder(set, step, value);
    }
    return isRecord(set) && ("." in set || !Object.keys(set).length);
  };
  return (object.metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => owns(fieldsV1))
    .map(({ manager = "" }) => manager);
}

/** An answer that is not the stored object, such as a review's, has values that no stage tells of. */
function isKept(first: unknown, answered: unknown): boolean {
  if (first === undefined) return false;
  return typeof answered === "object" || first === answered || String(first).startsWith("(hidden value ");
}

export interface Source {
  /** Who set it, in a few words. */
  from: string;
  why: string;
  /** False for a value that the request brought or found. */
  isServers: boolean;
}

export function sourceOf(explanation: Explanation, object: ApiObject, path: Path): Source {
  const stages = ownStages(explanation);
  const managers = managersOf(object, path);
  const owned = managers.length ? ` It is owned by ${managers.join(" and ")}.` : "";
  const first = [...path];
  const [stage, change, isExact] = lastChange(stages, first) ?? [];
  const { start, kind } = stages.find(({ start }) => start) ?? {};
  const [given, below] = change ? [change.value, first.slice(pointerSteps(change.path).length)] : [start, first];
  if (start && !isKept(below.reduce<unknown>(childOf, given), path.reduce<unknown>(childOf, object))) {
    return { from: "The server", why: "It was set for the answer.", isServers: true };
  }
  if (!stage || !change) {
    if (kind === "decoding")
      return { from: "The request's body", why: `It is as it was sent.${owned}`, isServers: false };
    return { from: "The stored object", why: `It was there before this request.${owned}`, isServers: false };
  }
  const was = isExact && change.op === "replace" ? ` It was ${JSON.stringify(change.old).slice(0, 80)} before.` : "";
  const why =
    stage.kind === "patch" ? "The request set it." : change.quiet ? "The kind always has this field." : stage.message;
  return { from: stage.name, why: `${why}${was}${owned}`, isServers: stage.kind !== "patch" && !change.quiet };
}
