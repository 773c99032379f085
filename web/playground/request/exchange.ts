// One request and its answer, with what is needed to show what the server did.

import { readWarnings } from "../../answers/warnings.ts";
import { type ApiObject, type Fetch, failureIn, findObject } from "../api/client.ts";
import { addressOf } from "../api/paths.ts";
import { jsonValue, valueIn } from "../formats/text.ts";
import { exactlyBefore } from "./before.ts";
import { type Draft, initOf, isApply, isJsonPatch, pathnameOf, queryOf, withQuery } from "./draft.ts";

export interface Exchange {
  draft: Draft;
  wire: Draft;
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
  /** The index of the operation at which a JSON patch failed. */
  failedOperation?: number;
}

/** Sends `wire`, and resolves when the answer's headers arrive. */
export async function begin(fetch: Fetch, draft: Draft, wire: Draft, signal: AbortSignal): Promise<Exchange> {
  const { method, path, body } = wire;
  const changes = /^(PUT|PATCH|DELETE)$/.test(method) && addressOf(pathnameOf(path))?.name;
  const before = changes ? await findObject(fetch, pathnameOf(path)) : undefined;
  const start = performance.now();
  const asking = { ...wire, headers: { ...wire.headers, "Kubepen-Explain": "true" } };
  const response = await fetch(path, { ...initOf(asking), signal });
  return {
    draft,
    wire,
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
export async function finish(fetch: Fetch, exchange: Exchange, grew: () => void): Promise<void> {
  const { response, wire, before, dryRun } = exchange;
  const append = (part: string) => {
    exchange.text += part;
    grew();
  };
  await response.body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: append }));
  const type = response.headers.get("Content-Type") ?? "";
  if (type.includes("json")) exchange.value = jsonValue(exchange.text);
  else if (type.includes("yaml")) exchange.value = valueIn(exchange.text);

  const [address, after] = [addressOf(pathnameOf(wire.path)), objectIn(exchange)];
  if (address && before && after) exchange.before = await exactlyBefore(fetch, address, before, after, dryRun);
  if (isJsonPatch(wire) && isUnexplained(exchange.value)) exchange.failedOperation = await failedOperation(fetch, wire);
}

/** The object that a successful answer holds, if it is one of the kind that was asked about. */
export function objectIn({ response, value }: Exchange): ApiObject | undefined {
  const object = value as ApiObject | undefined;
  const isObject = object?.metadata && !object.items && !/^(Status|Table|PartialObjectMetadata)$/.test(object.kind);
  return response.ok && isObject ? object : undefined;
}

/** Whether a delete took its object away, and did not only mark it. Some kinds answer with the object either way. */
export function removesObject(exchange: Exchange): boolean {
  const { wire, response, value } = exchange;
  const metadata = objectIn(exchange)?.metadata;
  if (wire.method !== "DELETE" || !response.ok) return false;
  if (!metadata) return (value as ApiObject | undefined)?.kind === "Status";
  return !metadata.deletionTimestamp || (metadata.deletionGracePeriodSeconds === 0 && !metadata.finalizers?.length);
}

/** The server's answer to a JSON patch that it cannot carry out is a 422 that says nothing of the cause. */
function isUnexplained(value: unknown): boolean {
  const failure = failureIn(value);
  return failure?.code === 422 && !failure.details?.causes?.length;
}

/** Finds the shortest start of the patch that fails in a dry run. */
async function failedOperation(fetch: Fetch, wire: Draft): Promise<number | undefined> {
  const operations = jsonValue(wire.body);
  if (!Array.isArray(operations)) return undefined;
  let [passes, fails] = [0, operations.length];
  while (fails - passes > 1) {
    const count = (passes + fails) >> 1;
    const body = JSON.stringify(operations.slice(0, count));
    const response = await fetch(withQuery(wire.path, "dryRun", "All"), initOf({ ...wire, body }));
    if (isUnexplained(valueIn(await response.text()))) fails = count;
    else passes = count;
  }
  return passes;
}
