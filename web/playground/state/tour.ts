// How far the reader has come in one tour. It outlasts the tour's page, and is kept as long as the cluster is.

import { writeStored } from "../../terminal/stored.ts";
import { type ApiObject, type Fetch, findObject, messageOf, succeeded } from "../api/client.ts";
import { type Draft, initOf, isWatch, patchTypes, pathnameOf, toWire } from "../request/draft.ts";
import type { Exchange } from "../request/exchange.ts";
import { progressKey } from "../tours/cards.ts";
import type { Step, Tour } from "../tours/index.ts";
import type { Dock } from "./dock.ts";
import type { OwnController } from "./own-controller.ts";
import { followStored } from "./storage.ts";
import { Store } from "./store.ts";
import type { Workbench } from "./workbench.ts";

interface Progress {
  /** The code that each step was last answered with, or its command's exit status. */
  codes: number[];
  /** What `$VERSION` stands for. */
  version: string;
  /** The uid that the tour's first object had after the last step, or "". */
  uid: string;
}

/** How many milliseconds a step gives the reader's controller, whose code may have been changed. */
const longestWait = 20_000;

const start: Progress = { codes: [], version: "", uid: "" };

export class TourRun extends Store {
  progress = start;
  running = false;
  problem = "";
  /** The step whose request the reader is writing in the console. */
  writing: Step | undefined;
  readonly #key: string | undefined;

  constructor(
    private readonly fetch: Fetch,
    private readonly workbench: Workbench,
    private readonly dock: Dock,
    private readonly own: OwnController,
    readonly tour: Tour,
    stored: boolean,
  ) {
    super();
    workbench.addEventListener("answer", () => this.#answered(workbench.exchange));
    if (!stored) return;
    this.#key = progressKey(tour.id);
    followStored<Progress>(this.#key, (progress) => {
      this.progress = Array.isArray(progress?.codes) ? progress : start;
      this.changed();
    });
  }

  /** The index of the step to run, which at the end is the number of steps. */
  get current(): number {
    const waiting = this.tour.steps.findIndex((step, index) => this.progress.codes[index] !== step.expect);
    return waiting < 0 ? this.tour.steps.length : waiting;
  }

  get finished(): boolean {
    return this.current === this.tour.steps.length;
  }

  get hasController(): boolean {
    return this.tour.steps.some((step) => step.controller);
  }

  draft({ request = "", patch, body = "" }: Step): Draft {
    const [method = "", path = ""] = request.replace("$VERSION", this.progress.version).split(" ");
    return { method, path, headers: patch ? { "Content-Type": patchTypes[patch] } : {}, body };
  }

  #keep(progress: Progress): void {
    this.progress = progress;
    this.writing = undefined;
    if (this.#key) writeStored(this.#key, progress);
    this.changed();
  }

  forget(): void {
    this.#keep(start);
  }

  async #uid(): Promise<string> {
    return (await findObject(this.fetch, this.tour.objects[0]))?.metadata.uid ?? "";
  }

  /** Goes back to the first step if the tour's object was deleted or replaced while its page was closed. */
  async check(): Promise<void> {
    const { progress } = this;
    if (!progress.codes.length) return;
    const uid = await this.#uid().catch(() => progress.uid);
    const fits = uid === progress.uid || (this.finished && !uid);
    if (!fits && progress === this.progress && !this.running) this.forget();
  }

  async #work(work: () => Promise<void>): Promise<void> {
    if (this.running) return;
    Object.assign(this, { running: true, problem: "" });
    this.changed();
    await work().catch((error) => {
      this.problem = messageOf(error);
    });
    this.running = false;
    this.changed();
  }

  run(step: Step): Promise<void> {
    const { workbench } = this;
    const { command, controller } = step;
    if (controller) return this.#work(() => this.#startController(step, controller));
    if (command) return this.#work(() => this.#runCommand(step, command));
    return this.#work(async () => {
      this.writing = undefined;
      const sofar = this.tour.steps.slice(0, this.current + 1);
      const watching = sofar.findLast((each) => each.stopsWatch || isWatch(this.draft(each)));
      if (step.stopsWatch) workbench.watch?.stop();
      // A reload ends the watch that this step expects to be open.
      if (watching && watching !== step && !watching.stopsWatch && !workbench.watch?.open) {
        await workbench.send(this.draft(watching));
      }
      if (step.stopsController) this.own.run?.stop();
      if (step.awaits) await this.#await(this.draft(step).path, step.awaits);
      const exchange = await workbench.send(this.draft(step));
      if (exchange) await this.#record(step, exchange.response.status, exchange.value);
      else this.problem = workbench.problem?.message ?? "";
    });
  }

  async #startController(step: Step, example: string): Promise<void> {
    const { startExample } = await import("../reconcile/start.ts");
    if (await startExample(example)) await this.#record(step, 0);
  }

  async #await(path: string, text: string): Promise<void> {
    const end = Date.now() + longestWait;
    while (this.own.run?.active && Date.now() < end && !(await (await this.fetch(path)).text()).includes(text)) {
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  }

  async #runCommand(step: Step, command: string): Promise<void> {
    const ending = await (await this.dock.show())?.run(command);
    if (!ending) throw new Error("The terminal did not start.");
    await this.#record(step, ending.exitCode);
  }

  /** Opens a step's request with its exercise left blank. The step counts when the reader sends it. */
  write(step: Step): void {
    const draft = this.draft(step);
    this.workbench.open({ ...draft, body: draft.body.replace(step.exercise ?? "", "") });
    this.workbench.show(true);
    this.writing = step;
    this.changed();
  }

  #answered(exchange: Exchange | undefined): void {
    const step = this.writing;
    if (!step || exchange?.response.status !== step.expect || exchange.dryRun) return;
    const { method, path } = this.draft(step);
    if (exchange.draft.method !== method || pathnameOf(exchange.draft.path) !== pathnameOf(path)) return;
    this.#work(() => this.#record(step, exchange.response.status, exchange.value));
  }

  async #record(step: Step, code: number, value?: unknown): Promise<void> {
    if (step.cleansUp && code === step.expect) await this.#deleteObjects();
    const kept = step.keepsVersion ? (value as ApiObject | undefined)?.metadata?.resourceVersion : undefined;
    const codes = [...this.progress.codes.slice(0, this.tour.steps.indexOf(step)), code];
    this.#keep({ codes, version: kept ?? this.progress.version, uid: await this.#uid() });
  }

  /** The paths of the tour's objects that exist. */
  async leftovers(): Promise<string[]> {
    const found = await Promise.all(this.tour.objects.map((path) => findObject(this.fetch, path)));
    return this.tour.objects.filter((_, index) => found[index]);
  }

  async #deleteObjects(): Promise<void> {
    // It would make them again.
    if (this.hasController) this.own.run?.stop();
    for (const path of await this.leftovers()) {
      const release = toWire({ method: "PATCH", path, headers: {}, body: "metadata: {finalizers: null}" });
      await this.fetch(release.path, initOf(release));
      const response = await this.fetch(path, { method: "DELETE" });
      // An object that was being deleted went with its finalizers.
      if (response.status !== 404) await succeeded(response);
    }
  }

  startOver(): Promise<void> {
    return this.#work(async () => {
      await this.#deleteObjects();
      this.workbench.closeWatch();
      this.forget();
    });
  }
}
