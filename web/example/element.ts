// <kubepen-example>: the controls and the answer around one code block. The block stays in the page's own
// tree, so that it keeps the site's look.
import { highlight } from "../answers/highlight.ts";
import { readRecorded, tidy } from "./block.ts";
import { codeText, frameOf } from "./markup.ts";
import { make } from "./nodes.ts";
import { type Found, readExample } from "./page.ts";
import { defaults, loaded, loadLive, playground } from "./script.ts";
import type { Answer, Step } from "./step.ts";
import { answerView, partialView, sheet } from "./view.ts";

/** How many pieces of a stream stay on show. */
const keptPieces = 500;

const reason = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** An element may be in a shadow root, where no search of the page finds it. Its block never is. */
const owners = new WeakMap<Element, ExampleElement>();

export class ExampleElement extends HTMLElement {
  #found?: Found;
  #recorded?: Answer;
  #stop?: () => void;
  #runLabel = "";
  /** The run that has not ended, which Reset cancels. */
  #running?: AbortController;

  #slot = make("slot");
  #editor = make("textarea", { "aria-label": "Example", spellcheck: "false", autocapitalize: "off", wrap: "off" });
  #runButton = make("button", { class: "run" });
  #editButton = make("button", {}, "Edit");
  #resetButton = make("button", {}, "Reset");
  #terminalButton = make("button", {}, "Terminal");
  #solutionButton = make("button", {}, "Show solution");
  #caption = make("p", { class: "caption" });
  #progress = make("progress", { "aria-label": "Loading the cluster", hidden: "" });
  #note = make("span", { class: "note", role: "status" });
  #answer = make("div", { class: "answer" });

  #step: Step = {
    playground,
    read: () => readExample(this.#found as Found, this.#text(), defaults),
    show: (...nodes) => this.#answer.replaceChildren(...nodes),
    answer: (answer) => {
      const shown = answer ?? this.#recorded;
      this.#step.show(...(shown ? answerView(shown, answer ? "Live answer" : "Recorded answer") : []));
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
      this.#showRun();
    },
    say: (text, isError = false) => {
      this.#note.textContent = text;
      this.#note.classList.toggle("error", isError);
    },
    progress: (progress) => {
      this.#progress.hidden = !progress;
      if (progress?.total) this.#progress.value = progress.loaded / progress.total;
    },
  };

  /** Takes charge of a block and of its recorded answer. The script calls it; it is not for pages. */
  adopt(found: Found): void {
    const before = this.#found;
    this.#found = found;
    if (before?.pre === found.pre && before.role === found.role) return;
    if (!before) this.#build();
    owners.set(found.pre, this);
    const { recorded } = found;
    this.#recorded = recorded && readRecorded(recorded.text);
    if (recorded && this.#recorded) {
      const frame = (this.matches(".boxed") && recorded.box) || frameOf(recorded.pre);
      frame.style.setProperty("display", "none", "important");
    }
    this.#step.answer();
    this.#arrange(true);
  }

  disconnectedCallback(): void {
    // An element that is only being moved is back before the microtask.
    queueMicrotask(() => this.isConnected || !this.#found || this.#dropCluster());
  }

  #build(): void {
    const buttons = [this.#solutionButton, this.#runButton, this.#editButton, this.#resetButton, this.#terminalButton];
    const bar = make("div", { class: "bar" }, ...buttons, this.#progress, this.#note);
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet()];
    root.append(this.#slot, make("div", { class: "panel" }, this.#caption, this.#editor, bar, this.#answer));

    this.#runButton.onclick = ({ detail }) => {
      // The second click of a double click would stop what the first has started, or start what it has stopped.
      if (detail > 1) return;
      if (this.#stop) this.#stop();
      else this.#run();
    };
    this.#editButton.onclick = () => this.#edit();
    this.#resetButton.onclick = () => this.#reset();
    this.#terminalButton.onclick = () => this.#run("openTerminal");
    this.#solutionButton.onclick = () => {
      this.#arrange();
      this.#runButton.focus();
    };
    this.#editor.oninput = () => this.#fitEditor();
    this.#editor.onchange = () => loaded?.save(this.#step);
    this.#editor.onkeydown = (event) => {
      // A site's own shortcuts see only our host, not a text field, and would take the reader's keys.
      event.stopPropagation();
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !this.#runButton.hidden) this.#run();
    };
    // A pointer that rests while the page scrolls under it does not move, and so is not taken for intent.
    for (const button of [this.#runButton, this.#editButton, this.#terminalButton]) {
      for (const type of ["pointermove", "pointerdown", "focus"]) button.addEventListener(type, this.#prepare);
    }
  }

  /** Shows the block as its author wrote it, with the controls for its kind. Only a solution can be folded. */
  #arrange(fold = false): void {
    this.#editor.hidden = true;
    const { commands, file, check, task, solution } = this.#step.read();
    const isFolded = fold && !!solution;
    this.#slot.hidden = isFolded || !!check;
    this.#solutionButton.hidden = !isFolded;
    this.#answer.hidden = this.#resetButton.hidden = isFolded;
    this.#runButton.hidden = isFolded || !!file;
    this.#editButton.hidden = isFolded || !!check;
    this.#terminalButton.hidden = isFolded || !commands;
    this.#editor.ariaLabel = file ?? "Example";
    this.#caption.hidden = !check;
    this.#caption.replaceChildren(make("b", {}, "Exercise"), ` ${task ?? ""}`);
    this.#note.dataset.rest = file ? `Later steps read this as ${file}.` : "";
    this.#runLabel = check ? "Check" : "Run";
    this.#showRun();
  }

  #showRun(): void {
    this.#runButton.textContent = this.#stop ? "Stop" : this.#runLabel;
    this.#runButton.ariaDisabled = this.#running && !this.#stop ? "true" : null;
  }

  #text(): string {
    return this.#editor.hidden ? this.#authorsText() : tidy(this.#editor.value);
  }

  #authorsText(): string {
    return codeText(this.#found?.pre ?? this);
  }

  #isEdited(): boolean {
    return this.#text() !== this.#authorsText();
  }

  /** The examples that share this one's cluster, in the order of the page. */
  #companions(): ExampleElement[] {
    const { cluster } = this.#step.read();
    if (!cluster || !this.isConnected) return [this];
    return [...document.querySelectorAll("pre")].flatMap((pre) => {
      const other = owners.get(pre);
      return other && other.#found?.pre === pre && other.#step.read().cluster === cluster ? other : [];
    });
  }

  #steps(): Step[] {
    return this.#companions().map((example) => example.#step);
  }

  async #start() {
    try {
      const live = await loadLive();
      await live.prepare(this.#step.progress);
      return live;
    } finally {
      this.#step.progress();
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

  async #run(action: "run" | "openTerminal" = "run"): Promise<void> {
    if (this.#running) return;
    const running = new AbortController();
    const { signal } = running;
    this.#setRunning(running);
    this.#step.say("Starting the cluster…");
    try {
      const live = await this.#start().catch((error) => {
        throw new Error(`The cluster did not start. ${reason(error)}`);
      });
      await live[action](this.#step, this.#steps(), signal);
    } catch (error) {
      if (!signal.aborted) this.#step.say(reason(error), true);
    } finally {
      if (!signal.aborted) this.#setRunning();
    }
  }

  #setRunning(running?: AbortController): void {
    this.#running = running;
    this.#showRun();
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
    this.#arrange();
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
