// A request as it stands in the console, and what is sent for it. The path is the one source of truth for
// parameters, so the history, tours and share links need to hold nothing else.

import { isRecord } from "../../answers/diff.ts";
import { jsonValue, parseBody } from "../formats/text.ts";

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
const headerNames = ["Content-Type", "Accept", "Authorization", "Impersonate-User", "Impersonate-Group"];

export const fieldManager = "playground";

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

/** Whether the server takes a query parameter as true: it does for any value but these two. */
export const isSet = (path: string, name: string) => !/^(0|false)$/i.test(queryOf(path).get(name) ?? "false");

/** The path with a query parameter set, or removed if the value is empty. */
export function withQuery(path: string, name: string, value: string): string {
  const query = queryOf(path);
  if (value) query.set(name, value);
  else query.delete(name);
  return `${pathnameOf(path)}${query.size ? `?${query}` : ""}`;
}

/** The request that is sent for a draft. It throws, saying what to mend, if there can be none. */
export function toWire(draft: Draft): Draft {
  const { method } = draft;
  const typed = draft.path.trim();
  const url = URL.parse(typed, location.origin);
  // A pathname that starts with two slashes would be read as a host when it is resolved again.
  if (!typed.startsWith("/") || url?.origin !== location.origin || url.pathname.startsWith("//")) {
    throw new Error("Give a path on this cluster, such as /api/v1/namespaces. Nothing is sent to another host.");
  }
  const blank = /\{(\w+)\}/.exec(pathnameOf(typed));
  if (blank) throw new Error(`Fill in the path parameter “${blank[1]}”.`);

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
  const isJson = jsonValue(body) !== undefined;
  if (method === "PATCH") {
    headers["Content-Type"] = patchTypeOf(draft);
    if (body && !isJson && !isApply(draft)) body = asJson(body);
  } else if (body) {
    headers["Content-Type"] = isJson ? "application/json" : "application/yaml";
  }
  return { method, path, headers, body };
}

export function asJson(body: string): string {
  if (jsonValue(body) !== undefined) return body;
  try {
    return JSON.stringify(parseBody(body));
  } catch (cause) {
    throw new Error(`The body is neither YAML nor JSON. ${(cause as Error).message.replace(/:?\n.*/s, ".")}`);
  }
}
