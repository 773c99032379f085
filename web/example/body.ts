// Turns the body of an answer into what is shown: the author's fields of each object, as YAML.
import { parseAllDocuments, stringify } from "yaml";
import { isRecord } from "../answers/diff.ts";
import type { Block } from "./block.ts";

export function isExpected({ expect }: Block, code: number): boolean {
  return expect ? code === expect : code < 300;
}

/** Reads YAML as Kubernetes does: by the rules of 1.1, but with times left as text. */
export function parseYAML(text: string): unknown[] {
  const documents = parseAllDocuments(text, {
    version: "1.1",
    uniqueKeys: false,
    customTags: (tags) => tags.filter((tag) => typeof tag === "string" || !tag.tag.endsWith(":timestamp")),
  });
  return [...documents].map((document) => document.toJS()).filter((value) => value !== null);
}

/** Reads JSON without rounding a 64-bit integer, where the browser gives a number's source. */
export function parseExactly(text: string): unknown {
  return JSON.parse(text, (_, value, context?: { source?: string }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "")
      ? BigInt(context?.source ?? 0)
      : value,
  );
}

/** A copy with its keys in order, and unless `keep` without managed fields, which are longer than most objects. */
export function ordered(value: unknown, keep = false, parent = ""): unknown {
  if (Array.isArray(value)) return value.map((item) => ordered(item, keep));
  if (!isRecord(value)) return value;
  const keys = Object.keys(value).filter((key) => keep || parent !== "metadata" || key !== "managedFields");
  return Object.fromEntries(keys.sort().map((key) => [key, ordered(value[key], keep, key)]));
}

/**
 * The parts of a value that the paths name, or undefined if it has none. A path passes through lists, and a key
 * may hold dots, as in `items.metadata.labels.app.kubernetes.io/name`.
 */
function pick(value: unknown, paths: string[]): unknown {
  if (Array.isArray(value)) {
    const items = value.map((item) => pick(item, paths));
    return items.length && items.every((item) => item === undefined) ? undefined : items.map((item) => item ?? {});
  }
  if (!isRecord(value)) return undefined;
  const entries = Object.entries(value).flatMap(([key, child]) => {
    if (paths.includes(key)) return [[key, child]];
    const deeper = paths.filter((path) => path.startsWith(`${key}.`)).map((path) => path.slice(key.length + 1));
    const picked = deeper.length ? pick(child, deeper) : undefined;
    return picked === undefined ? [] : [[key, picked]];
  });
  return entries.length ? Object.fromEntries(entries) : undefined;
}

/** What an author's `show` leaves of one document. */
export function shown(value: unknown, show: string[]): unknown {
  const paths = show.map((path) => path.replace(/^\.|\[\*?\]/g, ""));
  const keep = paths.some((path) => path.includes("managedFields"));
  return ordered(paths.length && isRecord(value) ? (pick(value, paths) ?? {}) : value, keep);
}

export function toYAML(value: unknown): string {
  return stringify(value, { version: "1.1", indentSeq: false, lineWidth: 0, aliasDuplicateObjects: false });
}
