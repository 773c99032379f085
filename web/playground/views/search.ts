// Searches kinds, their fields and their operations from the keyboard.

import { html, nothing } from "lit";
import { type Entry, search } from "../api/search.ts";
import { catalog, route, workbench } from "../state/app.ts";
import { kindLink } from "../state/route.ts";
import { openDialog } from "./dialog.ts";
import { icon } from "./icons.ts";
import { inputValue, View } from "./view.ts";

class Search extends View {
  query = "";
  active = 0;
  #results: Entry[] = [];

  protected override stores = () => [catalog];

  #find(): { results: Entry[]; complete: boolean } {
    const kinds = catalog.kinds.filter((kind) => kind.preferred);
    const documents = kinds.map((kind) => catalog.document(kind.prefix));
    const complete = kinds.length > 0 && documents.every(({ value, error }) => value || error);
    const loaded = documents.map(({ value }) => value);
    return { results: search(kinds, loaded, this.query, route.kind?.name), complete };
  }

  #go(entry: Entry | undefined): void {
    if (!entry) return;
    this.closest("dialog")?.close();
    workbench.show(false);
    location.hash = kindLink(entry.kind, ...entry.place);
  }

  #keydown(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const count = this.#results.length;
    if (!step && event.key !== "Enter") return;
    event.preventDefault();
    if (step) this.set({ active: (this.active + step + count) % count || 0 });
    else this.#go(this.#results[this.active]);
  }

  protected override updated(): void {
    if (!this.contains(document.activeElement)) this.querySelector("input")?.focus();
    this.querySelector('[aria-selected="true"]')?.scrollIntoView({ block: "nearest" });
  }

  protected override render() {
    const { results, complete } = this.#find();
    this.#results = results;
    let footer = "↑ ↓ to choose, Enter to open, Esc to close";
    if (!results.length) footer = "Nothing matches. Try a kind and a field, such as “pod image”.";
    if (!complete) footer = "Still loading fields…";
    return html`<label class="search-field">${icon("search")}
        <input role="combobox" aria-label="Search kinds and fields" placeholder="A kind or a field, such as “deployment replicas”"
          aria-expanded=${results.length > 0} aria-controls="results" aria-activedescendant=${results.length ? `result-${this.active}` : nothing}
          autocomplete="off" spellcheck="false" @keydown=${this.#keydown}
          @input=${(event: Event) => this.set({ query: inputValue(event), active: 0 })}>
      </label>
      <ul id="results" role="listbox" aria-label="Results" tabindex="0" ?hidden=${!results.length} @keydown=${this.#keydown}>
        ${results.map(
          (
            entry,
            index,
          ) => html`<li id="result-${index}" role="option" aria-selected=${index === this.active} @click=${() => this.#go(entry)}>
            <span><strong>${entry.kind.name}</strong> <code>${entry.label}</code></span> <small>${entry.detail}</small>
          </li>`,
        )}
      </ul>
      <p class="hint" role="status">${footer}</p>`;
  }
}

customElements.define("kp-search", Search);

export const openSearch = () => openDialog("Search", html`<kp-search></kp-search>`, "search");
