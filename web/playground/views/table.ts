// Objects as rows in the server's columns.

import { html, nothing } from "lit";
import type { Metadata } from "../api/client.ts";
import type { Column, Row } from "../state/table.ts";

export const cellText = (cell: unknown) =>
  cell === null ? "" : typeof cell === "object" ? JSON.stringify(cell) : String(cell);

/** `opener` gives a row's name as a link or a button. */
export function objectsTable(
  label: string,
  columns: Column[],
  rows: Row[],
  opener: (metadata: Metadata) => unknown,
  wide = false,
) {
  // Most tables start with the name. The name is the link, so it is always shown, and once.
  const shown = [...columns.entries()].filter(([, { name, priority }]) => name !== "Name" && (wide || !priority));
  const namespaced = rows.some(({ object }) => object.metadata.namespace);
  return html`<div class="scroller" tabindex="0" role="group" aria-label=${label}><table class="table">
    <thead><tr>
      <th>Name</th>${namespaced ? html`<th>Namespace</th>` : nothing}
      ${shown.map(([, { name, description }]) => html`<th title=${description ?? nothing}>${name}</th>`)}
    </tr></thead>
    <tbody>${rows.map(
      ({ cells, object: { metadata } }) => html`<tr>
        <td>${opener(metadata)}</td>
        ${namespaced ? html`<td>${metadata.namespace}</td>` : nothing}
        ${shown.map(([index]) => html`<td>${cellText(cells[index] ?? null)}</td>`)}
      </tr>`,
    )}</tbody>
  </table></div>`;
}
