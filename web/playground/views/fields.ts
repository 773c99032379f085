// A tree of fields. Only what is open is rendered, so a schema may be of any size, or recursive.

import { html, nothing, type TemplateResult } from "lit";
import type { Field } from "../api/schema.ts";
import { counted } from "../formats/text.ts";
import { prose } from "./parts.ts";
import { View } from "./view.ts";

const pageSize = 100;

const facts: Record<string, string> = {
  format: "format",
  minimum: "minimum",
  exclusiveMinimum: "exclusive minimum",
  maximum: "maximum",
  exclusiveMaximum: "exclusive maximum",
  multipleOf: "multiple of",
  minLength: "min length",
  maxLength: "max length",
  minItems: "min items",
  maxItems: "max items",
  minProperties: "min keys",
  maxProperties: "max keys",
  pattern: "pattern",
  nullable: "nullable",
  "x-kubernetes-list-type": "list type",
  "x-kubernetes-list-map-keys": "keyed by",
  "x-kubernetes-map-type": "map type",
  "x-kubernetes-patch-strategy": "patch strategy",
  "x-kubernetes-preserve-unknown-fields": "keeps unknown fields",
};

const literal = (value: unknown) =>
  html`<code>${typeof value === "string" && value ? value : JSON.stringify(value)}</code>`;

function fact(label: string, value: unknown) {
  if (value === undefined) return nothing;
  return html`<span class="field-fact">${label} ${literal(Array.isArray(value) && label !== "default" ? value.join(", ") : value)}</span>`;
}

export const rules = (field: Field) =>
  field.rules.map(
    ({ rule, message, messageExpression }) =>
      html`<p class="rule"><code>${rule}</code><span>${message ?? messageExpression}</span></p>`,
  );

/** All that the schema says of one field, without its children. */
export function fieldSummary(field: Field, href?: string) {
  return html`<div class="field-head">
      ${href ? html`<a class="field-name" href=${href}>${field.name}</a>` : html`<span class="field-name">${field.name}</span>`}
      <span class="field-type">${field.type}</span>
      ${field.required ? html`<span class="field-required">required</span>` : nothing}
      ${fact("default", field.default)}
      ${Object.entries(facts).map(([keyword, label]) => fact(label, field.schema[keyword]))}
    </div>
    ${prose(field.schema.description ?? field.innermost.schema.description)}
    ${field.values.length ? html`<p class="values">One of ${field.values.map(literal)}</p>` : nothing}
    ${rules(field)}`;
}

class Fields extends View {
  static override properties = { root: {}, target: {} };
  declare root: Field;
  /** The path of the field that the address names. */
  declare target: string[] | undefined;
  /** The link of a field. A tree without it has no links, and starts closed. */
  declare linkOf: ((path: string[]) => string) | undefined;
  /** What the named field offers, so that the keyboard has it at hand after a search. */
  declare offer: unknown;

  #open = new Map<string, boolean>();
  #limits = new Map<string, number>();
  #revealed = "";

  protected override willUpdate(): void {
    const target = this.target ?? [];
    if (JSON.stringify(target) === this.#revealed) return;
    for (const index of target.keys()) this.#open.set(JSON.stringify(target.slice(0, index + 1)), true);
  }

  protected override updated(): void {
    const target = JSON.stringify(this.target ?? []);
    const field = this.querySelector<HTMLElement>(".field.target");
    if (target === this.#revealed || (!field && this.target?.length)) return;
    this.#revealed = target;
    field?.scrollIntoView();
    field?.querySelector("a")?.focus({ preventScroll: true });
  }

  #field(field: Field, path: string[]) {
    const key = JSON.stringify(path);
    const count = field.childNames.length;
    const open =
      this.#open.get(key) ?? Boolean(this.linkOf && path.length === 1 && field.name !== "metadata" && count <= 12);
    const toggled = (event: Event) => {
      this.#open.set(key, (event.target as HTMLDetailsElement).open);
      this.requestUpdate();
    };
    const isTarget = key === JSON.stringify(this.target);
    return html`<li class="field ${isTarget ? "target" : ""}">
      ${isTarget && path.length > 1 ? html`<code class="trail">${path.slice(0, -1).join(".")}.</code>` : nothing}
      ${fieldSummary(field, this.linkOf?.(path))}
      ${isTarget ? html`<div class="row toolbar">${this.offer}</div>` : nothing}
      ${
        count
          ? html`<details class="children" .open=${open} @toggle=${toggled}>
              <summary>${counted(count, "field")} of ${field.name}</summary>${open ? this.#list(field, path) : nothing}
            </details>`
          : nothing
      }
    </li>`;
  }

  #list(parent: Field, path: string[]): TemplateResult {
    const key = JSON.stringify(path);
    const limit = this.#limits.get(key) ?? pageSize;
    const { children } = parent;
    const shown = children.filter((child, index) => index < limit || child.name === this.target?.[path.length]);
    const showMore = () => {
      this.#limits.set(key, limit + pageSize);
      this.requestUpdate();
    };
    return html`<ul class="fields">
      ${shown.map((child) => this.#field(child, [...path, child.name]))}
      ${
        shown.length < children.length
          ? html`<li class="field"><button class="button small" data-repeats @click=${showMore}>Show more of ${counted(children.length, "field")}</button></li>`
          : nothing
      }
    </ul>`;
  }

  protected override render() {
    return this.#list(this.root, []);
  }
}

customElements.define("kp-fields", Fields);
