// A request as it stands in the console, and what is sent for it. The path is the one source of truth for
// parameters, so the history, tours and share links need to hold nothing else.

import { isRecord } from "../../answers/diff.ts";
import { headerBytes } from "../../hosts/headers.ts";
import { addressOf } from "../api/paths.ts";
import { jsonValue, parseBody, secondDocument, syntaxFault } from "../formats/text.ts";
import { checkIdentity, identityHeaders } from "./identity.ts";

export interface Draft {
  method: string;
  /** With the query. */
  path: string;
  headers: Record<string, string>;
  /** YAML or JSON. */
  body: string;
}

export const methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

export const patchTypes = {
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  json: "application/json-patch+json",
  apply: "application/apply-patch+yaml",
};

/** The headers that the console has a control for. A link can set no other, so none is ever sent unseen. */
export const headerNames = ["Content-Type", "Accept", ...identityHeaders];

export const fieldManager = "playground";

/** A body that cannot be sent as it is. */
export class BodyError extends Error {
  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}

export function isDraft(value: unknown): value is Draft {
  return (
    isRecord(value) &&
    methods.includes(value.method as string) &&
    typeof value.path === "string" &&
    typeof value.body === "string" &&
    isRecord(value.headers) &&
    Object.entries(value.headers).every(([name, text]) => headerNames.includes(name) && typeof text === "string")
  );
}

export const takesBody = (method: string) => ["POST", "PUT", "PATCH", "DELETE"].includes(method);
export const pathnameOf = (path: string) => path.replace(/\?.*/s, "");
export const queryOf = (path: string) => new URLSearchParams(path.slice(pathnameOf(path).length));
export const patchTypeOf = (draft: Draft) => draft.headers["Content-Type"] ?? patchTypes.merge;
export const isApply = (draft: Draft) => draft.method === "PATCH" && patchTypeOf(draft) === patchTypes.apply;
export const isJsonPatch = (draft: Draft) => draft.method === "PATCH" && patchTypeOf(draft) === patchTypes.json;

/** Whether the server takes a query parameter as true: it does for any value but these two. */
export const isSet = (path: string, name: string) => !/^(0|false)$/i.test(queryOf(path).get(name) ?? "false");

/** The server answers `watch=true` on one object's path with the object alone. */
export function isWatch({ method, path }: Draft): boolean {
  const address = method === "GET" ? addressOf(pathnameOf(path)) : undefined;
  return Boolean(address && (address.watches || (!address.name && isSet(path, "watch"))));
}

/** The path with a query parameter set, or removed if the value is empty. */
export function withQuery(path: string, name: string, value: string): string {
  const query = queryOf(path);
  if (value) query.set(name, value);
  else query.delete(name);
  return `${pathnameOf(path)}${String(query) ? `?${query}` : ""}`;
}

function urlOf(path: string): URL | undefined {
  try {
    return new URL(path, location.origin);
  } catch {
    return undefined;
  }
}

/** The request that is sent for a draft. It throws, saying what to mend, if there can be none. */
export function toWire(draft: Draft): Draft {
  const { method } = draft;
  const typed = draft.path.trim();
  const url = urlOf(typed);
  // A pathname that starts with two slashes would be read as a host when it is resolved again.
  if (!typed.startsWith("/") || url?.origin !== location.origin || url.pathname.startsWith("//")) {
    throw new Error("Give a path on this cluster, such as /api/v1/namespaces. Nothing is sent to another host.");
  }
  const blank = /\{(\w+)\}/.exec(pathnameOf(typed));
  if (blank) throw new Error(`Fill in the path parameter “${blank[1]}”.`);
  checkIdentity(draft.headers);

  let path = url.pathname + url.search;
  // Without this, the server would name the manager after the browser: "Mozilla".
  if (
    /^(POST|PUT|PATCH) \/apis?\//.test(`${method} ${path}`) &&
    !isApply(draft) &&
    !queryOf(path).has("fieldManager")
  ) {
    path += `${url.search ? "&" : "?"}fieldManager=${fieldManager}`;
  }
  const headers = Object.fromEntries(
    Object.entries(draft.headers).filter(([name, text]) => text && name !== "Content-Type"),
  );
  let body = takesBody(method) && draft.body.trim() ? draft.body : "";
  // The server would answer for the first document, and not read the others.
  const second = addressOf(url.pathname) && secondDocument(body);
  if (second) {
    const advice = "A request takes one. Send them one by one, or paste them all under Import manifests.";
    throw new BodyError(`The body has a second document, on line ${second}. ${advice}`, second);
  }
  const isJson = jsonValue(body) !== undefined;
  if (method === "PATCH") {
    headers["Content-Type"] = patchTypeOf(draft);
    if (body && !isJson && !isApply(draft)) body = asJson(body);
  } else if (body) {
    headers["Content-Type"] = isJson ? "application/json" : "application/yaml";
  }
  return { method, path, headers, body };
}

/** The options of fetch for a request as `toWire` gives it. */
export function initOf({ method, headers, body }: Draft) {
  const bytes = Object.entries(headers).map(([name, text]) => [name, headerBytes(text)]);
  return { method, headers: Object.fromEntries(bytes) as Draft["headers"], body: body || undefined };
}

/** A browser without `JSON.rawJSON` has rounded a long integer in reading it. */
function refuseRounded(name: string, value: unknown): unknown {
  if (JSON.rawJSON || !Number.isInteger(value) || Number.isSafeInteger(value)) return value;
  throw new BodyError(`This browser would round the long integer in “${name}”. Write the body as JSON.`, 1);
}

export function asJson(body: string): string {
  if (jsonValue(body) !== undefined) return body;
  try {
    return JSON.stringify(parseBody(body), refuseRounded);
  } catch (cause) {
    if (cause instanceof BodyError) throw cause;
    const { line, message } = syntaxFault(body) ?? { line: 1, message: (cause as Error).message };
    throw new BodyError(`The body is neither YAML nor JSON, on line ${line}. ${message}`, line);
  }
}
