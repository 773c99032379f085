// The difference of two objects as marked lines of YAML. It follows the objects' structure, so a change always
// stands under its parents, and a large part that did not change costs one line.

import { diffArrays } from "diff";
import { diffObjects, isRecord } from "../../answers/diff.ts";
import { toYaml } from "./text.ts";

export interface Line {
  type: "same" | "added" | "removed";
  text: string;
}

/** A field, or a list item when it has no key. */
interface Pair {
  key?: string;
  before: unknown;
  after: unknown;
}

const longestUnchanged = 100;
const mostUnchangedInARow = 1;
const longestChanged = 50_000;

function written(type: Line["type"], key: string | undefined, value: unknown): Line[] {
  if (value === undefined) return [];
  const fits = JSON.stringify(value).length <= (type === "same" ? longestUnchanged : longestChanged);
  const shown = fits ? value : "…";
  const lines = toYaml(key === undefined ? [shown] : { [key]: shown }).split("\n");
  return lines.slice(0, -1).map((text) => ({ type, text }));
}

/** Pairs items by name, so that one put at the front does not show all the others as changed. */
function pairItems(before: unknown[], after: unknown[]): Pair[] {
  const identity = (item: unknown) => JSON.stringify(isRecord(item) ? (item.name ?? item.type ?? null) : item);
  const runs = diffArrays(before.map(identity), after.map(identity), { maxEditLength: 500 }) ?? [
    { added: false, removed: false, count: Math.max(before.length, after.length) },
  ];
  const [left, right] = [before.values(), after.values()];
  return runs.flatMap(({ added, removed, count }) =>
    Array.from({ length: count }, () => ({
      before: added ? undefined : left.next().value,
      after: removed ? undefined : right.next().value,
    })),
  );
}

function pairChildren(before: unknown, after: unknown): Pair[] | undefined {
  if (Array.isArray(before) && Array.isArray(after)) return pairItems(before, after);
  if (!isRecord(before) || !isRecord(after) || JSON.isRawJSON?.(after)) return undefined;
  const [left, right] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const keys = new Set([...right.keys(), ...left.keys()]);
  return [...keys].map((key) => ({ key, before: left.get(key), after: right.get(key) }));
}

function changedLines({ key, before, after }: Pair): Line[] {
  const children = pairChildren(before, after);
  if (!children) return [...written("removed", key, before), ...written("added", key, after)];
  const inner = siblingLines(children);
  const indented = inner.map((line) => ({ ...line, text: `  ${line.text}` }));
  if (key !== undefined) return [{ type: "same", text: `${toYaml(key).trimEnd()}:` }, ...indented];
  if (inner[0]?.type !== "same") return [{ type: "same", text: "-" }, ...indented];
  return indented.with(0, { type: "same", text: `- ${inner[0].text}` });
}

function siblingLines(pairs: Pair[]): Line[] {
  const parts: Line[][] = [];
  let unchanged: Pair[] = [];
  const flush = () => {
    const names = unchanged.filter(({ key }) => key === "name" || key === "type");
    const shown = unchanged.length - names.length > mostUnchangedInARow ? names : unchanged;
    parts.push(shown.flatMap(({ key, after }) => written("same", key, after)));
    const folded = unchanged.length - shown.length;
    if (folded) parts.push([{ type: "same", text: `# ${folded} unchanged` }]);
    unchanged = [];
  };
  for (const pair of pairs) {
    if (diffObjects(pair.before, pair.after).length === 0) {
      unchanged.push(pair);
    } else {
      flush();
      parts.push(changedLines(pair));
    }
  }
  flush();
  return parts.flat();
}

export function outlineDiff(before: unknown, after: unknown): Line[] {
  return siblingLines(pairChildren(before ?? {}, after ?? {}) ?? [{ before, after }]);
}
