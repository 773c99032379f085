// The editor of the reader's own controller, with Start and Stop. Its page and its tour both show it.

import { StreamLanguage } from "@codemirror/language";
import { javascript } from "@codemirror/legacy-modes/mode/javascript";
import { html, nothing } from "lit";
import { examples } from "../reconcile/examples.ts";
import { keyText } from "../reconcile/queue.ts";
import type { Run } from "../reconcile/run.ts";
import { loadExample, startCode } from "../reconcile/start.ts";
import type { Remark } from "../request/remarks.ts";
import { ownController } from "../state/app.ts";
import "./editor.ts";
import { icon } from "./icons.ts";
import "./own-log.ts";
import { notice } from "./parts.ts";
import { View } from "./view.ts";

const language = StreamLanguage.define(javascript);
const states = { starting: "Starting…", running: "Running", stopped: "Stopped", failed: "Failed" };

class OwnControllerView extends View {
  #remarks: Remark[] = [];
  #marked = "[]";

  protected override stores = () => [ownController, ownController.run];

  get #code(): string {
    return ownController.code ?? examples.first;
  }

  protected override willUpdate(): void {
    const { run } = ownController;
    const { line, text: message = "" } = (run?.code === this.#code && run.fault) || {};
    const remarks: Remark[] = line ? [{ severity: "error", line, message }] : [];
    // The editor scrolls to a new list, which must not happen at each retry.
    if (JSON.stringify(remarks) !== this.#marked) [this.#remarks, this.#marked] = [remarks, JSON.stringify(remarks)];
  }

  #notices(run: Run) {
    const { fault, current, slow, state, problems } = run;
    const doing = current ? `The reconcile of ${keyText(current)}` : "The code's start";
    const [waitingFor, problem] = [...problems][0] ?? [];
    return html`
      ${state === "failed" ? notice("error", `${fault?.line ? `Line ${fault.line}: ` : ""}${fault?.text}`) : nothing}
      ${slow ? notice("warning", `${doing} is taking long. If it is in an endless loop, Stop ends it.`) : nothing}
      ${waitingFor ? notice("warning", `${waitingFor.kind} is not being watched: ${problem}. The controller keeps trying.`) : nothing}`;
  }

  protected override render() {
    const { run, foreign, unkept } = ownController;
    const start = () => startCode(this.#code);
    const outdated = run?.active && run.code !== this.#code;
    return html`
      ${foreign ? notice("warning", html`<strong>This code came with the link, and has not been run.</strong> Read it before you start it. It can change this copy of the cluster, and reach nothing else.`) : nothing}
      ${unkept ? notice("warning", "This browser did not store the code, so copy it before you leave.") : nothing}
      <kp-editor label="Controller code" hint="controller({ for, owns, reconcile })" .language=${language} .value=${this.#code}
        .remarks=${this.#remarks} @edit=${({ detail }: CustomEvent<string>) => ownController.edit(detail)} @send=${start}></kp-editor>
      <div class="row toolbar">
        <button class="button primary" aria-keyshortcuts="Control+Enter Meta+Enter" title="Ctrl+Enter" @click=${start}>${icon("play")}${run?.active ? "Restart" : "Start"}</button>
        <button class="button" ?disabled=${!run?.active} @click=${() => run?.stop()}>Stop</button>
        <span class="hint grow" role="status">${run ? states[run.state] : "Not started"}${outdated ? ", with the code from before your edit" : ""}</span>
        ${this.#code === examples.first || this.closest("kp-tour-page") ? nothing : html`<button class="button small" @click=${() => loadExample("first")}>Load the example</button>`}
      </div>
      ${run ? html`${this.#notices(run)}<kp-own-log .run=${run}></kp-own-log>` : nothing}`;
  }
}

customElements.define("kp-own-controller", OwnControllerView);
