// Maps between places in YAML or JSON text and the paths of fields. The parser goes on past errors, so this works
// on text that is still being typed.

import { isMap, isNode, isScalar, isSeq, parseDocument } from "yaml";
import { pointerSteps } from "../formats/text.ts";

export type Path = (string | number)[];

interface Entry {
  step: string | number;
  /** The key, or the start of a list item. */
  from: number;
  to: number;
  value: unknown;
}

export const parseTree = (text: string): unknown =>
  parseDocument(text, { uniqueKeys: false, prettyErrors: false }).contents;

function entriesOf(node: unknown): Entry[] {
  if (isSeq(node)) {
    return node.items.flatMap((value, step) =>
      isNode(value) && value.range ? { step, from: value.range[0], to: value.range[0], value } : [],
    );
  }
  if (!isMap(node)) return [];
  return node.items.flatMap(({ key, value }) =>
    isScalar(key) && key.range
      ? { step: key.source ?? String(key.value), from: key.range[0], to: key.range[1], value }
      : [],
  );
}

export interface Place {
  path: Path;
  from: number;
  to: number;
  /** The keys of the object that the field is in. */
  siblings: Path;
}

/** The field whose key covers an offset. */
export function keyAt(node: unknown, offset: number, above: Path = []): Place | undefined {
  const entries = entriesOf(node);
  const entry = entries.findLast(({ from }) => from <= offset);
  if (!entry) return undefined;
  const { step, from, to, value } = entry;
  const path = [...above, step];
  if (typeof step === "string" && offset <= to) return { path, from, to, siblings: entries.map((each) => each.step) };
  return keyAt(value, offset, path);
}

/** Every field and list item, in the order of the text. */
export function* everyPlace(node: unknown, above: Path = []): Generator<{ path: Path; from: number }> {
  for (const { step, from, value } of entriesOf(node)) {
    const path = [...above, step];
    yield { path, from };
    yield* everyPlace(value, path);
  }
}

/** Whether a list item is the one that an apply names by its keys, as in `port=80,protocol="TCP"`, or as `="a"`. */
function hasKeys(item: unknown, keys: string): boolean {
  const pairs = [...keys.matchAll(/(\w*)=("(?:[^"\\]|\\.)*"|[^,]*)/g)].map(([, key, text]) => {
    const node = key && isMap(item) ? item.get(key, true) : item;
    // A key that the body leaves out has its default.
    return isScalar(node) ? JSON.stringify(node.value) === text : undefined;
  });
  return pairs.includes(true) && !pairs.includes(false);
}

/** What is left of a field's name after a step, or undefined if it does not start with that step. */
function after(field: string, step: string | number, item?: unknown): string | undefined {
  const keyed = /^\[(\w*=(?:"(?:[^"\\]|\\.)*"|[^\]"])*)\]/.exec(field);
  if (keyed && typeof step === "number")
    return hasKeys(item, keyed[1] ?? "") ? field.slice(keyed[0].length) : undefined;
  // The server writes a key of a map now as `[key]` and now as `.key`, and a key may hold dots itself.
  const written = [`[${step}]`, `.${step}`].find(
    (form) => field.startsWith(form) && /^([.[]|$)/.test(field.slice(form.length)),
  );
  return written === undefined ? undefined : field.slice(written.length);
}

function descend(node: unknown, field: string): number | undefined {
  const [best] = entriesOf(node)
    .flatMap((entry) => {
      const rest = after(field, entry.step, entry.value);
      return rest === undefined ? [] : { entry, rest };
    })
    .sort((a, b) => a.rest.length - b.rest.length);
  return best && (descend(best.entry.value, best.rest) ?? best.entry.from);
}

/** In a JSON patch, the last operation on the field or on something above it. */
function operationOn(node: unknown, field: string): number | undefined {
  return entriesOf(node).findLast(({ value }) => {
    const steps = isMap(value) && value.get("op") !== "test" ? pointerSteps(value.get("path")) : undefined;
    return (
      steps
        ?.filter((step) => step !== "-")
        .reduce<string | undefined>((rest, step) => rest && after(rest, step), field) !== undefined
    );
  })?.from;
}

/** Where a field that the server names stands in the text, or else the nearest field above it that is there. */
export function offsetOf(tree: unknown, field: string): number {
  if (field.startsWith("[")) return descend(tree, field) ?? 0;
  return (isSeq(tree) ? operationOn(tree, `.${field}`) : descend(tree, `.${field}`)) ?? 0;
}
