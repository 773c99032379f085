// Searches kinds and their fields from the keyboard.

import { html, nothing } from "lit";
import type { Kind } from "../api/discovery.ts";
import { Field, type OpenApi } from "../api/schema.ts";
import { catalog, route, workbench } from "../state/app.ts";
import { kindLink } from "../state/route.ts";
import { openDialog } from "./dialog.ts";
import { icon } from "./icons.ts";
import { inputValue, View } from "./view.ts";

/** A kind, or with a path one of its fields. */
interface Entry {
  kind: Kind;
  path: string[];
  detail: string;
  /** In lower case: what it is called, and all that a query may match. */
  names: string[];
  text: string;
}

const mostResults = 40;
const indexes = new WeakMap<OpenApi, Map<string, Entry[]>>();

function fieldEntries(document: OpenApi, kind: Kind): Entry[] {
  const index = indexes.get(document) ?? new Map<string, Entry[]>();
  indexes.set(document, index);
  const known = index.get(kind.name);
  if (known) return known;
  const entries: Entry[] = [];
  const walk = (parent: Field, above: string[], components: (string | undefined)[]) => {
    for (const field of parent.children) {
      const path = [...above, field.name];
      const text = `${kind.name}.${path.join(".")}`.toLowerCase();
      entries.push({ kind, path, detail: field.type, names: [field.name.toLowerCase()], text });
      const { component } = field.innermost;
      if (!component || !components.includes(component)) walk(field, path, [...components, component]);
    }
  };
  const root = Field.ofKind(document, kind.group, kind.version, kind.name);
  if (root) walk(root, [], []);
  index.set(kind.name, entries);
  return entries;
}

function kindEntry(kind: Kind): Entry {
  const names = [kind.name.toLowerCase(), kind.plural, ...kind.shortNames];
  return { kind, path: [], detail: kind.apiVersion, names, text: `${names.join(" ")} ${kind.apiVersion}` };
}

/** Lower is better: the last word names the entry, the others its kind; then kinds, the open kind, and shallow fields. */
function rank({ kind, path, names }: Entry, words: string[], openKind: string | undefined): number {
  const last = words.at(-1) ?? "";
  const fits = [
    (name: string) => name === last,
    (name: string) => name.startsWith(last),
    (name: string) => name.includes(last),
  ];
  const fit = fits.findIndex((test) => names.some(test));
  const kindNamed = words.length > 1 && words.includes(kind.name.toLowerCase());
  const field = path.length ? 110 + path.length + (kind.name === openKind ? 0 : 20) : 0;
  return (fit < 0 ? 5 : fit) * 50 + field - (kindNamed ? 60 : 0);
}

class Search extends View {
  query = "";
  active = 0;
  #results: Entry[] = [];

  protected override stores = () => [catalog];

  #find(): { results: Entry[]; complete: boolean } {
    const kinds = catalog.kinds.filter((kind) => kind.preferred);
    const documents = kinds.map((kind) => catalog.document(kind.prefix));
    const complete = kinds.length > 0 && documents.every(({ value, error }) => value || error);
    const words = this.query.toLowerCase().match(/[^\s.]+/g) ?? [];
    const fields = words.length
      ? kinds.flatMap((kind, index) => (documents[index]?.value ? fieldEntries(documents[index].value, kind) : []))
      : [];
    const openKind = route.kind?.name;
    const results = [...kinds.map(kindEntry), ...fields]
      .filter(({ text }) => words.every((word) => text.includes(word)))
      .map((entry) => ({ entry, order: rank(entry, words, openKind) }))
      .sort((a, b) => a.order - b.order)
      .slice(0, mostResults)
      .map(({ entry }) => entry);
    return { results, complete };
  }

  #go(entry: Entry | undefined): void {
    if (!entry) return;
    this.closest("dialog")?.close();
    workbench.show(false);
    location.hash = entry.path.length ? kindLink(entry.kind, "fields", ...entry.path) : kindLink(entry.kind);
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
            <span><strong>${entry.kind.name}</strong> <code>${entry.path.join(".")}</code></span> <small>${entry.detail}</small>
          </li>`,
        )}
      </ul>
      <p class="hint" role="status">${footer}</p>`;
  }
}

customElements.define("kp-search", Search);

export const openSearch = () => openDialog("Search", html`<kp-search></kp-search>`, "search");
