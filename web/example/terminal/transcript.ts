// What a block of commands shows under its buttons: its output as that comes, what the shell lacks, and how it ended.
import type { Missing } from "../../hosts/terminal/types.ts";
import { outputFilter, plain } from "../../terminal/output.ts";
import type { Block, Command } from "../block.ts";
import { make, scrolling } from "../nodes.ts";
import type { Step } from "../step.ts";

/** How many characters of the output stay on show. */
const keptLength = 100_000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the colours and cursor moves, which text cannot show.
const sequences = /\x1b\[[\d;:]*./g;

const lackOf: Record<Missing["kind"], (name: string) => string> = {
  command: (name) => `This page's shell has no command ${name}.`,
  flag: (name) => `This page's shell cannot do ${name}.`,
  network: (name) => `This page's shell has no network for ${name}.`,
};

export class Transcript {
  #block: Block;
  #signal: AbortSignal;
  #status = make("span", { class: "status open" }, "Running");
  #source = make("span", { class: "source" });
  #head = make("div", { class: "head" }, make("span", { role: "status" }, this.#status, " ", this.#source));
  #cut = make("p", { class: "partial", hidden: "" }, "The output is long, and only its end is shown.");
  #output = make("pre", { class: "body output", ...scrolling("Output") });
  #lacks = make("div");
  #filters = { stdout: outputFilter(), stderr: outputFilter() };
  #length = 0;

  constructor(step: Step, block: Block, signal: AbortSignal) {
    this.#block = block;
    this.#signal = signal;
    if (!block.check) this.#source.append("Live output");
    step.show(this.#head, this.#output, this.#lacks, this.#cut);
  }

  /** In a session, each command stands above its output, as it does in the block. */
  begin({ script }: Command): void {
    if (!this.#block.prompts || this.#block.commands?.length === 1) return;
    if (!/(?:^|\n)$/.test(this.#output.lastChild?.textContent ?? "")) this.#add(new Text("\n"));
    this.#add(make("b", {}, `$ ${script.replace(/\n.*/s, " …")}\n`));
  }

  /** The shell waits for the promise, so an endless output leaves the page time for the Stop button. */
  write(data: Uint8Array, stream: "stdout" | "stderr"): Promise<void> {
    // A check's output would give its script away.
    if (!this.#block.check && !this.#signal.aborted) {
      this.#add(new Text(plain(this.#filters[stream](data).replace(sequences, ""))));
    }
    return new Promise((resolve) => setTimeout(resolve));
  }

  #add(node: Node): void {
    const output = this.#output;
    const isFollowing = output.scrollTop + output.clientHeight > output.scrollHeight - 24;
    this.#length += node.textContent?.length ?? 0;
    output.append(node);
    if (this.#length > 2 * keptLength) {
      output.textContent = output.textContent.slice(-keptLength).replace(/^.*\n/, "");
      this.#length = keptLength;
      this.#cut.hidden = false;
    }
    if (isFollowing) output.scrollTop = output.scrollHeight;
  }

  lacks(command: Command, missing: Missing[]): void {
    for (const { line, kind, name } of missing) {
      this.#lacks.append(
        make("p", { class: "warning" }, make("b", {}, `Line ${command.line + line - 1} `), lackOf[kind](name)),
      );
    }
  }

  /** Adds what is offered once the block has ended. */
  offer(node: Node | string): void {
    this.#cut.after(node);
  }

  /** There is no exit status when the reader has stopped the block. */
  end(exitCode: number | undefined, button: Node | string): void {
    const { check, exit } = this.#block;
    const show = (text: string, tone: string, words?: string) => {
      Object.assign(this.#status, { textContent: text, className: `status ${tone}` });
      if (words) this.#source.textContent = words;
    };
    if (exitCode === undefined) show("Stopped", "open");
    else if (!check) show(`Exit ${exitCode}`, exitCode ? "" : "good");
    else if (this.#lacks.hasChildNodes()) show("Not known", "", "The check cannot run here.");
    else if (exitCode) show("Not yet", "open", "The cluster does not meet this.");
    else show("Done", "good", "The cluster meets this.");

    if (exit && exitCode !== undefined && exitCode !== Number(exit)) {
      this.#head.append(make("span", { class: "surprise" }, `The page expects ${exit}`));
    }
    this.#head.append(button);
  }
}
