// A tour: steps that each send one request through the console.

import { html, nothing } from "lit";
import { type ApiObject, messageOf } from "../api/client.ts";
import { collectionPath } from "../api/discovery.ts";
import { type Draft, patchTypes, toWire } from "../request/draft.ts";
import { catalog, controllers, session, workbench } from "../state/app.ts";
import { kindLink, linkTo } from "../state/route.ts";
import { type Step, type Tour, tours } from "../tours/index.ts";
import { confirmed } from "./dialog.ts";
import "./family.ts";
import { icon } from "./icons.ts";
import { methodBadge, notice, prose, statusBadge } from "./parts.ts";
import { View } from "./view.ts";

class TourPage extends View {
  declare tour: Tour;
  /** The code that each step was last answered with. */
  codes = new Map<Step, number>();
  running = false;
  problem = "";
  #version = "";

  protected override stores = () => [catalog, controllers];

  protected override firstUpdated(): void {
    if (this.tour.workloads) controllers.read();
  }

  #draft({ request, patch, body = "" }: Step): Draft {
    const [method = "", path = ""] = request.replace("$VERSION", this.#version).split(" ");
    return { method, path, headers: patch ? { "Content-Type": patchTypes[patch] } : {}, body };
  }

  async #run(step: Step): Promise<void> {
    if (this.running) return;
    this.set({ running: true, problem: "" });
    if (step.stopsWatch) workbench.watch?.stop();
    const exchange = await workbench.send(this.#draft(step));
    if (exchange) this.codes.set(step, exchange.response.status);
    if (step.keepsVersion) this.#version = (exchange?.value as ApiObject | undefined)?.metadata?.resourceVersion ?? "";
    const focused = this.contains(document.activeElement);
    this.set({ running: false, problem: workbench.problem });
    await this.updateComplete;
    // The keyboard follows the tour, so that Enter alone walks through it.
    if (focused) this.querySelector<HTMLElement>(".current .primary, .finish a")?.focus();
  }

  async #startOver(): Promise<void> {
    const { apiVersion, kind: kindName, name, namespace } = this.tour.subject;
    const kind = catalog.find(apiVersion, kindName);
    if (
      !kind ||
      !(await confirmed("Start the tour again?", `The ${kindName} “${name}” is deleted first.`, "Delete it"))
    )
      return;
    const path = `${collectionPath(kind, namespace)}/${name}`;
    const release = toWire({ method: "PATCH", path, headers: {}, body: "metadata: {finalizers: null}" });
    try {
      await session.fetch(release.path, release);
      await session.fetch(path, { method: "DELETE" });
      workbench.closeWatch();
      this.set({ codes: new Map(), problem: "" });
    } catch (error) {
      this.set({ problem: messageOf(error) });
    }
  }

  #step(step: Step, index: number, current: number) {
    const code = this.codes.get(step);
    const { method, path } = this.#draft(step);
    const state = index === current ? "current" : index < current ? "done" : "ahead";
    const unexpected = code !== undefined && code !== step.expect;
    const startOver = html`<button class="button small" @click=${this.#startOver}>Start over</button>`;
    return html`<li class=${state}>
      <span class="number">${state === "done" ? icon("check") : index + 1}</span>
      <div>
        <div class="row"><h2 class="grow">${step.title}</h2>${code ? statusBadge(code) : nothing}</div>
        ${index === current ? prose(step.text) : nothing}
        ${index === current ? html`<p class="endpoint">${methodBadge(method)}<code>${path}</code></p>` : nothing}
        ${state === "done" ? prose(step.after) : nothing}
        ${unexpected ? notice("warning", `This step expects ${step.expect}. The cluster is not as the tour left it, or holds an earlier run.`, startOver) : nothing}
        <div class="row toolbar" ?hidden=${state === "ahead" || index < current - 1}>
          ${index === current ? html`<button class="button primary" aria-busy=${this.running} @click=${() => this.#run(step)}>${icon("play")}Run step ${index + 1}</button>` : nothing}
          ${code ? html`<button class="button small narrow-only" @click=${() => workbench.show(true)}>See the answer</button>` : nothing}
        </div>
      </div>
    </li>`;
  }

  protected override render() {
    const { title, summary, steps, subject, workloads } = this.tour;
    const waiting = steps.findIndex((step) => this.codes.get(step) !== step.expect);
    const kind = catalog.find(subject.apiVersion, subject.kind);
    const next = tours[tours.indexOf(this.tour) + 1];
    const turnOn = html`<button class="button small" @click=${() => controllers.choose("all")}>Turn them on</button>`;
    return html`<p class="eyebrow">Guided tour</p>
      <h1>${title}</h1>
      ${prose(summary)}
      ${workloads && controllers.mode && controllers.mode !== "all" ? notice("warning", "This tour needs the simulated workloads, which are off.", turnOn) : nothing}
      ${workloads && kind ? html`<kp-family .kind=${kind} .target=${subject}></kp-family>` : nothing}
      <ol class="steps">${steps.map((step, index) => this.#step(step, index, waiting < 0 ? steps.length : waiting))}</ol>
      ${this.problem ? notice("error", `${this.problem} Run the step again.`) : nothing}
      ${
        waiting < 0
          ? html`<div class="finish">${notice(
              "success",
              "That is the whole tour.",
              html`${next ? html`<a class="button small" href=${linkTo("tours", next.id)}>Next: ${next.title}</a>` : nothing}
                ${kind ? html`<a class="button small" href=${kindLink(kind)}>Reference of ${kind.name}</a>` : nothing}`,
            )}</div>`
          : nothing
      }`;
  }
}

customElements.define("kp-tour-page", TourPage);
