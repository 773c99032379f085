// <kubepen-example>: the controls and the answer around one code block. The block stays in the page's own
// tree, so that it keeps the site's look.
import { highlight } from "../answers/highlight.ts";
import { readBlock, readRecorded, tidy } from "./block.ts";
import { attributesOf, codeText, frameOf, tag } from "./page.ts";
import { defaults, loaded, loadLive } from "./script.ts";
import type { Answer, Progress, Step } from "./step.ts";
import { answerView, make, partialView, sheet } from "./view.ts";

/** How many pieces of a stream stay on show. */
const keptPieces = 500;

const reason = (error: unknown) => (error instanceof Error ? error.message : String(error));

export class ExampleElement extends HTMLElement {
  #pre?: HTMLElement;
  #recorded?: Answer;
  #stop?: () => void;
  /** The run that has not ended, which Reset cancels. */
  #running?: AbortController;

  #slot = make("slot");
  #editor = make("textarea", { "aria-label": "Example", spellcheck: "false", autocapitalize: "off", wrap: "off" });
  #runButton = make("button", { class: "run" }, "Run");
  #editButton = make("button", {}, "Edit");
  #resetButton = make("button", {}, "Reset");
  #progress = make("progress", { "aria-label": "Loading the cluster", hidden: "" });
  #note = make("span", { class: "note", role: "status" });
  #answer = make("div", { class: "answer" });

  #step: Step = {
    read: () => readBlock(this.#text(), defaults, attributesOf(this)),
    answer: (answer) => {
      const shown = answer ?? this.#recorded;
      this.#answer.replaceChildren(...(shown ? answerView(shown, answer ? "Live answer" : "Recorded answer") : []));
      if (answer?.partial && this.#isEdited()) this.#answer.querySelector(".body")?.after(partialView(answer.partial));
    },
    append: (text) => {
      const body = this.#answer.querySelector("pre");
      if (!body) return;
      const following = body.scrollTop + body.clientHeight > body.scrollHeight - 24;
      body.append(make("span", {}, highlight(text)));
      if (body.childElementCount > keptPieces) body.firstElementChild?.remove();
      if (following) body.scrollTop = body.scrollHeight;
    },
    streaming: (stop) => {
      this.#stop = stop;
      this.#runButton.textContent = stop ? "Stop" : "Run";
    },
    say: (text, isError = false) => {
      this.#note.textContent = text;
      this.#note.classList.toggle("error", isError);
    },
  };

  /** Takes charge of a block and of its recorded answer. The script calls it; it is not for pages. */
  adopt(pre: HTMLElement, recorded?: HTMLElement): void {
    if (this.#pre === pre) return;
    if (!this.#pre) this.#build();
    this.#pre = pre;
    this.#recorded = recorded && readRecorded(codeText(recorded));
    if (recorded && this.#recorded) frameOf(recorded).style.setProperty("display", "none", "important");
    this.#step.answer();
  }

  disconnectedCallback(): void {
    // An element that is only being moved is back before the microtask.
    queueMicrotask(() => this.isConnected || this.#dropCluster());
  }

  #build(): void {
    const buttons = [this.#runButton, this.#editButton, this.#resetButton];
    const bar = make("div", { class: "bar" }, ...buttons, this.#progress, this.#note);
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#slot, make("div", { class: "panel" }, this.#editor, bar, this.#answer));
    this.#editor.hidden = true;

    this.#runButton.onclick = ({ detail }) => {
      // The second click of a double click would stop what the first has started, or start what it has stopped.
      if (detail > 1) return;
      if (this.#stop) this.#stop();
      else this.#run();
    };
    this.#editButton.onclick = () => this.#edit();
    this.#resetButton.onclick = () => this.#reset();
    this.#editor.oninput = () => this.#fitEditor();
    this.#editor.onkeydown = (event) => {
      // A site's own shortcuts see only our host, not a text field, and would take the reader's keys.
      event.stopPropagation();
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#run();
    };
    // A pointer that rests while the page scrolls under it does not move, and so is not taken for intent.
    for (const button of [this.#runButton, this.#editButton]) {
      for (const type of ["pointermove", "pointerdown", "focus"]) button.addEventListener(type, this.#prepare);
    }
  }

  #text(): string {
    return this.#editor.hidden ? codeText(this.#pre ?? this) : tidy(this.#editor.value);
  }

  #isEdited(): boolean {
    return this.#text() !== codeText(this.#pre ?? this);
  }

  /** The examples that share this one's cluster, in the order of the page. */
  #companions(): ExampleElement[] {
    const { cluster } = this.#step.read();
    if (!cluster || !this.isConnected) return [this];
    return [...document.querySelectorAll<ExampleElement>(tag)].filter(
      (other) => other.#pre && other.#step.read().cluster === cluster,
    );
  }

  #steps(): Step[] {
    return this.#companions().map((example) => example.#step);
  }

  #showProgress = (progress: Progress): void => {
    this.#progress.hidden = false;
    if (progress.total) this.#progress.value = progress.loaded / progress.total;
  };

  async #start() {
    try {
      const live = await loadLive();
      await live.prepare(this.#showProgress);
      return live;
    } finally {
      this.#progress.hidden = true;
    }
  }

  static #prepared = false;

  #prepare = (): void => {
    const { connection } = navigator as { connection?: { saveData?: boolean } };
    if (ExampleElement.#prepared || connection?.saveData) return;
    ExampleElement.#prepared = true;
    // Run tries again, and reports a failure.
    this.#start().catch(() => {});
  };

  async #run(): Promise<void> {
    if (this.#running) return;
    const running = new AbortController();
    const { signal } = running;
    this.#setRunning(running);
    this.#step.say("Starting the cluster…");
    try {
      const live = await this.#start().catch((error) => {
        throw new Error(`The cluster did not start. ${reason(error)}`);
      });
      await live.run(this.#step, this.#steps(), signal);
    } catch (error) {
      if (!signal.aborted) this.#step.say(reason(error), true);
    } finally {
      if (!signal.aborted) this.#setRunning();
    }
  }

  #setRunning(running?: AbortController): void {
    this.#running = running;
    this.#runButton.ariaDisabled = running ? "true" : null;
  }

  #edit(): void {
    this.#editor.value = this.#text();
    this.#editor.hidden = false;
    this.#slot.hidden = true;
    this.#fitEditor();
    this.#editor.focus();
  }

  #fitEditor(): void {
    this.#editor.rows = this.#editor.value.split("\n").length;
  }

  #reset(): void {
    this.#dropCluster();
    this.#editor.hidden = true;
    this.#slot.hidden = false;
  }

  #dropCluster(): void {
    for (const example of this.#companions()) {
      example.#running?.abort();
      example.#setRunning();
      example.#step.say("");
    }
    loaded?.reset(this.#steps());
  }
}
