// The values in a body that cannot be decoded as their fields' types. The server refuses such a body without saying
// where the value stands: it names no index of a list, and for a quantity no field at all.

import { childPath, isRecord } from "../../answers/diff.ts";
import type { Field } from "./schema.ts";

export interface Misfit {
  field: string;
  message: string;
}

type Form = [wanted: string, fits: (value: unknown) => boolean];

const isInteger = (value: unknown) => Number.isInteger(value) || Boolean(JSON.isRawJSON?.(value));
const isNumber = (value: unknown) => typeof value === "number" || isInteger(value);
const isText =
  (pattern = /^/) =>
  (value: unknown) =>
    typeof value === "string" && pattern.test(value);
const isQuantity = isText(/^\s*[+-]?(\d+\.?\d*|\.\d+)([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d+)?\s*$/);

/** By a schema's format, its type, or else its name. */
const forms = new Map<string | undefined, Form>([
  ["Quantity", ["a quantity, such as 500m or 2Gi", (value) => isNumber(value) || isQuantity(value)]],
  ["IntOrString", ["an integer or a string", (value) => isInteger(value) || typeof value === "string"]],
  ["date-time", ["a time, such as 2030-01-02T03:04:05Z", isText(/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/)]],
  [
    "byte",
    [
      "base64",
      (value) => isText(/^[a-z\d+/\r\n]*={0,2}\s*$/i)(value) && `${value}`.replace(/\s/g, "").length % 4 === 0,
    ],
  ],
  ["int32", ["an integer of 32 bits", (value) => typeof value === "number" && (value | 0) === value]],
  ["integer", ["an integer", isInteger]],
  ["number", ["a number", isNumber]],
  ["boolean", ["true or false", (value) => typeof value === "boolean"]],
  ["string", ["a string, in quotes if it looks like anything else", isText()]],
  ["array", ["a list", Array.isArray]],
  ["object", ["an object", isRecord]],
]);

export function misfitsIn(field: Field | undefined, value: unknown, path = ""): Misfit[] {
  if (!field || value === null || value === undefined) return [];
  const { format, type } = field.schema;
  const [wanted, fits] = forms.get(format) ?? forms.get(type) ?? forms.get(field.type) ?? [];
  if (fits?.(value) === false) return [{ field: path, message: `must be ${wanted}` }];
  if (typeof value !== "object") return [];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([step, inner]) => misfitsIn(field.at([step]), inner, childPath(path, step)));
}
