// The cluster at an earlier revision: its objects, one kind at a time, and what a rewind would do.

import { html, nothing } from "lit";
import { keyed } from "lit/directives/keyed.js";
import { type Metadata, messageOf, readJson } from "../api/client.ts";
import { resourceOf } from "../api/discovery.ts";
import { counted, withoutManagedFields } from "../formats/text.ts";
import { catalog, session } from "../state/app.ts";
import { openDialog } from "../views/dialog.ts";
import { codeBlock, loading, notice, textOf } from "../views/parts.ts";
import { objectsTable } from "../views/table.ts";
import { eventBadge } from "../views/timeline.ts";
import { inputValue, View } from "../views/view.ts";
import type { Chronicle } from "./chronicle.ts";
import { mostRows, Past, type Plan, type Subject, type Then } from "./past.ts";

const pathOf = ({ namespace, name }: Pick<Subject, "namespace" | "name">) =>
  [namespace, name].filter(Boolean).join("/");

/** Gives words such as "adds 1 object and deletes 2", with the three verbs that it is given. */
export function inWords({ counts }: Plan, verbs: string[]): string {
  const parts = [counts.ADDED, counts.MODIFIED, counts.DELETED]
    .map((count, index) => ({ count, verb: verbs[index] }))
    .filter(({ count }) => count)
    .map(({ count, verb }, index) => `${verb} ${index ? count.toLocaleString("en") : counted(count, "object")}`);
  return new Intl.ListFormat("en-GB").format(parts);
}

export const skippedNotice = ({ skipped }: Plan) =>
  skipped.length
    ? notice(
        "warning",
        `The values of a deleted Secret are not stored, so a rewind does not bring back ${skipped.slice(0, 10).map(pathOf).join(", ")}${skipped.length > 10 ? " or the others" : ""}.`,
      )
    : nothing;

class AsItWas extends View {
  static override properties = { revision: {}, latest: {} };
  declare chronicle: Chronicle;
  declare revision: number;
  declare latest: number;
  resource = "";
  #past = new Past(session.fetch);

  protected override stores = () => [this.#past];

  /** A definition that has gone is no longer in the catalog, but the changes of its objects name their kind. */
  #kindOf(resource: string): { name: string; prefix: string; plural: string } | undefined {
    const known = catalog.kinds.find((kind) => resourceOf(kind) === resource);
    const change = known ? undefined : this.chronicle.changes.findLast((change) => change.resource === resource);
    return (
      known ??
      (change && { name: change.kind, prefix: `/apis/${change.apiVersion}`, plural: resource.replace(/\..*/, "") })
    );
  }

  protected override willUpdate(changed: Map<string, unknown>): void {
    // At first it shows the kind that a request changed last.
    this.resource ||= this.chronicle.changes.findLast(({ cause }) => !cause.controller)?.resource ?? "pods";
    if (changed.size) this.#ask();
  }

  #ask(): void {
    const kind = this.#kindOf(this.resource);
    this.#past.show(this.revision, this.resource, kind && `${kind.prefix}/${kind.plural}`);
  }

  async #open({ revision, resource }: Then, metadata: Metadata): Promise<void> {
    const kind = this.#kindOf(resource);
    const scope = metadata.namespace ? `/namespaces/${metadata.namespace}` : "";
    const path = `/_kubepen/history/${revision}${kind?.prefix}${scope}/${kind?.plural}/${encodeURIComponent(metadata.name)}`;
    const title = `${kind?.name} ${pathOf(metadata)} at revision ${revision}`;
    const content = await readJson(session.fetch(path)).then(
      (object) => codeBlock(title, textOf(withoutManagedFields(object), "YAML")),
      (error) => notice("error", messageOf(error)),
    );
    const heading = html`<div class="row"><h2 class="grow">${title}</h2><button class="button small" value="">Close</button></div>`;
    await openDialog(title, html`<div class="sheet">${heading}${content}</div>`, "past-object");
  }

  #objects(then: Then) {
    const { table, objects, resource } = then;
    const count = objects[resource] ?? 0;
    if (!table?.rows) return html`<p class="hint">There were none then.</p>`;
    const open = (metadata: Metadata) =>
      html`<button class="link" @click=${() => this.#open(then, metadata)}>${metadata.name}</button>`;
    return html`${objectsTable("Objects as they were", table.columnDefinitions ?? [], table.rows, open)}
      ${count > mostRows ? html`<p class="hint">The first ${mostRows} of ${count.toLocaleString("en")}.</p>` : nothing}`;
  }

  #plan({ rewind }: Then) {
    const { counts, changes } = rewind;
    const more = counts.ADDED + counts.MODIFIED + counts.DELETED - changes.length;
    if (!changes.length) return html`<p class="hint">A rewind to here would change nothing.</p>`;
    return html`<details>
      <summary class="hint">A rewind to here ${inWords(rewind, ["adds", "changes", "deletes"])}.</summary>
      <ul class="plan">${changes.map((change) => html`<li>${eventBadge(change.type)} ${change.kind} <strong>${pathOf(change)}</strong></li>`)}</ul>
      ${more ? html`<p class="hint">And ${more.toLocaleString("en")} more.</p>` : nothing}
    </details>`;
  }

  protected override render() {
    const { shown, error } = this.#past;
    if (!shown)
      return error ? notice("error", `This revision cannot be shown: ${error}`) : loading("Reading the history…");
    const options = Object.entries({ [this.resource]: 0, ...shown.objects })
      .map(([resource, count]) => ({
        resource,
        text: `${this.#kindOf(resource)?.name ?? resource} (${count.toLocaleString("en")})`,
      }))
      .sort((a, b) => a.text.localeCompare(b.text));
    const choose = (event: Event) => {
      this.resource = inputValue(event);
      this.#ask();
    };
    return html`<div class="row toolbar">
        <h2 class="grow">As it was at revision ${shown.revision}</h2>
        <select aria-label="Kind" @change=${choose}>
          ${options.map(({ resource, text }) => keyed(resource, html`<option value=${resource} .selected=${resource === this.resource}>${text}</option>`))}
        </select>
      </div>
      ${this.#objects(shown)}${this.#plan(shown)}${skippedNotice(shown.rewind)}`;
  }
}

customElements.define("kp-as-it-was", AsItWas);
