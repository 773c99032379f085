// The reference of a kind: its description, fields and operations, all from OpenAPI.

import { html, nothing } from "lit";
import type { Kind } from "../api/discovery.ts";
import { type Operation, operationsOf, titleOf } from "../api/operations.ts";
import { Field } from "../api/schema.ts";
import { counted } from "../formats/text.ts";
import { catalog, route, workbench } from "../state/app.ts";
import { kindLink } from "../state/route.ts";
import { fieldSummary, rules } from "./fields.ts";
import { icon } from "./icons.ts";
import { loading, methodBadge, notice, prose, statusBadge } from "./parts.ts";
import { tryButton } from "./try.ts";
import { View } from "./view.ts";

const parameterList = (fields: Field[]) =>
  html`<ul class="fields">${fields.map((field) => html`<li class="field">${fieldSummary(field)}</li>`)}</ul>`;

class Reference extends View {
  static override properties = { kind: {} };
  declare kind: Kind;
  #revealed: Element | null = null;
  /** The bodies whose fields are shown, by operation and code. */
  #openBodies = new Set<string>();

  protected override stores = () => [catalog, route];

  protected override updated(): void {
    const operation = this.querySelector(".operation.target");
    if (operation === this.#revealed) return;
    this.#revealed = operation;
    // After the tree of fields above it has taken its height.
    requestAnimationFrame(() => {
      operation?.scrollIntoView();
      operation?.querySelector("a")?.focus({ preventScroll: true });
    });
  }

  #tryButtons(operation: Operation) {
    const button = (label: string, name: string, watch: boolean) =>
      html`<button class="button small" aria-label=${name} @click=${() => workbench.openOperation(this.kind, operation, { watch })}>${icon("play")}${label}</button>`;
    const title = titleOf(operation, this.kind);
    const watchable = operation.action === "list" && this.kind.verbs.includes("watch");
    return html`${watchable ? button("Watch", `Watch: ${title}`, true) : nothing}${button("Try", `Try: ${title}`, false)}`;
  }

  /** A line that names a body's schema, and opens to its fields. */
  #body(key: string, line: unknown, body: Field | undefined) {
    const summary = html`${line}<code>${body?.type ?? "Empty"}</code>`;
    if (!body?.childNames.length) return html`<div class="body-line">${summary}</div>`;
    const opened = () => {
      this.#openBodies.add(key);
      this.requestUpdate();
    };
    return html`<details @toggle=${opened}>
      <summary class="body-line">${summary}</summary>
      ${this.#openBodies.has(key) ? html`<kp-fields .root=${body}></kp-fields>` : nothing}
    </details>`;
  }

  #operation(operation: Operation, isTarget: boolean) {
    const { id, method, template, pathParameters, queryParameters, body, contentTypes, responses } = operation;
    const types = contentTypes.filter((type) => type !== "*/*").join(", ") || "JSON or YAML";
    return html`<section class="operation ${isTarget ? "target" : ""}">
      <div class="row">
        <h3><a class="title" href=${kindLink(this.kind, "operations", id)}>${titleOf(operation, this.kind)}</a></h3>
        ${this.#tryButtons(operation)}
      </div>
      ${prose(operation.description)}
      <p class="endpoint">${methodBadge(method)}<code>${template}</code></p>
      ${pathParameters.length ? html`<h4>Path parameters</h4>${parameterList(pathParameters)}` : nothing}
      ${
        queryParameters.length
          ? html`<h4>Query parameters</h4>
            <details class="children" ?open=${isTarget}>
              <summary>${queryParameters.map(({ name }) => name).join(", ")}</summary>${parameterList(queryParameters)}
            </details>`
          : nothing
      }
      ${body ? html`<h4>Body</h4>${this.#body(id, html`<span>${types}</span>`, body)}` : nothing}
      <h4>Responses</h4>
      ${responses.map((each) => this.#body(id + each.code, html`${statusBadge(each.code)} <span>${each.description}</span>`, each.body))}
    </section>`;
  }

  #index(operations: Operation[]) {
    const rows = (list: Operation[]) =>
      html`<ul>${list.map(
        (operation) => html`<li>
          <a href=${kindLink(this.kind, "operations", operation.id)}>${methodBadge(operation.method)}${titleOf(operation, this.kind)}</a>
          ${this.#tryButtons(operation)}
        </li>`,
      )}</ul>`;
    const rest = operations.filter((operation) => operation.subresource);
    const names = [...new Set(rest.map((operation) => operation.subresource.split("/")[0]))].join(", ");
    // A link to the address that is already open causes no navigation.
    const again = ({ target }: Event) =>
      (target as Element).closest("a")?.hash === location.hash && this.#revealed?.scrollIntoView();
    return html`<nav class="index" aria-label="Operations" @click=${again}>
      ${rows(operations.filter((operation) => !operation.subresource))}
      ${rest.length ? html`<details><summary>${counted(rest.length, "more operation")}: ${names}</summary>${rows(rest)}</details>` : nothing}
    </nav>`;
  }

  protected override render() {
    const { kind } = this;
    const { value: document, error } = catalog.document(kind.prefix);
    if (error) {
      const retry = html`<button class="button small" @click=${() => catalog.retry()}>Try again</button>`;
      return notice("error", `The reference did not load: ${error}`, retry);
    }
    if (!document) return loading("Loading the reference…");
    const root = Field.ofKind(document, kind.group, kind.version, kind.name);
    const operations = operationsOf(document, kind);
    const [section, ...rest] = route.kind?.rest ?? [];
    return html`<div class="lead">${prose(root?.schema.description)}</div>
      ${this.#index(operations)}
      <div class="row heading"><h2>Fields</h2><span class="field-type">${root?.schema.type}</span></div>
      ${root ? rules(root) : nothing}
      ${
        root?.childNames.length
          ? html`<kp-fields .root=${root} .target=${section === "fields" ? rest : []}
              .offer=${tryButton(kind, "post", `Create a ${kind.name}`)} .linkOf=${(path: string[]) => kindLink(kind, "fields", ...path)}></kp-fields>`
          : html`<p class="prose">The definition names no fields. Add properties to its schema to see them here.</p>`
      }
      <h2>Operations</h2>
      ${operations.map((operation) => this.#operation(operation, section === "operations" && rest[0] === operation.id))}`;
  }
}

customElements.define("kp-reference", Reference);
