// Values as YAML and JSON text, read and written as the API server does.

import { parse, stringify } from "yaml";
import { isRecord } from "../../answers/diff.ts";

declare global {
  interface JSON {
    rawJSON?(text: string): unknown;
    isRawJSON?(value: unknown): value is { rawJSON: string };
  }
}

const exactInteger = (digits: string) => JSON.rawJSON?.(digits) ?? Number(digits);

/** Parses JSON. An int64 that a JavaScript number would round keeps its digits. */
export function parseJson<T = unknown>(text: string): T {
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, context?: { source?: string }) =>
    /^-?\d{16,}$/.test(context?.source ?? "") ? exactInteger(context?.source ?? "") : value,
  );
}

/** The value of JSON text, or undefined for any other text. */
export function jsonValue(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** Parses YAML or JSON. Kubernetes reads YAML 1.1, where `yes` is true, but it leaves dates and `1:30` as strings. */
export function parseBody(text: string): unknown {
  const integers = (_: unknown, value: unknown) => {
    if (typeof value !== "bigint") return value;
    return Number.isSafeInteger(Number(value)) ? Number(value) : exactInteger(String(value));
  };
  return (
    jsonValue(text) ??
    parse(text, integers, {
      version: "1.1",
      intAsBigInt: true,
      uniqueKeys: false,
      logLevel: "error",
      customTags: (tags) =>
        tags.filter((tag) => typeof tag === "string" || !(tag.format === "TIME" || tag.tag.endsWith(":timestamp"))),
    })
  );
}

export function toYaml(value: unknown): string {
  const integers = (_: unknown, item: unknown) => (JSON.isRawJSON?.(item) ? BigInt(item.rawJSON) : item);
  return stringify(value, integers, { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false });
}

export const toJson = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

export const looksLikeJson = (text: string) => /^\s*[{[]/.test(text);

/** A copy of an object or list without `metadata.managedFields`, which is often longer than all the rest. */
export function withoutManagedFields(value: unknown): unknown {
  if (!isRecord(value)) return value;
  if (Array.isArray(value.items)) return { ...value, items: value.items.map(withoutManagedFields) };
  if (!isRecord(value.metadata)) return value;
  const { managedFields: _, ...metadata } = value.metadata;
  return { ...value, metadata };
}

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
