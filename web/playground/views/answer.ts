// What the server said, and what it did.

import { html, nothing, type PropertyValues } from "lit";
import { guard } from "lit/directives/guard.js";
import { diffObjects } from "../../answers/diff.ts";
import { headerText } from "../../hosts/headers.ts";
import { type ApiObject, failureIn } from "../api/client.ts";
import { Explained } from "../explain/explained.ts";
import { counted, withoutManagedFields } from "../formats/text.ts";
import { isWatch, withQuery } from "../request/draft.ts";
import { type Exchange, objectIn, removesObject } from "../request/exchange.ts";
import { hasConflict } from "../request/remarks.ts";
import { catalog, session, workbench } from "../state/app.ts";
import { objectLink } from "../state/route.ts";
import { managersTable } from "./managers.ts";
import { choices, codeBlock, copyButton, diffBlock, isShownWhole, notice, statusBadge, textOf } from "./parts.ts";
import { View } from "./view.ts";

/** The phrases of the codes that the API gives. An answer made in a service worker need not carry one. */
const phrases: Record<number, string> = {
  200: "OK",
  201: "Created",
  202: "Accepted",
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  405: "Method Not Allowed",
  409: "Conflict",
  410: "Gone",
  415: "Unsupported Media Type",
  422: "Unprocessable Entity",
  429: "Too Many Requests",
};

function sentAgainstStored({ sent, dryRun }: Exchange, stored: ApiObject) {
  const changes = diffObjects(withoutManagedFields(sent), withoutManagedFields(stored));
  const count = (type: string) => changes.filter((change) => change.type === type).length;
  return html`<p class="hint">The server ${dryRun ? "would add" : "added"} ${counted(count("added"), "field")},
      ${dryRun ? "change" : "changed"} ${count("changed")} and ${dryRun ? "drop" : "dropped"} ${count("removed")}.</p>
    ${diffBlock("What was sent against what was stored", sent, stored)}`;
}

function conflictNotice({ draft }: Exchange) {
  const force = () => workbench.send({ ...draft, path: withQuery(draft.path, "force", "true") });
  const text = html`Another manager owns these fields. Leave them out, or take them over with <code>force=true</code>.`;
  // Once the request has been edited, the conflict may not be its own.
  return notice(
    "info",
    text,
    workbench.draft === draft ? html`<button class="button small" @click=${force}>Force it</button>` : nothing,
  );
}

/** These outlast one answer. */
const preferences = { format: "YAML", managedFields: false };

class Answer extends View {
  static override properties = { exchange: {} };
  declare exchange: Exchange;
  tab = "Body";
  #explained: Explained | undefined;

  protected override stores = () => [workbench, this.#explained];

  protected override willUpdate(changed: PropertyValues): void {
    // After a patch, what it changed says more than the whole object does.
    if (changed.has("exchange")) this.tab = this.exchange.draft.method === "PATCH" ? "Before and after" : "Body";
    const { response } = this.exchange;
    if (changed.has("exchange") && changed.get("exchange")?.response !== response) {
      this.#explained = new Explained(session.fetch, response.headers.get("Kubepen-Explanation") ?? undefined);
    }
  }

  protected override updated(changed: PropertyValues): void {
    if (changed.has("exchange")) this.querySelector(".verdict")?.scrollIntoView({ block: "nearest" });
  }

  #body() {
    const { text, value, wire, response } = this.exchange;
    if (!text) {
      const watching = response.ok && isWatch(wire);
      return html`<p class="hint">${watching ? "The events arrive below. The watch stays open while you send other requests." : "The answer has no body."}</p>`;
    }
    if (value === undefined) return codeBlock("Body of the answer", text, false);
    const { format, managedFields } = preferences;
    const prefer = (changes: Partial<typeof preferences>) => {
      Object.assign(preferences, changes);
      this.requestUpdate();
    };
    const [object, explanation] = [objectIn(this.exchange), this.#explained?.explanation];
    return guard([value, format, managedFields, explanation], () => {
      const shown = textOf(managedFields ? value : withoutManagedFields(value), format);
      const toggle = () => prefer({ managedFields: !managedFields });
      return html`<div class="row toolbar">
          ${choices("Format of the answer", ["YAML", "JSON"], format, (chosen) => prefer({ format: chosen }))}
          <span class="grow">${
            text.includes("managedFields")
              ? html`<label class="check"><input type="checkbox" .checked=${managedFields} @change=${toggle}>Show managedFields</label>`
              : nothing
          }</span>
          ${copyButton(() => shown)}
        </div>
        ${
          object && explanation && isShownWhole(shown)
            ? html`<kp-sourced-body .text=${shown} .object=${object} .explanation=${explanation}></kp-sourced-body>`
            : codeBlock("Body of the answer", shown)
        }`;
    });
  }

  #panels(object: ApiObject | undefined): Record<string, () => unknown> {
    const { exchange } = this;
    const { sent, before, dryRun, response } = exchange;
    const removed = before && removesObject(exchange);
    const headers = [...response.headers].map(([name, bytes]) => `${name}: ${headerText(bytes)}`).join("\n");
    return {
      Body: () => this.#body(),
      Why: () => this.#explained?.view(),
      ...(object && sent
        ? { "Sent and stored": () => guard([exchange], () => sentAgainstStored(exchange, object)) }
        : {}),
      ...(removed || (object && (before || dryRun))
        ? { "Before and after": () => diffBlock("The object before and after", before, removed ? undefined : object) }
        : {}),
      ...(object?.metadata.managedFields ? { Managers: () => guard([object], () => managersTable(object)) } : {}),
      Headers: () => codeBlock("Headers of the answer", headers),
    };
  }

  protected override render() {
    const { response, milliseconds, warnings, value, dryRun, draft } = this.exchange;
    const object = objectIn(this.exchange);
    const panels = this.#panels(object);
    const tab = this.tab in panels ? this.tab : "Body";
    const kind =
      object?.metadata.uid && !dryRun && draft.method !== "DELETE" && catalog.find(object.apiVersion, object.kind);
    const failure = failureIn(value);
    return html`<div class="row verdict">
        <span role="status">${statusBadge(response.status, phrases[response.status] ?? response.statusText)}</span>
        <span class="hint grow">${Math.round(milliseconds)} ms${dryRun ? " · dry run, nothing was stored" : ""}</span>
        ${kind ? html`<a href=${objectLink(kind, object.metadata)} @click=${() => workbench.show(false)}>Open the object</a>` : nothing}
      </div>
      ${failure?.message ? notice("error", failure.message) : nothing}
      ${hasConflict(this.exchange) ? conflictNotice(this.exchange) : nothing}
      ${warnings.map((warning) => notice("warning", html`<strong>Warning:</strong> ${warning}`))}
      ${choices("View of the answer", Object.keys(panels), tab, (chosen) => this.set({ tab: chosen }), "tabs")}
      ${panels[tab]?.()}`;
  }
}

customElements.define("kp-answer", Answer);
