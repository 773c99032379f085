// Values that fit a field's schema and differ from the one that it has. They are guesses, which a dry run settles.

import { isRecord } from "../../answers/diff.ts";
import type { Field } from "./schema.ts";

const deepest = 5;

/** The first of `stem`, `stem-2`, `stem-3` … that is not taken. */
export function freeName(stem: string, taken: unknown[]): string {
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
  return name;
}

function plainValues({ schema, type }: Field, current: unknown): unknown[] {
  if (schema.enum) return schema.enum;
  if (schema.type === "boolean") return [true, false];
  if (type === "Quantity") return ["1", "2"];
  if (schema.type !== "string") {
    return typeof current === "number" ? [current + 1, current - 1] : [Math.max(1, Number(schema.minimum ?? 1)), 0];
  }
  const now = new Date().toISOString().replace(/\.\d+/, type === "MicroTime" ? ".000000" : "");
  return schema.format === "date-time" ? [now] : [freeName("checked", [current])];
}

/** A value for each required field that an object lacks. */
function required(field: Field, current: Record<string, unknown>, depth: number): Record<string, unknown> {
  const lacking = field.children.filter((child) => child.required && !Object.hasOwn(current, child.name));
  return Object.fromEntries(lacking.map((child) => [child.name, variants(child, undefined, depth + 1).next().value]));
}

/** A condition of one's own is what an outside controller reports, and is the least likely to disturb another. */
function withCondition(item: Field, current: unknown[]): unknown[] {
  const types = current.map((each) => isRecord(each) && each.type);
  const condition = { type: freeName("example.com/Checked", types), status: "True", reason: "ByHand" };
  const known = Object.fromEntries(Object.entries(condition).filter(([name]) => item.childNames.includes(name)));
  return [...current, { ...required(item, known, 0), ...known }];
}

/** An object's variants are merge patches, the simplest first. A list's are the whole list, with one more item. */
export function* variants(field: Field, current: unknown, depth = 0): Generator<unknown, undefined> {
  const { element, schema } = field;
  if (depth > deepest) return;
  if (schema.type === "array" && element) {
    const items = Array.isArray(current) ? current : [];
    if (field.name === "conditions") yield withCondition(element, items);
    for (const item of variants(element, undefined, depth + 1)) yield [...items, item];
  } else if (schema.type === "object" || schema["x-kubernetes-preserve-unknown-fields"]) {
    const fields = isRecord(current) ? current : {};
    if (element || !field.childNames.length) {
      const key = freeName("example.com/checked", Object.keys(fields));
      for (const value of element ? variants(element, undefined, depth + 1) : [true]) yield { [key]: value };
      return;
    }
    const order = ({ name, schema }: Field) =>
      name === "conditions" ? 0 : /array|object/.test(`${schema.type}`) ? 2 : 1;
    const base = required(field, fields, depth);
    for (const child of field.children.toSorted((a, b) => order(a) - order(b))) {
      for (const value of variants(child, fields[child.name], depth + 1)) yield { ...base, [child.name]: value };
    }
  } else {
    yield* plainValues(field, current).filter((value) => value !== current);
  }
}
