// The shell of one cluster, which its steps and the reader's terminal share. This folder is a script of its own, which
// is fetched when commands first run.
import { abortWith } from "../../hosts/abort.ts";
import { messageOf } from "../../hosts/errors.ts";
import { newShell } from "../../hosts/terminal/shell.ts";
import type { Ending, Job, JobOptions, Shell, ShellFile } from "../../hosts/terminal/types.ts";
import type { Block } from "../block.ts";
import { explanationView } from "../explain.ts";
import { make } from "../nodes.ts";
import type { Connection } from "../send.ts";
import type { Asker, Outcome, Step } from "../step.ts";
import { editFile } from "./editor.ts";
import { mirrorsOf } from "./mirrors.ts";
import { playgroundButton } from "./playground.ts";
import { Transcript } from "./transcript.ts";
import { TerminalWindow } from "./window.ts";

/** How many of a block's writes and refused reads are explained. */
const mostExplained = 20;

interface Session extends Connection {
  steps: Step[];
  /** The steps whose turn has come, as they were then. */
  done: Map<Step, Block>;
}

export class Workspace {
  /** The steps whose commands have changed the cluster, a file or the current folder. */
  readonly writers = new Set<Step>();
  /** The checks that were met when they last ran. */
  readonly met = new Set<Step>();
  /** The reader has had the terminal, so the cluster may hold more than the steps made. */
  isReaders = false;

  #session: Session;
  #shell: Shell;
  #terminal: TerminalWindow;
  #folder = "";
  #files = new Map<string, ShellFile>();
  #written = new Map<Step, { path: string; body: string }>();
  /** How many jobs have not ended. */
  #jobs = 0;
  /** Counts what commands have changed. */
  #changes = 0;
  #loading?: Step;

  constructor(session: Session) {
    this.#session = session;
    const shell = newShell(session.fetch, {
      repeatable: true,
      addresses: mirrorsOf(session.steps.flatMap((step) => step.read().mirror)),
      edit: (file, signal) => {
        const ended = new AbortController();
        for (const cause of [signal, session.signal]) abortWith(ended, cause);
        return editFile(file, ended.signal);
      },
      onProgress: (progress) => this.#loading?.progress(progress),
      onFile: (file) => {
        this.#changes++;
        this.#files.set(file.path, file);
      },
      onRemoved: (removed) => {
        this.#changes++;
        for (const path of this.#files.keys()) if (`${path}/`.startsWith(`${removed}/`)) this.#files.delete(path);
      },
    });
    const start = shell.start.bind(shell);
    this.#shell = shell;
    shell.start = (script, options) => this.#follow(start(script, options));
    this.#terminal = new TerminalWindow(this.#shell);
    session.signal.addEventListener("abort", () => {
      this.#terminal.close();
      shell.close();
    });
  }

  /** The terminal's jobs pass through here too. */
  #follow(job: Job): Job {
    this.#jobs++;
    const ended = ({ folder }: Partial<Ending>) => {
      this.#jobs--;
      if (folder && folder !== this.#folder) this.#changes++;
      this.#folder = folder ?? this.#folder;
    };
    job.ended.then(ended, () => ended({}));
    return job;
  }

  async #start(target: Step): Promise<void> {
    if (this.#folder) return;
    target.say("Starting kubectl and the shell…");
    this.#loading = target;
    try {
      // An empty job gives the current folder.
      await this.#shell.start("", { onOutput() {} }).ended;
    } finally {
      this.#loading = undefined;
      target.progress();
    }
  }

  /** Writes the files whose turn has come, and those that the reader has edited since. */
  async #writeFiles(): Promise<void> {
    for (const [step, { file, body }] of this.#session.done) {
      const last = this.#written.get(step);
      if (!file || last?.body === body) continue;
      // An edit goes to where the file is, whatever the current folder has become.
      const path = last?.path ?? (/^[/~]/.test(file) ? file : `${this.#folder}/${file}`);
      await this.#shell.write([{ path, data: new TextEncoder().encode(body) }]);
      this.#written.set(step, { path, body });
      step.show();
      step.say(`Saved as ${path}.`);
    }
  }

  /** Writes a file now, for a reader who works in the terminal. */
  async save(step: Step): Promise<void> {
    this.#session.done.set(step, step.read());
    try {
      await this.#writeFiles();
    } catch (error) {
      this.#session.done.delete(step);
      step.say(messageOf(error), true);
    }
  }

  /** A reader who types a tutorial's commands presses no Run, which is what brings a file's turn. */
  #offerFiles(): void {
    for (const step of this.#session.steps) {
      if (!step.read().file || this.#written.has(step)) continue;
      const button = make("button", {}, "Save in the terminal's folder");
      button.onclick = () => this.save(step);
      step.show(make("div", { class: "head" }, button));
    }
  }

  #playgroundButton(step: Step): HTMLElement | "" {
    return step.playground && playgroundButton(step.playground, this.#session, () => [...this.#files.values()]);
  }

  async openTerminal(target: Step): Promise<void> {
    await this.#start(target);
    await this.#writeFiles();
    await this.#terminal.open(this.#folder, this.#playgroundButton(target), this.#session.signal);
    this.isReaders = true;
    this.#offerFiles();
    target.say("");
  }

  /** Runs each of a block's commands, whatever the status of the one before. */
  async run(step: Step, block: Block, { target, doing }: Asker): Promise<Outcome> {
    await this.#start(target);
    await this.#writeFiles();
    target.say(this.#jobs ? "Waiting for the command in the terminal to end…" : doing);

    const transcript = new Transcript(step, block, this.#session.signal);
    const changes = this.#changes;
    const explanations: string[] = [];
    const options: JobOptions = {
      onOutput: (data, stream) => transcript.write(data, stream),
      onRequest: async ({ method, status, explanation }) => {
        if (method !== "GET") this.#changes++;
        const [code, path] = await Promise.all([status, explanation]);
        const isOfNote = method !== "GET" || code === 401 || code === 403;
        if (path && isOfNote && explanations.length < mostExplained) explanations.push(path);
      },
    };
    let job: Job | undefined;
    let isStopped = false;
    let exitCode = 0;
    const offerStop = (stop?: () => void) => {
      for (const stoppable of [step, target]) stoppable.streaming(stop);
    };
    offerStop(() => {
      isStopped = true;
      job?.interrupt();
    });
    try {
      for (const command of block.commands ?? []) {
        if (isStopped) break;
        transcript.begin(command);
        job = this.#shell.start(command.script, options);
        const ending = await job.ended;
        transcript.lacks(command, ending.missing);
        exitCode = ending.exitCode;
      }
      if (!block.check) transcript.offer(await explanationView(this.#session.fetch, explanations));
    } finally {
      offerStop();
    }
    this.#session.signal.throwIfAborted();
    this.#terminal.showFolder(this.#folder);
    transcript.end(
      isStopped ? undefined : exitCode,
      step === target && !block.check ? this.#playgroundButton(step) : "",
    );

    if (!block.check && this.#changes !== changes) this.writers.add(step);
    if (block.check && !exitCode) this.met.add(step);
    else this.met.delete(step);
    return { isStopped, surprise: exitCode === Number(block.exit ?? 0) ? "" : `it ended with status ${exitCode}.` };
  }
}
