// Values that fit a field's schema and differ from the one that it has. They are guesses, which a dry run settles.

import { isRecord } from "../../answers/diff.ts";
import type { Field } from "./schema.ts";

const deepest = 5;
/** So that a field which cannot be changed does not crowd out its siblings. */
const mostPerField = 4;

/** The first of `stem`, `stem-2`, `stem-3` … that is not taken. */
export function freeName(stem: string, taken: unknown[]): string {
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
  return name;
}

function plainValues({ schema, type }: Field, current: unknown, word: string): unknown[] {
  if (schema.enum) return schema.enum;
  if (schema.type === "boolean") return [true, false];
  if (type === "Quantity") return ["1", "2"];
  if (schema.type !== "string") {
    return typeof current === "number" ? [current + 1, current - 1] : [Math.max(1, Number(schema.minimum ?? 1)), 0];
  }
  const now = new Date().toISOString().replace(/\.\d+/, type === "MicroTime" ? ".000000" : "");
  return schema.format === "date-time" ? [now] : [freeName(word, [current])];
}

/** A value for each required field that an object lacks. */
function required(field: Field, current: Record<string, unknown>, depth = 0, word = "checked") {
  const lacking = field.children.filter((child) => child.required && !Object.hasOwn(current, child.name));
  return Object.fromEntries(
    lacking.map((child) => [child.name, variants(child, undefined, depth + 1, word).next().value]),
  );
}

/** A condition of one's own is the least likely to disturb another. A request to a signer takes only a verdict. */
const conditionTypes = ["example.com/Checked", "Denied"];

function withCondition(item: Field, current: unknown[], type: string): unknown[] {
  const types = current.map((each) => isRecord(each) && each.type);
  const condition = { type: freeName(type, types), status: "True", reason: "ByHand" };
  const known = Object.fromEntries(Object.entries(condition).filter(([name]) => item.childNames.includes(name)));
  return [...current, { ...required(item, known), ...known }];
}

/**
 * An object's variants are merge patches, the simplest first. A list's are the whole list, with one more item.
 * `word` is what a string is made from, and tells a new item from those that are there.
 */
export function* variants(field: Field, current: unknown, depth = 0, word = "checked"): Generator<unknown, undefined> {
  const { element, schema } = field;
  if (depth > deepest) return;
  if (schema.type === "array" && element) {
    const items = Array.isArray(current) ? current : [];
    if (field.name === "conditions") yield* conditionTypes.map((type) => withCondition(element, items, type));
    const own = items.length ? `${word}-${items.length + 1}` : word;
    for (const item of variants(element, undefined, depth + 1, own)) yield [...items, item];
  } else if (schema.type === "object" || schema["x-kubernetes-preserve-unknown-fields"]) {
    const fields = isRecord(current) ? current : {};
    if (element || !field.childNames.length) {
      const key = freeName("example.com/checked", Object.keys(fields));
      for (const value of element ? variants(element, undefined, depth + 1) : [true]) yield { [key]: value };
      return;
    }
    const order = ({ name, schema }: Field) =>
      name === "conditions" ? 0 : /array|object/.test(`${schema.type}`) ? 2 : 1;
    const base = required(field, fields, depth, word);
    for (const child of field.children.toSorted((a, b) => order(a) - order(b))) {
      let count = 0;
      for (const value of variants(child, fields[child.name], depth + 1, word)) {
        yield { ...base, [child.name]: value };
        if (++count === mostPerField) break;
      }
    }
  } else {
    yield* plainValues(field, current, word).filter((value) => value !== current);
  }
}
