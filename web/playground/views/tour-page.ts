// A tour: steps that each send one request through the console, run a command in the terminal, or start a controller.

import { html, nothing } from "lit";
import { addressOf } from "../api/paths.ts";
import { catalog, controllers, workbench } from "../state/app.ts";
import { kindLink, linkTo } from "../state/route.ts";
import type { TourRun } from "../state/tour.ts";
import { tourRuns } from "../state/tour-runs.ts";
import { type Step, tours } from "../tours/index.ts";
import { confirmed } from "./dialog.ts";
import "./family.ts";
import { icon } from "./icons.ts";
import { codeBlock, methodBadge, notice, prose, statusBadge } from "./parts.ts";
import { View } from "./view.ts";

/** The kind and the name of the object at one of a tour's paths. */
function objectAt(path: string) {
  const { group, version, plural, namespace, name = "" } = addressOf(path) ?? {};
  const kind = catalog.kinds.find((each) => each.group === group && each.version === version && each.plural === plural);
  return { kind, target: { name, namespace: namespace || undefined } };
}

class TourPage extends View {
  declare tourId: string;
  lacksEditor = false;
  #shown = 0;

  get run(): TourRun {
    return tourRuns.get(this.tourId) as TourRun;
  }

  protected override stores = () => [catalog, controllers, workbench, this.run];

  protected override firstUpdated(): void {
    this.run.check();
    if (this.run.hasController) import("./own-controller.ts").catch(() => this.set({ lacksEditor: true }));
    if (this.run.tour.workloads) controllers.follow(this.signal);
  }

  protected override updated(): void {
    const { current } = this.run;
    if (current === this.#shown) return;
    this.#shown = current;
    const next = this.querySelector<HTMLElement>(".current .primary, .finish a");
    // The keyboard follows the tour, so that Enter alone walks through it.
    if (this.contains(document.activeElement)) next?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: "nearest" });
    // By the next frame, a controller's editor and log have taken their room above it.
    if (this.run.hasController) requestAnimationFrame(() => next?.scrollIntoView({ block: "nearest" }));
  }

  async #startOver(): Promise<void> {
    const names = (await this.run.leftovers())
      .map(objectAt)
      .map(({ kind, target }) => `the ${kind?.name} “${target.name}”`);
    const consequence = `This deletes ${new Intl.ListFormat("en").format(names)} first.`;
    if (
      names.length &&
      !(await confirmed("Start the tour again?", consequence, names.length > 1 ? "Delete them" : "Delete it"))
    )
      return;
    await this.run.startOver();
  }

  #startOverButton() {
    return html`<button class="button small" ?disabled=${this.run.running} @click=${() => this.#startOver()}>Start over</button>`;
  }

  #current(step: Step, index: number) {
    const { run } = this;
    const { method, path } = run.draft(step);
    const causes = step.command ? "The cluster, the terminal's folder or kubectl's namespace" : "The cluster";
    const otherwise = step.otherwise ?? `${causes} is not as the tour left it, or an earlier run is in the way.`;
    const failed = run.progress.codes[index] !== undefined;
    return html`${prose(step.text)}
      ${step.command ? codeBlock("The step's commands", step.command.trimEnd(), false) : step.controller ? nothing : html`<p class="endpoint">${methodBadge(method)}<code>${path}</code></p>`}
      ${failed ? notice("warning", `This step expects ${step.command ? "the exit status " : ""}${step.expect}. ${otherwise}`, this.#startOverButton()) : nothing}
      ${run.writing === step ? notice("info", "Fill in the empty expression in the console, and press Send. Or run the step, which fills it in for you.") : nothing}
      <div class="row toolbar">
        <button class="button primary" aria-busy=${run.running} @click=${() => run.run(step)}>${icon("play")}Run step ${index + 1}</button>
        ${step.exercise ? html`<button class="button" @click=${() => run.write(step)}>${icon("pen")}Write it yourself</button>` : nothing}
        ${failed ? this.#seeAnswer(step) : nothing}
      </div>`;
  }

  #seeAnswer({ command, controller }: Step) {
    if (command || controller || !workbench.exchange) return nothing;
    return html`<button class="button small narrow-only" @click=${() => workbench.show(true)}>See the answer</button>`;
  }

  #step(step: Step, index: number) {
    const { current, progress } = this.run;
    const code = progress.codes[index];
    const state = index === current ? "current" : index < current ? "done" : "ahead";
    const latest = index === progress.codes.length - 1;
    return html`<li class=${state}>
      <span class="number">${state === "done" ? icon("check") : index + 1}</span>
      <div>
        <div class="row"><h2 class="grow">${step.title}</h2>${code === undefined || step.controller ? nothing : statusBadge(step.command ? `exit ${code}` : code)}</div>
        ${state === "current" ? this.#current(step, index) : nothing}
        ${index === current - 1 && this.run.tour.steps.slice(0, current).some((each) => each.controller) ? html`<kp-own-controller></kp-own-controller>` : nothing}
        ${state === "done" ? html`${prose(step.after)}<div class="row toolbar narrow-only" ?hidden=${!latest}>${this.#seeAnswer(step)}</div>` : nothing}
      </div>
    </li>`;
  }

  protected override render() {
    const { tour, current, finished, problem, progress } = this.run;
    const { title, summary, steps, objects, workloads } = tour;
    const { kind, target } = objectAt(objects[0]);
    const next = tours[tours.indexOf(tour) + 1];
    const turnOn = html`<button class="button small" @click=${() => controllers.choose("cloud")}>Turn them on</button>`;
    return html`<p class="eyebrow">Guided tour</p>
      <h1>${title}</h1>
      ${prose(summary)}
      ${workloads && ["none", "lifecycle"].includes(controllers.mode) ? notice("warning", "This tour needs the simulated workloads, which are off.", turnOn) : nothing}
      ${workloads && kind && !steps[0]?.command ? html`<kp-family .kind=${kind} .target=${target}></kp-family>` : nothing}
      <ol class="steps">${steps.map((step, index) => this.#step(step, index))}</ol>
      ${this.lacksEditor ? notice("error", "The controller's editor could not be downloaded. Check the connection, and reload.") : nothing}
      ${problem ? notice("error", `${problem} Try it again.`) : nothing}
      ${current && !finished && progress.codes[current] === undefined ? html`<div class="row">${this.#startOverButton()}</div>` : nothing}
      ${
        finished
          ? html`<div class="finish">${notice(
              "success",
              "That is the whole tour.",
              html`${next ? html`<a class="button small" href=${linkTo("tours", next.id)}>Next: ${next.title}</a>` : nothing}
                ${kind ? html`<a class="button small" href=${kindLink(kind)}>Reference of ${kind.name}</a>` : nothing}
                ${this.#startOverButton()}`,
            )}</div>`
          : nothing
      }`;
  }
}

customElements.define("kp-tour-page", TourPage);
