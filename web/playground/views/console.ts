// The console: a request to edit and send, its answer, the history, and an open watch.

import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { live } from "lit/directives/live.js";
import { repeat } from "lit/directives/repeat.js";
import { messageOf } from "../api/client.ts";
import { prefixOf } from "../api/discovery.ts";
import { type Operation, operationFor } from "../api/operations.ts";
import { Field } from "../api/schema.ts";
import { looksLikeJson, parseBody, toJson, toYaml } from "../formats/text.ts";
import { type Draft, isApply, isJsonPatch, methods, pathnameOf, queryOf, takesBody, toWire } from "../request/draft.ts";
import { senderOf } from "../request/identity.ts";
import { errorAt, type Remark, remarksOf } from "../request/remarks.ts";
import { snippets } from "../request/snippets.ts";
import { catalog, requestHistory, session, start, workbench } from "../state/app.ts";
import "./answer.ts";
import { acceptControl, identityControls, patchControl, pathControls, queryControl } from "./controls.ts";
import "./editor.ts";
import { icon } from "./icons.ts";
import { choices, codeBlock, copyButton, empty, loading, methodBadge, notice, prose, statusBadge } from "./parts.ts";
import { inputValue, View } from "./view.ts";
import { watchPanel } from "./watch.ts";

/** The parameters that are always in view, for the actions that have them. The rest are one click away. */
const commonParameters: Record<string, string[]> = {
  list: ["labelSelector", "watch"],
  deletecollection: ["labelSelector", "dryRun"],
};

/** The console is open from the start, and its document must not hold up the engine's download. */
const documentOf = (prefix: string) =>
  catalog.live || catalog.isAskedFor(prefix) ? catalog.document(prefix).value : undefined;

/** The operation that a request calls, and the schema of the object that its body holds or patches. */
function understand(draft: Draft): { operation?: Operation; schema?: Field } {
  const prefix = prefixOf(draft.path);
  const document = prefix && catalog.kinds.some((kind) => kind.prefix === prefix) ? documentOf(prefix) : undefined;
  const operation = document && operationFor(document, draft.method, pathnameOf(draft.path));
  if (!document || draft.method !== "PATCH") return { operation, schema: operation?.body };
  const subject = operation?.subject;
  return { operation, schema: subject && Field.ofKind(document, subject.group, subject.version, subject.kind) };
}

function remarksOn(draft: Draft, schema: Field | undefined): Remark[] {
  const { exchange, problem } = workbench;
  if (problem?.line) return [errorAt(problem.line, problem.message)];
  return exchange?.draft.body === draft.body ? remarksOf(exchange, schema) : [];
}

class Console extends View {
  tab = "Request";
  allParameters = false;
  client: keyof typeof snippets = "curl";
  conversionError = "";
  #setAside = "";

  protected override stores = () => [workbench, workbench.watch, catalog, session, requestHistory];

  override connectedCallback(): void {
    super.connectedCallback();
    workbench.addEventListener("open", () => this.set({ tab: "Request", allParameters: false, conversionError: "" }));
    workbench.addEventListener("show", () =>
      requestAnimationFrame(() => this.contains(document.activeElement) || this.focus()),
    );
  }

  /** A delete would read an object as its options and refuse it, so the body waits until the method changes again. */
  #chooseMethod(method: string): void {
    const { draft } = workbench;
    const body = method === "DELETE" ? "" : draft.body || this.#setAside;
    this.#setAside = method === "DELETE" ? draft.body : "";
    workbench.edit({ method, body });
  }

  #convert(format: string): void {
    const { body } = workbench.draft;
    if (!body.trim() || looksLikeJson(body) === (format === "JSON")) return;
    try {
      workbench.edit({ body: (format === "JSON" ? toJson : toYaml)(parseBody(body)) });
      this.set({ conversionError: "" });
    } catch (error) {
      this.set({ conversionError: `Mend the body first: ${messageOf(error).split("\n")[0]}` });
    }
  }

  #address({ method, path }: Draft) {
    const submit = (event: Event) => {
      event.preventDefault();
      this.set({ tab: "Request" });
      workbench.send();
    };
    return html`<form class="address" @submit=${submit}>
      <select class="method" data-method=${method} aria-label="Method" @change=${(event: Event) => this.#chooseMethod(inputValue(event))}>
        ${methods.map((each) => html`<option .selected=${live(each === method)}>${each}</option>`)}
      </select>
      <div class="path" data-text=${path}><textarea aria-label="Path" rows="1" .value=${live(path)} spellcheck="false" autocapitalize="off" enterkeyhint="send"
        @keydown=${(event: KeyboardEvent) => event.key === "Enter" && submit(event)}
        @input=${(event: Event) => workbench.edit({ path: inputValue(event).replaceAll("\n", "") })}></textarea></div>
      <button class="button primary" ?disabled=${workbench.activity === "preparing"}>${icon("play")}Send</button>
    </form>`;
  }

  #request(draft: Draft) {
    const { operation, schema } = understand(draft);
    const { exchange, problem, missing, formerSender, origin } = workbench;
    const query = queryOf(draft.path);
    const common = commonParameters[operation?.action ?? ""] ?? ["dryRun", ...(isApply(draft) ? ["force"] : [])];
    const parameters = operation?.queryParameters ?? [];
    // What a reader wants of a command's write is its body, which the controls would push out of view.
    const brief = origin && draft.body && !this.allParameters;
    const shown = parameters.filter(
      ({ name }) => !brief && (this.allParameters || common.includes(name) || query.has(name)),
    );
    return html`${origin ? html`<kp-origin .origin=${origin}></kp-origin>` : nothing}
      ${missing ? notice("info", `There is no ${missing.label} yet.`, html`<button class="button small" @click=${missing.create}>Create it from the sample</button>`) : nothing}
      ${workbench.futile === draft ? notice("info", "Dry runs found no small change that this object takes. Send it to see what the server says.") : nothing}
      ${formerSender ? notice("info", `“Send as” is ${senderOf(draft.headers)} for this request. It was ${formerSender}.`) : nothing}
      <div class="controls">
        ${brief ? nothing : pathControls(draft, operation)}
        ${draft.method === "PATCH" ? patchControl(draft, operation) : nothing}
        ${repeat(
          shown,
          ({ name }) => name,
          (field) => queryControl(draft, field),
        )}
        ${this.allParameters || (draft.headers.Accept && !brief) ? acceptControl(draft, operation) : nothing}
        ${identityControls(draft)}
        <button class="more" aria-expanded=${this.allParameters} @click=${() => this.set({ allParameters: !this.allParameters })}>
          ${this.allParameters ? "Fewer parameters" : "All parameters"}
        </button>
      </div>
      ${
        takesBody(draft.method) && (draft.method !== "DELETE" || draft.body || this.allParameters)
          ? html`<div class="row toolbar">
              <h2>Body</h2><span class="hint grow keys">Ctrl+Space completes, Ctrl+Enter sends</span>
              ${choices("Format of the body", ["YAML", "JSON"], looksLikeJson(draft.body) ? "JSON" : "YAML", (format) => this.#convert(format))}
            </div>
            ${this.conversionError ? notice("error", this.conversionError) : nothing}
            <kp-editor label="Request body" hint="YAML or JSON" .value=${draft.body} .schema=${isJsonPatch(draft) ? undefined : schema}
              .remarks=${guard([exchange, problem, Boolean(schema)], () => remarksOn(draft, schema))}
              @edit=${({ detail }: CustomEvent<string>) => workbench.edit({ body: detail })} @send=${() => workbench.send()}></kp-editor>`
          : nothing
      }
      <section class="answer" aria-label="Answer">${this.#answer()}</section>`;
  }

  #answer() {
    const { activity, exchange, problem } = workbench;
    if (problem) return notice("error", problem.message);
    const stop = html`<button class="button small" @click=${() => workbench.cancel()}>Stop</button>`;
    if (exchange) {
      const following = activity === "streaming" ? notice("info", "The answer is still arriving.", stop) : nothing;
      return html`${following}<kp-answer .exchange=${exchange}></kp-answer>`;
    }
    if (activity === "idle") return empty("No answer yet", "Press Send, or pick an operation in a kind's reference.");
    if (session.error) {
      return notice(
        "error",
        "This waits for the cluster, which did not start.",
        html`<button class="button small" @click=${start}>Start it again</button>`,
      );
    }
    const doing = activity === "preparing" ? "Preparing the request…" : "Waiting for the answer…";
    return html`<div class="row">${loading(session.cluster ? doing : "Waiting for the engine to load…")}${stop}</div>`;
  }

  #code(draft: Draft) {
    const { write, note } = snippets[this.client];
    const clients = choices("Client", ["curl", "kubectl", "fetch"], this.client, (client) => this.set({ client }));
    try {
      const wire = toWire(draft);
      const text = write(wire);
      return html`<div class="row toolbar">${clients}<span class="grow"></span>${copyButton(() => text)}</div>
        ${codeBlock(`The request for ${this.client}`, text, false)}${prose(note(wire))}`;
    } catch (error) {
      return html`<div class="row toolbar">${clients}</div>${notice("error", messageOf(error))}`;
    }
  }

  #history() {
    const { entries } = requestHistory;
    if (!entries.length)
      return empty("No requests yet", "Each request that you send is listed here, to open or run again.");
    return html`<ol class="history" aria-label="History">
        ${entries.map(
          ({ draft, code, at }) => html`<li>
            <button class="entry" title=${`Open the request of ${new Date(at).toLocaleString()}`} @click=${() => workbench.open({ ...draft })}>
              ${methodBadge(draft.method)}<code>${draft.path}</code>${statusBadge(code)}
            </button>
            <button class="button small" @click=${() => workbench.send({ ...draft })}>Run again</button>
          </li>`,
        )}
      </ol>
      <div class="row end"><button class="button small" @click=${() => requestHistory.clear()}>Clear history</button></div>`;
  }

  protected override render() {
    const { draft } = workbench;
    const panels: Record<string, () => unknown> = {
      Request: () => this.#request(draft),
      "Copy as": () => this.#code(draft),
      History: () => this.#history(),
    };
    return html`${this.#address(draft)}
      ${choices("Console", Object.keys(panels), this.tab, (tab) => this.set({ tab }), "tabs")}
      <div class="panel">${panels[this.tab]?.()}</div>
      ${workbench.watch ? watchPanel(workbench.watch) : nothing}`;
  }
}

customElements.define("kp-console", Console);
