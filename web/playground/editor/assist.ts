// Completion and explanations from the schema.

import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  startCompletion,
} from "@codemirror/autocomplete";
import type { EditorView, Tooltip } from "@codemirror/view";
import { render } from "lit";
import type { Field } from "../api/schema.ts";
import { looksLikeJson, toYaml } from "../formats/text.ts";
import { fieldSummary } from "../views/fields.ts";
import { keyAt, parseTree } from "./positions.ts";

/** Both parse the whole text, which past this length would be felt while typing. */
const longestAssisted = 200_000;
const marker = "__cursor__";

function explanation(field: Field): HTMLElement {
  const element = Object.assign(document.createElement("div"), { className: "explanation" });
  render(fieldSummary(field), element);
  return element;
}

export function explain(root: Field | undefined, { state: { doc } }: EditorView, offset: number): Tooltip | null {
  const place = doc.length > longestAssisted ? undefined : keyAt(parseTree(doc.toString()), offset);
  const field = place && root?.at(place.path);
  return field ? { pos: place.from, end: place.to, create: () => ({ dom: explanation(field) }) } : null;
}

function valuesOf(field: Field | undefined): unknown[] {
  return field?.schema.type === "boolean" ? [true, false] : (field?.schema.enum ?? []);
}

function keyOption(field: Field, json: boolean, column: number): Completion {
  const { name, schema } = field;
  const nested = `${name}:\n${" ".repeat(column + 2)}`;
  let insert = `${name}: `;
  if (json) insert = `${JSON.stringify(name)}: `;
  else if (schema.type === "array") insert = `${nested}- `;
  else if (schema.type === "object") insert = nested;
  return {
    label: json ? JSON.stringify(name) : name,
    displayLabel: name,
    detail: field.type,
    boost: field.required ? 1 : 0,
    info: () => explanation(field),
    apply(view, _, from, to) {
      view.dispatch({
        changes: { from, to, insert },
        selection: { anchor: from + insert.length },
        scrollIntoView: true,
      });
      if (valuesOf(field).length) startCompletion(view);
    },
  };
}

export function complete(root: Field | undefined, context: CompletionContext): CompletionResult | null {
  const { doc } = context.state;
  const word = context.matchBefore(/"?[\w$]*/);
  if (!root || !word || doc.length > longestAssisted || (!word.text && !context.explicit)) return null;
  const text = doc.toString();
  const json = looksLikeJson(text);
  const line = doc.lineAt(word.from);
  const lead = text.slice(line.from, word.from);
  const [head, tail] = [text.slice(0, word.from), text.slice(context.pos)];

  const key = /(\w)"?:\s*$/.exec(lead);
  if (key) {
    const place = keyAt(parseTree(`${head}0${tail}`), line.from + key.index);
    const written = (value: unknown) => (json ? JSON.stringify(value) : toYaml(value).trimEnd());
    const options = valuesOf(place && root.at(place.path)).map((value) => ({ label: written(value) }));
    return { from: word.from, options };
  }

  if (!(json ? /[{,]\s*$/.test(head) : /^\s*(- +)*$/.test(lead))) return null;
  // A whole field in place of the half-typed word makes the text parse, and shows where the cursor is in it.
  const place = keyAt(parseTree(`${head}${json ? `"${marker}": 0,` : `${marker}: `}${tail}`), word.from + 1);
  const parent = place && root.at(place.path.slice(0, -1));
  if (!parent || parent.element) return null;
  const absent = parent.children.filter((field) => !place.siblings.includes(field.name));
  return {
    from: word.from,
    options: absent.map((field) => keyOption(field, json, lead.length)),
    validFor: /^"?[\w$]*$/,
  };
}
