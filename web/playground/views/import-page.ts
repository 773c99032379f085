// Paste, pick or drop manifests.

import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import type { ApiObject } from "../api/client.ts";
import { counted } from "../formats/text.ts";
import { errorAt, type Remark } from "../request/remarks.ts";
import { catalog, importer } from "../state/app.ts";
import type { Outcome } from "../state/importer.ts";
import { kindLink, objectLink } from "../state/route.ts";
import "./editor.ts";
import { bringIn } from "./files.ts";
import { icon } from "./icons.ts";
import { filePicker, loading, notice } from "./parts.ts";
import { inputValue, View } from "./view.ts";

const mostListed = 100;

function remarksOf(outcome: Outcome | undefined): Remark[] {
  const line = outcome?.pasted && /\(line (\d+)\)/.exec(outcome.error)?.[1];
  return line ? [errorAt(Number(line), outcome.error)] : [];
}

function objectRow(object: ApiObject, stored: boolean) {
  const { name, namespace } = object.metadata;
  const kind = stored ? catalog.find(object.apiVersion, object.kind) : undefined;
  const defined = catalog.kinds.find(
    (each) => object.kind === "CustomResourceDefinition" && each.preferred && `${each.plural}.${each.group}` === name,
  );
  return html`<tr>
    <td>${object.kind}</td>
    <td>
      ${kind ? html`<a href=${objectLink(kind, object.metadata)}>${name}</a>` : name}
      ${defined ? html`<br><a href=${kindLink(defined)}>Reference of ${defined.name}</a>` : nothing}
    </td>
    <td>${namespace}</td>
  </tr>`;
}

function report({ error, warnings, objects, dryRun, restored }: Outcome) {
  if (error) return notice("error", html`<strong>Nothing was applied.</strong> ${error}`);
  if (restored) return notice("success", `Loaded ${restored}.`);
  if (!objects.length)
    return notice("info", "There was no object in that. Paste a manifest with an apiVersion and a kind.");
  const count = counted(objects.length, "object");
  return html`${notice("success", dryRun ? `The server would accept ${count}. Nothing was stored.` : `Applied ${count}.`)}
    ${warnings.map((warning) => notice("warning", warning))}
    <table class="table wrapping">
      <thead><tr><th>Kind</th><th>Name</th><th>Namespace</th></tr></thead>
      <tbody>${objects.slice(0, mostListed).map((object) => objectRow(object, !dryRun))}</tbody>
    </table>
    ${objects.length > mostListed ? html`<p class="hint">And ${counted(objects.length - mostListed, "more object")}.</p>` : nothing}`;
}

class ImportPage extends View {
  #reported: Outcome | undefined;

  protected override stores = () => [importer, catalog];

  protected override updated(): void {
    if (importer.outcome !== this.#reported) this.querySelector(".notice")?.scrollIntoView({ block: "nearest" });
    this.#reported = importer.outcome;
  }

  protected override render() {
    const { outcome, busy } = importer;
    const apply = (dryRun: boolean) => busy || bringIn(importer.text, dryRun);
    return html`<h1>Import manifests</h1>
      <p class="prose">YAML or JSON, with any number of documents, Lists and CustomResourceDefinitions, in any order. Either all of it is applied, or none. A snapshot is taken here too.</p>
      <div class="drop-zone">
        ${icon("upload")}<span>Drop files anywhere on the page, or</span>
        ${filePicker("Choose files", bringIn, "files")}
      </div>
      <kp-editor class="tall" label="Manifests" hint="Or paste manifests here" .value=${importer.text}
        .remarks=${guard([outcome], () => remarksOf(outcome))}
        @edit=${({ detail }: CustomEvent<string>) => Object.assign(importer, { text: detail })} @send=${() => apply(false)}></kp-editor>
      <div class="row toolbar">
        <label class="check grow">Default namespace
          <input size="12" .value=${importer.namespace} @input=${(event: Event) => Object.assign(importer, { namespace: inputValue(event) })}>
        </label>
        <button class="button" @click=${() => apply(true)}>Dry run</button>
        <button class="button primary" @click=${() => apply(false)}>Apply</button>
      </div>
      ${busy ? loading("Applying…") : outcome ? report(outcome) : nothing}`;
  }
}

customElements.define("kp-import-page", ImportPage);
