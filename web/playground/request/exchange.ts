// One request and its answer, with what is needed to show what the server did.

import { readWarnings } from "../../answers/warnings.ts";
import { type ApiObject, type Fetch, failureIn, findObject } from "../api/client.ts";
import { jsonValue, parseBody } from "../formats/text.ts";
import { type Draft, isApply, pathnameOf, queryOf } from "./draft.ts";

export interface Exchange {
  draft: Draft;
  response: Response;
  milliseconds: number;
  warnings: string[];
  dryRun: boolean;
  text: string;
  /** The answer's value, if it is JSON or YAML. */
  value?: unknown;
  /** The whole object that the request held, if it held one. */
  sent?: unknown;
  /** The object just before a request to change it. */
  before?: ApiObject;
}

function valueIn(text: string): unknown {
  try {
    return parseBody(text);
  } catch {
    return undefined;
  }
}

/** Sends `wire`, and resolves when the answer's headers arrive. */
export async function begin(fetch: Fetch, draft: Draft, wire: Draft, signal: AbortSignal): Promise<Exchange> {
  const { method, path, headers, body } = wire;
  const changes = /^(PUT|PATCH|DELETE) \/apis?\//.test(`${method} ${path}`);
  const before = changes ? await findObject(fetch, pathnameOf(path)) : undefined;
  const start = performance.now();
  const response = await fetch(path, { method, headers, body: body || undefined, signal });
  return {
    draft,
    response,
    milliseconds: performance.now() - start,
    warnings: readWarnings(response),
    dryRun: queryOf(path).has("dryRun") && method !== "GET",
    text: "",
    sent: body && (method === "POST" || method === "PUT" || isApply(draft)) ? valueIn(body) : undefined,
    before,
  };
}

/** Reads the answer's body into the exchange. `grew` is called for each part, since a followed log has no end. */
export async function finish(exchange: Exchange, grew: () => void): Promise<void> {
  const { body, headers } = exchange.response;
  const append = (part: string) => {
    exchange.text += part;
    grew();
  };
  await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: append }));
  const type = headers.get("Content-Type") ?? "";
  if (type.includes("json")) exchange.value = jsonValue(exchange.text);
  else if (type.includes("yaml")) exchange.value = valueIn(exchange.text);
}

/** Something that the server said about one field of the request's body. */
export interface Remark {
  severity: "error" | "warning";
  message: string;
  field?: string;
  /** For a remark on a file of manifests, where the server names the line itself. */
  line?: number;
}

export function remarksOf({ value, warnings }: Exchange): Remark[] {
  const failure = failureIn(value);
  const named = (severity: Remark["severity"], text = ""): Remark[] =>
    [...text.matchAll(/(?:unknown|duplicate) field "([^"]+)"/g)].map(([message, field]) => ({
      severity,
      message,
      field,
    }));
  const causes = (failure?.details?.causes ?? []).map(
    ({ field = "", message = "" }): Remark => ({ severity: "error", field: field === "<nil>" ? "" : field, message }),
  );
  return [
    ...(causes.length ? causes : named("error", failure?.message)),
    ...warnings.flatMap((text) => named("warning", text)),
  ];
}
