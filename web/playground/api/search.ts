// Finds kinds, fields and operations by the words of a query.

import type { Kind } from "./discovery.ts";
import { operationsOf, titleOf } from "./operations.ts";
import { Field, type OpenApi } from "./schema.ts";

export interface Entry {
  kind: Kind;
  /** Its place in the kind's reference, which for the kind itself is empty. */
  place: string[];
  label: string;
  detail: string;
  /** In lower case: what it is called, and all that a query may match. */
  names: string[];
  text: string;
  /** For an operation, the word that a query must hold. */
  verb?: string;
}

const mostResults = 40;
const indexes = new WeakMap<OpenApi, Map<string, Entry[]>>();

const namesOf = (kind: Kind) => [kind.name.toLowerCase(), kind.plural, ...kind.shortNames];

function fieldEntries(kind: Kind, parent: Field, above: string[], components: (string | undefined)[]): Entry[] {
  return parent.children.flatMap((field) => {
    const path = [...above, field.name];
    const label = path.join(".");
    const text = `${namesOf(kind).join(" ")} ${label.toLowerCase()}`;
    const entry = {
      kind,
      place: ["fields", ...path],
      label,
      detail: field.type,
      names: [field.name.toLowerCase()],
      text,
    };
    const { component } = field.innermost;
    const recurs = component && components.includes(component);
    return [entry, ...(recurs ? [] : fieldEntries(kind, field, path, [...components, component]))];
  });
}

function operationEntries(kind: Kind, document: OpenApi): Entry[] {
  return operationsOf(document, kind).map((operation) => {
    const label = titleOf(operation, kind);
    const names = [...label.toLowerCase().split(" "), ...namesOf(kind)];
    const place = ["operations", operation.id];
    return { kind, place, label, detail: operation.method, names, text: names.join(" "), verb: names[0] };
  });
}

function entriesOf(kind: Kind, document: OpenApi): Entry[] {
  const index = indexes.get(document) ?? new Map<string, Entry[]>();
  indexes.set(document, index);
  const root = index.has(kind.name) ? undefined : Field.ofKind(document, kind.group, kind.version, kind.name);
  if (root) index.set(kind.name, [...operationEntries(kind, document), ...fieldEntries(kind, root, [], [])]);
  return index.get(kind.name) ?? [];
}

function kindEntry(kind: Kind): Entry {
  const names = namesOf(kind);
  return { kind, place: [], label: "", detail: kind.apiVersion, names, text: `${names.join(" ")} ${kind.apiVersion}` };
}

/** Lower is better: the last word names the entry, the others its kind; then kinds, the open kind, and shallow fields. */
function rank({ kind, place, names }: Entry, words: string[], openKind: string | undefined): number {
  const last = words.at(-1) ?? "";
  const fits = [
    (name: string) => name === last,
    (name: string) => name.startsWith(last),
    (name: string) => name.includes(last),
  ];
  const fit = fits.findIndex((test) => names.some(test));
  const kindNamed = words.length > 1 && namesOf(kind).some((name) => words.includes(name));
  const inner = place.length ? 110 + place.length + (kind.name === openKind ? 0 : 20) : 0;
  return (fit < 0 ? 5 : fit) * 50 + inner - (kindNamed ? 60 : 0);
}

/** A field may be written as an error, a JSONPath or a JSON patch names it. Which item of a list does not matter. */
const wordsOf = (query: string) =>
  query
    .toLowerCase()
    .replace(/\[[^\]]*\]?/g, ".")
    .split(/[\s./{}'":,]+/)
    .filter((word) => !/^(\d*|[$*-])$/.test(word));

/** `documents` has each kind's, or undefined while that loads. */
export function search(kinds: Kind[], documents: (OpenApi | undefined)[], query: string, openKind?: string): Entry[] {
  const words = wordsOf(query);
  const inner = words.length
    ? kinds.flatMap((kind, index) => (documents[index] ? entriesOf(kind, documents[index]) : []))
    : [];
  const best = (entries: Entry[], words: string[]) =>
    entries
      .filter(({ text, verb }) => words.every((word) => text.includes(word)) && (!verb || words.includes(verb)))
      .map((entry) => ({ entry, order: rank(entry, words, openKind) }))
      .sort((a, b) => a.order - b.order)
      .slice(0, mostResults)
      .map(({ entry }) => entry);
  const found = best([...kinds.map(kindEntry), ...inner], words);
  if (found.length) return found;
  // The last word may be a key of a map, as in `resources.limits.cpu`.
  const maps = inner.filter(({ detail, names }) => detail.startsWith("map[") && names[0] === words.at(-2));
  return best(maps, words.slice(0, -1));
}
