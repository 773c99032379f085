// A request as text for another client: curl and kubectl for a POSIX shell, and fetch for JavaScript.

import { decodeSegment } from "../state/route.ts";
import { asJson, type Draft, isApply, isSet, patchTypes, pathnameOf, queryOf } from "./draft.ts";

const quote = (text: string) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);
const continued = (parts: string[]) => parts.join(" \\\n  ");

function curl({ method, path, headers, body }: Draft): string {
  const flags = [
    ...(/[[\]{}]/.test(path) ? ["--globoff"] : []),
    ...(isSet(path, "watch") || isSet(path, "follow") ? ["--no-buffer"] : []),
    ...(method === "GET" ? [] : [method === "HEAD" ? "--head" : `-X ${method}`]),
  ];
  return continued([
    ["curl", ...flags, quote(`http://127.0.0.1:8001${path}`)].join(" "),
    ...Object.entries(headers).map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`),
    // Unlike --data-binary, this does not read a body that starts with @ as the name of a file.
    ...(body ? [`--data-raw ${quote(body)}`] : []),
  ]);
}

const objectPath =
  /^\/(?:api\/v1|apis\/(?<group>[\w.-]+)\/(?<version>\w+))(?:\/namespaces\/(?<namespace>[^/]+))?\/(?<plural>\w[\w-]*)\/(?<name>[^/]+)(?:\/(?<subresource>\w+))?$/;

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
  const parts = objectPath.exec(pathnameOf(path))?.groups;
  if (method !== "PATCH" || !parts) throw new Error("kubectl has no command for this request. Use curl.");
  const { group, version, namespace = "", plural, name = "", subresource } = parts;
  const query = queryOf(path);
  const flags = flagsOf({
    namespace: decodeSegment(namespace),
    subresource,
    "field-manager": query.get("fieldManager"),
    "dry-run": query.get("dryRun") && "server",
  }).concat(identity);
  if (isApply(request)) {
    const validate = query.get("fieldValidation")?.toLowerCase();
    const force = isSet(path, "force") ? ["--force-conflicts"] : [];
    return piped(body, ["kubectl apply --server-side", ...force, ...flagsOf({ validate }), ...flags]);
  }
  const type = Object.entries(patchTypes).find(([, media]) => media === headers["Content-Type"])?.[0];
  const target = `${group ? `${plural}.${version}.${group}` : plural}/${decodeSegment(name)}`;
  return continued([
    ["kubectl patch", quote(target), ...flagsOf({ type }), ...flags].join(" "),
    `--patch=${quote(body)}`,
  ]);
}

function fetchCall({ method, path, headers, body }: Draft): string {
  const init = {
    ...(method !== "GET" && { method }),
    ...(Object.keys(headers).length && { headers }),
    ...(body && { body }),
  };
  const options = Object.keys(init).length ? `, ${JSON.stringify(init, null, 2)}` : "";
  return `await fetch(${JSON.stringify(path)}${options});`;
}

/** Each takes a request as `toWire` gives it. */
export const snippets = {
  curl: { write: curl, note: "For a cluster that `kubectl proxy` serves on its usual port." },
  kubectl: { write: kubectl, note: "For the cluster of your current kubeconfig context." },
  fetch: { write: fetchCall, note: "For this page's developer console, or any page that calls `intercept()`." },
};
