// Makes the request that a block stands for. testdata/readings.yaml holds `kubepen check` to the same request.
import type { Block } from "./block.ts";

export interface Outgoing {
  method: string;
  target: string;
  headers: Record<string, string>;
  body: string;
  /** The target without its query. */
  path: string;
  /** It changes an object that a GET of `path` shows. */
  updates: boolean;
  watches: boolean;
  streams: boolean;
  /** It streams until it is stopped, so later steps do not wait for its end. */
  staysOpen: boolean;
}

/** Fills in each `{{name.response.body.$.path}}` from the answer to the earlier example of that name. */
function fill(text: string, answers: Map<string, unknown>): string {
  return text.replace(/\{\{([\w-]+)\.response\.body\.(?:\$\.)?([^{}\s]+)\}\}/g, (whole, name: string, path: string) => {
    if (!answers.has(name)) throw new Error(`${whole}: no earlier example of this cluster is named ${name}`);
    let value = answers.get(name);
    for (const key of path.split(/[.[\]]+/).filter(Boolean)) {
      value = typeof value === "object" && value && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
    }
    if (value === undefined || typeof value === "object") throw new Error(`${whole}: the answer has no such value`);
    return String(value);
  });
}

/** Refuses a value that would not arrive as it is, or that would leave the administrator as the sender. */
function checkHeader(name: string, value: string): string {
  if (/[^ -~\x80-\uffff]|^ | $/.test(value)) {
    throw new Error(`the header ${name} cannot carry a control character, or a space at either end`);
  }
  if (name === "impersonate-user" && !value) {
    throw new Error(`the header ${name} names nobody: give a name, or remove the line`);
  }
  return value;
}

export function outgoing(block: Block, answers: Map<string, unknown>): Outgoing {
  const request = block.request ?? { method: "POST", target: "/_kubepen/manifests", headers: {} };
  const { method } = request;
  const body = fill(block.body, answers);
  const headers = Object.fromEntries(
    Object.entries(request.headers).map(([name, value]) => [name, checkHeader(name, fill(value, answers))]),
  );
  let target = fill(request.target, answers).replace(/%(?![\dA-Fa-f]{2})|[^\w\-.~!$&()*+,;=:@/?%]/gu, (character) =>
    character === "'" ? "%27" : encodeURIComponent(character),
  );
  if (body) headers["content-type"] ??= /^\s*[{[]/.test(body) ? "application/json" : "application/yaml";

  // A browser sends its own User-Agent, from which the server would name the field manager "Mozilla".
  const applies = headers["content-type"]?.includes("apply-patch");
  if (/^P/.test(method) && !applies && !/[?&]fieldManager=/.test(target)) {
    const manager = /^[\w.-]+/.exec(headers["user-agent"] ?? "")?.[0] ?? "kubepen";
    target += `${target.includes("?") ? "&" : "?"}fieldManager=${manager}`;
  }

  const [path = ""] = target.split("?");
  const query = new URLSearchParams(target.slice(path.length));
  const isOn = (flag: string) => method === "GET" && !/^(?:false|0)$/i.test(query.get(flag) ?? "0");
  const watches = isOn("watch") || (method === "GET" && /^\/(?:api|apis\/[^/]+)\/[^/]+\/watch\//.test(path));
  const streams = watches || isOn("follow");
  const updates = /^(?:PUT|PATCH)$/.test(method) && path.startsWith("/api");
  return {
    method,
    target,
    headers,
    body,
    path,
    updates,
    watches,
    streams,
    staysOpen: streams && !isOn("timeoutSeconds"),
  };
}
