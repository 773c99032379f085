// The controls of the open request. Each reads its value from the draft and writes it back there.

import { html, nothing } from "lit";
import { live } from "lit/directives/live.js";
import { acceptMetadata, acceptTable } from "../api/client.ts";
import type { Operation } from "../api/operations.ts";
import { decodeSegment } from "../api/paths.ts";
import type { Field } from "../api/schema.ts";
import { type Draft, fieldManager, patchTypeOf, patchTypes, pathnameOf, queryOf, withQuery } from "../request/draft.ts";
import {
  accountPrefix,
  type Identity,
  identities,
  identityOf,
  tokenPrefix,
  withIdentity,
} from "../request/identity.ts";
import { workbench } from "../state/app.ts";
import { inputValue } from "./view.ts";

type Change = (value: string) => void;

const textControl = (label: string, value: string, change: Change, { hint = "", title = "" } = {}) =>
  html`<label class="control" title=${title || nothing}><span>${label}</span>
    <input .value=${live(value)} placeholder=${hint} spellcheck="false" autocomplete="off" autocapitalize="off"
      @input=${(event: Event) => change(inputValue(event))}></label>`;

/** `options` maps each value to its text. A value that is none of them, typed in the path, is offered too. */
const choiceControl = (label: string, value: string, change: Change, options: Record<string, string>, title = "") =>
  html`<label class="control" title=${title || nothing}><span>${label}</span>
    <select aria-label=${label} @change=${(event: Event) => change(inputValue(event))}>
      ${Object.entries({ ...options, [value]: Object.hasOwn(options, value) ? options[value] : value }).map(
        ([option, text]) => html`<option value=${option} .selected=${live(option === value)}>${text}</option>`,
      )}
    </select></label>`;

export function pathControls({ path }: Draft, operation: Operation | undefined) {
  const pathname = pathnameOf(path);
  const segments = pathname.split("/");
  return operation?.pathParameters.map(({ name, schema }) => {
    const blank = `{${name}}`;
    const index = operation.template.split("/").indexOf(blank);
    const value = segments[index] === blank ? "" : decodeSegment(segments[index] ?? "");
    // An empty name must not turn a request for one object into one for the whole collection.
    const change = (text: string) =>
      workbench.edit({
        path: segments.with(index, encodeURIComponent(text) || blank).join("/") + path.slice(pathname.length),
      });
    return textControl(name, value, change, { title: schema.description });
  });
}

/** OpenAPI gives these as plain strings, and names their values only in prose. */
const knownValues: Record<string, string[]> = {
  dryRun: ["All"],
  fieldValidation: ["Ignore", "Warn", "Strict"],
  propagationPolicy: ["Background", "Foreground", "Orphan"],
  resourceVersionMatch: ["Exact", "NotOlderThan"],
};

export function queryControl({ path }: Draft, { name, schema }: Field) {
  const value = queryOf(path).get(name) ?? "";
  const change = (text: string) => workbench.edit({ path: withQuery(path, name, text) });
  const values = schema.type === "boolean" ? ["true", "false"] : knownValues[name];
  if (!values) {
    return textControl(name, value, change, {
      hint: name === "fieldManager" ? fieldManager : "not set",
      title: schema.description,
    });
  }
  return choiceControl(
    name,
    value,
    change,
    { "": "not set", ...Object.fromEntries(values.map((each) => [each, each])) },
    schema.description,
  );
}

export function acceptControl({ headers }: Draft, operation: Operation | undefined) {
  const metadata = acceptMetadata(operation?.action === "list" ? "PartialObjectMetadataList" : "PartialObjectMetadata");
  const options = { "": "JSON", "application/yaml": "YAML", [acceptTable]: "Table", [metadata]: "Metadata only" };
  return choiceControl(
    "Accept",
    headers.Accept ?? "",
    (Accept) => workbench.edit({ headers: { ...headers, Accept } }),
    options,
  );
}

export function patchControl(draft: Draft, operation: Operation | undefined) {
  const change = (type: string) => workbench.choosePatchType(type, operation);
  const refused = (type: string) => (operation && !operation.contentTypes.includes(type) ? " (not for this kind)" : "");
  return choiceControl("Patch type", patchTypeOf(draft), change, {
    [patchTypes.merge]: "Merge patch",
    [patchTypes.strategic]: `Strategic merge patch${refused(patchTypes.strategic)}`,
    [patchTypes.json]: "JSON patch",
    [patchTypes.apply]: "Server-side apply",
  });
}

export function identityControls({ headers }: Draft) {
  const identity = identityOf(headers);
  const choose = (name: string) =>
    workbench.edit({ headers: withIdentity(headers, identities[name as Identity].headers) });
  const header = (label: string, name: string, prefix = "", hint = "") =>
    textControl(
      label,
      (headers[name] ?? "").replace(prefix, ""),
      (text) => workbench.edit({ headers: { ...headers, [name]: prefix + text } }),
      { hint },
    );
  const details: Record<string, () => unknown> = {
    user: () => [header("User", "Impersonate-User"), header("Group", "Impersonate-Group", "", "optional")],
    account: () => header("Account", "Impersonate-User", accountPrefix, "namespace:name"),
    token: () => header("Token", "Authorization", tokenPrefix, "from a TokenRequest"),
  };
  const options = Object.fromEntries(Object.entries(identities).map(([name, { text }]) => [name, text]));
  return html`${choiceControl("Send as", identity, choose, options)}${details[identity]?.()}`;
}
