// Values as YAML and JSON text, read and written as the API server does.

import { Document, isCollection, isNode, parse, parseAllDocuments, visit } from "yaml";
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

/** The value of YAML or JSON text, or undefined for any other text. */
export function valueIn(text: string): unknown {
  try {
    return parseBody(text);
  } catch {
    return undefined;
  }
}

const documentsOf = (text: string) =>
  parseAllDocuments(text, { version: "1.1", uniqueKeys: false, prettyErrors: false });
const lineAt = (text: string, offset: number) => text.slice(0, offset).split("\n").length;

/** The first place at which text is not YAML. */
export function syntaxFault(text: string): { line: number; message: string } | undefined {
  const [error] = documentsOf(text).flatMap(({ errors }) => errors);
  return error && { line: lineAt(text, error.pos[0]), message: `${error.message}.` };
}

/** The line on which a second document starts, after `---` or as a second JSON value, if there is one. */
export function secondDocument(text: string): number | undefined {
  if (jsonValue(text) !== undefined) return undefined;
  const [first, second] = documentsOf(text)
    .map(({ contents }) => contents)
    .filter((node) => isNode(node) && node.range[0] < node.range[1]);
  const end = isCollection(first) && first.flow ? first.range[1] : text.length;
  const next = /^\s*[{[]/.exec(text.slice(end));
  const start = next ? end + next[0].length : second?.range[0];
  return start === undefined ? undefined : lineAt(text, start);
}

/** The server's YAML reader takes these as line breaks or refuses them, also in JSON, unless they are escaped. */
const unprintable = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;
const escaped = (text: string) =>
  text.replace(unprintable, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

export function toYaml(value: unknown): string {
  const integers = (_: unknown, item: unknown) => (JSON.isRawJSON?.(item) ? BigInt(item.rawJSON) : item);
  const document = new Document(value, integers, { version: "1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value !== "string") return;
      // It also reads more forms of integers than YAML 1.1 has, such as 0o17.
      if (node.value.search(unprintable) >= 0 || /^[+-]?0[box][\da-f_]+$/i.test(node.value)) node.type = "QUOTE_DOUBLE";
    },
  });
  return escaped(document.toString({ lineWidth: 0 }));
}

export const toJson = (value: unknown) => `${escaped(JSON.stringify(value, null, 2))}\n`;

export const looksLikeJson = (text: string) => /^\s*[{[]/.test(text);

/** A copy of an object or list without `metadata.managedFields`, which is often longer than all the rest. */
export function withoutManagedFields(value: unknown): unknown {
  if (!isRecord(value)) return value;
  if (Array.isArray(value.items)) return { ...value, items: value.items.map(withoutManagedFields) };
  if (!isRecord(value.metadata)) return value;
  const { managedFields: _, ...metadata } = value.metadata;
  return { ...value, metadata };
}

/** The steps of a JSON pointer. */
export const pointerSteps = (pointer: unknown) =>
  String(pointer)
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
