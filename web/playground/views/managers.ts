// Which manager owns each field of an object, read from `metadata.managedFields`.

import { html, nothing } from "lit";
import { childPath, isRecord } from "../../answers/diff.ts";
import type { ApiObject } from "../api/client.ts";
import { counted } from "../formats/text.ts";

const mostRows = 500;
const tones = ["accent", "green", "violet", "amber", "red"];

/** A step of a field set is `f:` and a name, `k:` and an item's keys, `v:` and its value, or `i:` and its index. */
function stepPath(parent: string, step: string): string {
  const text = step.slice(2);
  if (step.startsWith("f:")) return childPath(parent, text);
  if (!step.startsWith("k:")) return `${parent}[${text}]`;
  return `${parent}[${Object.entries(JSON.parse(text)).map((pair) => pair.join("="))}]`;
}

function ownedPaths(set: unknown, path: string): string[] {
  const steps = isRecord(set) ? Object.entries(set) : [];
  if (!steps.length) return path ? [path] : [];
  return steps.flatMap(([step, inner]) => (step === "." ? [path] : ownedPaths(inner, stepPath(path, step))));
}

export function managersTable({ metadata: { managedFields = [] } }: ApiObject) {
  if (!managedFields.length)
    return html`<p class="hint">No manager owns a field of this object. Patch or apply it to become one.</p>`;
  const owners = new Map<string, unknown[]>();
  for (const [index, { manager, operation, subresource, fieldsV1 }] of managedFields.entries()) {
    const badge = html`<span class="manager" style="--tone: var(--kp-${tones[index % tones.length]})"
      >${manager} <small>${operation}${subresource ? ` of ${subresource}` : ""}</small></span>`;
    for (const path of ownedPaths(fieldsV1, "")) owners.set(path, [...(owners.get(path) ?? []), badge]);
  }
  const paths = [...owners.keys()].sort();
  return html`<table class="table managers">
      <thead><tr><th>Field</th><th>Manager</th></tr></thead>
      <tbody>${paths.slice(0, mostRows).map((path) => html`<tr><td><code>${path}</code></td><td>${owners.get(path)}</td></tr>`)}</tbody>
    </table>
    ${paths.length > mostRows ? html`<p class="hint">And ${counted(paths.length - mostRows, "more field")}.</p>` : nothing}`;
}
