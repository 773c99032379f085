// A live table of a kind's objects, one page at a time.

import { html, nothing } from "lit";
import type { Metadata } from "../api/client.ts";
import type { Kind } from "../api/discovery.ts";
import { counted } from "../formats/text.ts";
import { catalog, session } from "../state/app.ts";
import { objectLink } from "../state/route.ts";
import { LiveTable, type Row } from "../state/table.ts";
import { empty, loading, notice } from "./parts.ts";
import { cellText, objectsTable } from "./table.ts";
import { tryButton } from "./try.ts";
import { inputValue, View } from "./view.ts";

const pageSize = 50;

class Objects extends View {
  static override properties = { kind: {} };
  declare kind: Kind;
  filter = "";
  namespace = "";
  page = 0;
  wide = false;
  #table: LiveTable | undefined;

  protected override stores = () => [catalog, this.#table];

  protected override willUpdate(): void {
    this.#table ??= new LiveTable(session.fetch, this.signal, this.kind, { ages: true });
  }

  #matches({ cells, object: { metadata } }: Row): boolean {
    if (this.namespace && metadata.namespace !== this.namespace) return false;
    if (!this.filter) return true;
    const labels = Object.entries(metadata.labels ?? {}).map((pair) => pair.join("="));
    return [metadata.name, ...cells.map(cellText), ...labels]
      .join(" ")
      .toLowerCase()
      .includes(this.filter.toLowerCase());
  }

  #rows({ columns }: LiveTable, rows: Row[]) {
    const link = (metadata: Metadata) => html`<a href=${objectLink(this.kind, metadata)}>${metadata.name}</a>`;
    return objectsTable("Objects", columns, rows, link, this.wide);
  }

  protected override render() {
    const table = this.#table;
    const { kind } = this;
    const failure = table?.error ? notice("error", `The list is not current: ${table.error} Trying again…`) : undefined;
    if (!table?.loaded) return failure ?? loading("Waiting for the cluster…");
    const create = tryButton(kind, "post", `Create a ${kind.name}`);
    if (!table.rows.length) {
      const next = kind.verbs.includes("create")
        ? "Create one from a sample, or drop a manifest on this page. It appears here at once."
        : "The server works these out from other objects.";
      return html`${failure}${empty(`No ${kind.plural} yet`, next, create)}`;
    }
    const rows = table.rows.filter((row) => this.#matches(row));
    const last = Math.max(0, Math.ceil(rows.length / pageSize) - 1);
    const page = Math.min(this.page, last);
    const namespaces = new Set(["", ...table.rows.map((row) => row.object.metadata.namespace ?? ""), this.namespace]);
    return html`${failure}
      <div class="row toolbar">
        <input type="search" aria-label="Filter objects" placeholder="Name, column or label"
          @input=${(event: Event) => this.set({ filter: inputValue(event), page: 0 })}>
        ${
          kind.namespaced
            ? html`<select aria-label="Namespace" @change=${(event: Event) => this.set({ namespace: inputValue(event), page: 0 })}>
                ${[...namespaces].map((name) => html`<option value=${name} .selected=${name === this.namespace}>${name || "All namespaces"}</option>`)}
              </select>`
            : nothing
        }
        ${tryButton(kind, "post", "Create")}
      </div>
      ${rows.length ? this.#rows(table, rows.slice(page * pageSize, (page + 1) * pageSize)) : empty("Nothing matches", "Clear the filter, or choose another namespace.")}
      <div class="row toolbar">
        <span class="hint grow">${counted(rows.length, "object")}${last ? `, page ${page + 1} of ${last + 1}` : ""}</span>
        ${
          table.columns.some(({ priority }) => priority)
            ? html`<label class="check"><input type="checkbox" @change=${() => this.set({ wide: !this.wide })}>All columns</label>`
            : nothing
        }
        ${
          last
            ? html`<button class="button small" data-repeats ?disabled=${page === 0} @click=${() => this.set({ page: page - 1 })}>Previous</button>
              <button class="button small" data-repeats ?disabled=${page === last} @click=${() => this.set({ page: page + 1 })}>Next</button>`
            : nothing
        }
      </div>`;
  }
}

customElements.define("kp-objects", Objects);
