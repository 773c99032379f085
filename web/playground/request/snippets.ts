// A request as text for another client: curl and kubectl for a POSIX shell, and fetch for JavaScript.

import { addressOf, decodeSegment } from "../api/paths.ts";
import { valueIn } from "../formats/text.ts";
import { asJson, type Draft, initOf, isApply, isSet, isWatch, patchTypes, pathnameOf, queryOf } from "./draft.ts";

export const quote = (text: string) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);
const continued = (parts: string[]) => parts.join(" \\\n  ");

function curl(request: Draft): string {
  const { method, path, headers, body } = request;
  const flags = [
    ...(/[[\]{}]/.test(path) ? ["--globoff"] : []),
    ...(isWatch(request) || isSet(path, "follow") ? ["--no-buffer"] : []),
    ...(method === "GET" ? [] : [method === "HEAD" ? "--head" : `-X ${method}`]),
  ];
  return continued([
    ["curl", ...flags, quote(`http://127.0.0.1:8001${path}`)].join(" "),
    ...Object.entries(headers).map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`),
    // Unlike --data-binary, this does not read a body that starts with @ as the name of a file.
    ...(body ? [`--data-raw ${quote(body)}`] : []),
  ]);
}

/** `kubectl apply` finds an object by the kind in the body, and a Scale is the kind of no resource. */
const appliesScale = (request: Draft) =>
  isApply(request) && addressOf(pathnameOf(request.path))?.subresource === "scale";

/** The flags that have a value, each as one word so that no value can be read as a flag. */
const flagsOf = (flags: Record<string, string | null | undefined>) =>
  Object.entries(flags).flatMap(([name, value]) => (value ? [`--${name}=${quote(value)}`] : []));

function kubectl(request: Draft): string {
  const { method, path, headers, body } = request;
  const identity = flagsOf({
    as: headers["Impersonate-User"],
    "as-group": headers["Impersonate-Group"],
    token: headers.Authorization?.replace(/^Bearer /, ""),
  });
  const piped = (input: string, words: string[]) => `printf '%s' ${quote(input)} |\n  ${words.join(" ")} -f -`;
  const verb = { GET: "get", POST: "create", PUT: "replace", DELETE: "delete" }[method];
  if (verb) {
    const words = ["kubectl", verb, "--raw", quote(path), ...identity];
    return body ? piped(asJson(body), words) : words.join(" ");
  }
  const address = addressOf(pathnameOf(path));
  if (method !== "PATCH" || !address?.name) throw new Error("kubectl has no command for this request. Use curl.");
  const { group, version, namespace, plural, name, subresource } = address;
  const query = queryOf(path);
  const flags = flagsOf({
    namespace: decodeSegment(namespace),
    subresource,
    "field-manager": query.get("fieldManager"),
    "dry-run": query.get("dryRun") && "server",
  }).concat(identity);
  if (isApply(request) && !appliesScale(request)) {
    const validate = query.get("fieldValidation")?.toLowerCase();
    const force = isSet(path, "force") ? ["--force-conflicts"] : [];
    return piped(body, ["kubectl apply --server-side", ...force, ...flagsOf({ validate }), ...flags]);
  }
  const [type, patch] = appliesScale(request)
    ? ["merge", JSON.stringify({ spec: (valueIn(body) as { spec?: unknown } | undefined)?.spec })]
    : [Object.entries(patchTypes).find(([, media]) => media === headers["Content-Type"])?.[0], body];
  const target = `${group ? `${plural}.${version}.${group}` : plural}/${decodeSegment(name)}`;
  return continued([
    ["kubectl patch", quote(target), ...flagsOf({ type }), ...flags].join(" "),
    `--patch=${quote(patch)}`,
  ]);
}

function fetchCall(request: Draft): string {
  const { method, headers, body } = initOf(request);
  const init = {
    ...(method !== "GET" && { method }),
    ...(Object.keys(headers).length && { headers }),
    ...(body && { body }),
  };
  // A name's UTF-8 bytes are written as escapes, since as characters they would not survive every editor.
  const bytes = (line: string) => line.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
  const written = JSON.stringify(init, null, 2).replace(/^ {4}.*/gm, bytes);
  return `await fetch(${JSON.stringify(request.path)}${Object.keys(init).length ? `, ${written}` : ""});`;
}

const scaleNote =
  " kubectl cannot apply a Scale, so this is a merge patch, which never conflicts. curl sends the apply itself.";

/** Each takes a request as `toWire` gives it. */
export const snippets = {
  curl: { write: curl, note: () => "For a cluster that `kubectl proxy` serves on its usual port." },
  kubectl: {
    write: kubectl,
    note: (request: Draft) =>
      `For the cluster of your current kubeconfig context.${appliesScale(request) ? scaleNote : ""}`,
  },
  fetch: {
    write: fetchCall,
    note: () =>
      "For a page that calls `intercept()`, or the developer console of a playground whose cluster is not private.",
  },
};
