// Turns a call of the reader's client into a request. The call may hold anything, and the path is always an object's or
// a collection's, of a kind that discovery lists.

import { collectionPath, type Kind } from "../api/discovery.ts";
import { patchTypes } from "../request/draft.ts";
import type { Call } from "./messages.ts";

const writing = ["dryRun", "fieldManager", "fieldValidation"];
const verbs = new Map([
  ["get", { method: "GET", options: [] }],
  ["list", { method: "GET", options: ["labelSelector", "fieldSelector"] }],
  ["create", { method: "POST", options: writing }],
  ["update", { method: "PUT", options: [...writing, "subresource"] }],
  ["patch", { method: "PATCH", options: [...writing, "subresource", "type"] }],
  ["apply", { method: "PATCH", options: [...writing, "subresource", "force"] }],
  ["delete", { method: "DELETE", options: ["dryRun", "gracePeriodSeconds", "propagationPolicy"] }],
]);

/** As client-go, this refuses what would make the path another one. */
function segment(what: string, value: unknown): string {
  if (typeof value !== "string" || !value) throw new Error(`The ${what} is missing.`);
  if (/^\.\.?$|[/%]/.test(value)) throw new Error(`The ${what} may not be "." or "..", nor contain "/" or "%".`);
  return value;
}

function oneOf<T extends string>(what: string, value: unknown, allowed: T[]): T {
  if (!allowed.includes(value as T)) throw new Error(`The ${what} must be one of: ${allowed.join(", ")}.`);
  return value as T;
}

export function requestFor(call: Call, kind: Kind, manager: string): { path: string; init: RequestInit } {
  const { verb, name, namespace, body } = call;
  const { method, options } = verbs.get(verb) ?? {};
  if (!options) throw new Error("The client has no such call.");
  const unknown = Object.keys(call.options).find((option) => !options.includes(option));
  if (unknown !== undefined)
    throw new Error(`client.${verb} has no option “${unknown}”. It has: ${options.join(", ")}.`);
  const { subresource, type = "merge", ...rest } = call.options;

  const inNamespace = kind.namespaced && (verb !== "list" || namespace);
  let path = collectionPath(kind, inNamespace ? segment(`namespace of the ${kind.name}`, namespace) : "");
  if (verb !== "list" && verb !== "create") path += `/${encodeURIComponent(segment(`name of the ${kind.name}`, name))}`;
  if (subresource !== undefined) path += `/${oneOf("subresource", subresource, ["status", "scale"])}`;
  const query = new URLSearchParams({ ...(options.includes("fieldManager") && { fieldManager: manager }), ...rest });

  let mediaType = "application/json";
  if (verb === "apply") mediaType = patchTypes.apply;
  if (verb === "patch") mediaType = patchTypes[oneOf("type of a patch", type, ["merge", "json", "strategic"])];
  return {
    path: String(query) ? `${path}?${query}` : path,
    init: { method, body, headers: { Accept: "application/json", "Content-Type": mediaType } },
  };
}

const burst = 30;
const interval = 50;

/** Gives a function that waits for a request's turn: 20 a second, after a burst of 30. */
export function pacer(): () => Promise<void> {
  let next = -Infinity;
  return async () => {
    const now = performance.now();
    next = Math.max(next, now - burst * interval) + interval;
    if (next > now) await new Promise((resolve) => setTimeout(resolve, next - now));
  };
}
