// Sends one block to a cluster and shows its step the answer: whole with its diffs, or as it streams.

import { diffObjects, isRecord } from "../answers/diff.ts";
import { readWarnings } from "../answers/warnings.ts";
import { readWatch } from "../answers/watch.ts";
import { abortWith } from "../hosts/abort.ts";
import { headerBytes } from "../hosts/headers.ts";
import type { Fetch } from "../hosts/manifests.ts";
import type { Block } from "./block.ts";
import { isExpected, ordered, parseExactly, parseYAML, shown, toYAML } from "./body.ts";
import { explanationView } from "./explain.ts";
import { type Outgoing, outgoing } from "./request.ts";
import type { Answer, Step } from "./step.ts";

export interface Connection {
  fetch: Fetch;
  /** Aborted when the cluster is thrown away. */
  signal: AbortSignal;
  /** The bodies of the answers to named examples. */
  answers: Map<string, unknown>;
}

const statusTexts: Record<number, string> = {
  200: "OK",
  201: "Created",
  202: "Accepted",
  204: "No Content",
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  405: "Method Not Allowed",
  406: "Not Acceptable",
  409: "Conflict",
  410: "Gone",
  413: "Request Entity Too Large",
  415: "Unsupported Media Type",
  422: "Unprocessable Entity",
  429: "Too Many Requests",
  500: "Internal Server Error",
  501: "Not Implemented",
  503: "Service Unavailable",
  504: "Gateway Timeout",
};

const stops = new WeakMap<Step, AbortController>();

/** Resolves when the next step may start. `finished` follows when the answer has ended, which for a watch is later. */
export async function send(connection: Connection, step: Step, block: Block, isRepeat: boolean) {
  const request = outgoing(block, connection.answers);
  const { method, body } = request;
  const headers = Object.fromEntries(Object.entries(request.headers).map(([name, text]) => [name, headerBytes(text)]));
  headers["kubepen-explain"] = "true";
  stops.get(step)?.abort();
  const stop = new AbortController();
  stops.set(step, stop);
  abortWith(stop, connection.signal);
  const { signal } = stop;

  const before = request.updates ? await objectAt(connection, request.path) : undefined;
  const response = await connection.fetch(request.target, { method, headers, body: body || undefined, signal });
  const code = response.status;
  const expected = isExpected(block, code);
  // The fields that were chosen for the expected answer would hide the cause of another.
  const show = expected ? block.show : [];
  const explanation = response.headers.get("kubepen-explanation");
  const answer: Answer = {
    explanation: await explanationView(connection.fetch, explanation ? [explanation] : []),
    status: `${code} ${statusTexts[code] ?? response.statusText}`.trim(),
    warnings: readWarnings(response),
    body: "",
    expected: expected || isRepeat ? undefined : String(block.expect || "success"),
  };

  if (request.streams && response.ok) {
    signal.throwIfAborted();
    if (show.length && request.watches) answer.partial = { show };
    step.answer(answer);
    step.streaming(() => stop.abort());
    const finished = stream(response, request, show, step, signal)
      .catch((error) => signal.aborted || step.say(`The stream broke off: ${error.message}`, true))
      .then(() => void (stops.get(step) === stop && step.streaming()));
    if (!request.staysOpen) await finished;
    return { code, finished };
  }

  const bytes = await response.arrayBuffer();
  signal.throwIfAborted();
  const type = response.headers.get("Content-Type") ?? "";
  const text = new TextDecoder().decode(bytes);
  const whole = documents(text, type, bytes.byteLength);
  const stored = block.request || !response.ok ? whole : whole.flatMap(itemsOf);
  if (block.name) connection.answers.set(block.name, stored[0]);
  const bodyWith = (paths: string[]) => stored.map((value) => toYAML(shown(value, paths))).join("---\n");
  answer.body = bodyWith(show);
  if (show.length && answer.body !== bodyWith([])) answer.partial = { show, whole: bodyWith([]) };
  if (response.ok) answer.diffs = diffs(request, before, stored.map(rounded));
  step.streaming();
  step.answer(answer);
  return { code, finished: Promise.resolve() };
}

function documents(text: string, type: string, size: number): unknown[] {
  if (!text) return [];
  if (type.includes("json")) return [parseExactly(text)];
  if (type.includes("yaml")) return parseYAML(text);
  return [/protobuf|cbor|octet/.test(type) ? `${size} bytes of ${type}` : text];
}

/** The items of a List, or else the value itself. */
function itemsOf(value: unknown): unknown[] {
  return isRecord(value) && /List$/.test(String(value.kind)) && Array.isArray(value.items) ? value.items : [value];
}

/** A diff compares with what the reader typed, whose long integers are rounded too. */
function rounded(value: unknown): unknown {
  return ordered(JSON.parse(JSON.stringify(value, (_, item) => (typeof item === "bigint" ? Number(item) : item))));
}

async function objectAt(connection: Connection, path: string): Promise<unknown> {
  const response = await connection.fetch(path, { signal: connection.signal });
  const text = await response.text();
  return response.ok && response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : undefined;
}

function diffs(request: Outgoing, before: unknown, stored: unknown[]): Answer["diffs"] {
  const found: NonNullable<Answer["diffs"]> = [];
  const kindOf = (value: unknown) => (isRecord(value) ? value.kind : undefined);
  if (before && kindOf(before) === kindOf(stored[0])) {
    found.push({ title: "What changed in the object", changes: diffObjects(ordered(before), stored[0]) });
  }
  // A patch is not an object, unless it is an apply that creates one.
  if (request.method === "DELETE" || (request.method === "PATCH" && before)) return found;
  let sent: unknown[];
  try {
    sent = parseYAML(request.body).flatMap(itemsOf);
  } catch {
    // The server took what our parser does not, such as very many aliases. Its answer stands without a diff.
    return found;
  }
  for (const [index, object] of stored.entries()) {
    if (sent.length !== stored.length || !isRecord(object) || object.kind === "Status") continue;
    const name = stored.length > 1 && isRecord(object.metadata) ? `${object.kind} ${object.metadata.name}` : "";
    const title = `What the server changed in ${name || "what was sent"}`;
    found.push({ title, changes: diffObjects(ordered(sent[index]), object) });
  }
  return found;
}

async function stream(response: Response, request: Outgoing, show: string[], step: Step, signal: AbortSignal) {
  if (request.watches) {
    let separator = "";
    for await (const { type, object } of readWatch(response)) {
      if (signal.aborted) return;
      step.append(separator + toYAML({ type, object: shown(object, type === "ERROR" ? [] : show) }));
      separator = "---\n";
    }
    return;
  }
  const lines = new WritableStream<string>({ write: (text) => step.append(text) });
  await response.body?.pipeThrough(new TextDecoderStream()).pipeTo(lines, { signal });
}
