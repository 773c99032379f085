// Reads commands from the keys, and runs each in the shell.

import { messageOf } from "../hosts/errors.ts";
import type { CommandRequest, Ending, Job, Shell, Size } from "../hosts/terminal/types.ts";
import { listOf, sharedStart } from "./choices.ts";
import type { History } from "./history.ts";
import { type Action, interruptKey, type Key, keysIn, keysTypedAhead, withoutMarks } from "./keys.ts";
import { Line } from "./line.ts";
import { outputFilter, plain } from "./output.ts";
import type { Input, Screen } from "./screen.ts";

const homeFolder = "/home/user";

interface Surroundings {
  shell: Shell;
  screen: Screen;
  history: History;
  size(): Size;
  /** Says whether the shell has started. If it has not, the reader has been told why. */
  load(): Promise<boolean>;
  onRunning(running: boolean): void;
  onRequest?(request: CommandRequest, job: Job): void;
}

export class Prompt {
  #folder = homeFolder;
  #line = new Line();
  #keys: Key[] = [];
  #job: Job | undefined;
  /** Keys are dealt with in order, though some must wait for the shell. */
  #work: Promise<unknown> = Promise.resolve();
  #giveUp = () => {};

  constructor(private readonly around: Surroundings) {}

  /** Whether Tab has nothing to do. */
  get isBlank(): boolean {
    return !this.#job && !this.#line.text && !this.#keys.length;
  }

  get #input(): Input {
    const path = `${plain(this.#folder).replace(/\s/g, " ")}/`.replace(new RegExp(`^${homeFolder}/`), "~/");
    const folder = path.slice(0, -1);
    const room = this.around.size().columns >> 1;
    const { text, cursor } = this.#line;
    return { prompt: `${folder.length > room ? `…${folder.slice(-room)}` : folder} $ `, text, cursor };
  }

  show(folder = this.#folder): void {
    this.#folder = folder;
    if (!this.#job) this.around.screen.show(this.#input);
  }

  type(data: string): void {
    if (this.#job) {
      this.#job.input(withoutMarks(data));
    } else if (data === interruptKey) {
      this.interrupt();
      this.#inTurn(async () => {
        this.around.screen.leave(this.#input, "^C");
        this.#line.set("");
        this.around.history.rewind();
      });
    } else {
      this.#keys = this.#keys.concat(keysIn(data));
      this.#inTurn(async () => {});
    }
  }

  /** Ends the running command or the wait for the shell, and drops the keys that wait with it. */
  interrupt(): void {
    this.#keys = [];
    this.#giveUp();
    this.#job?.interrupt();
  }

  resized(): void {
    this.#job?.resize(this.around.size());
    this.show();
  }

  /** What the reader was writing comes back afterwards. */
  run(script: string): Promise<Ending | undefined> {
    this.interrupt();
    return this.#inTurn(
      async () => (await this.#ask(async () => true as const)) && this.#execute(plain(script).trimEnd()),
    );
  }

  /** Does the work after all that came before it, and then the keys that have come meanwhile. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#work.then(work);
    this.#work = done.then(async () => {
      for (let key = this.#keys.shift(); key; key = this.#keys.shift()) {
        if ("text" in key) this.#line.insert(key.text);
        else await this.#press(key.action);
      }
      this.show();
    });
    return done;
  }

  /** Asks the shell once it has started. Undefined if it fails, or the reader gives up first. */
  #ask<T>(question: () => Promise<T>): Promise<T | undefined> {
    this.show();
    return new Promise((resolve) => {
      this.#giveUp = () => resolve(undefined);
      const answer = this.around.load().then((loaded) => (loaded ? question() : undefined));
      answer.then(resolve, (error) => resolve(this.#complain(error)));
    });
  }

  #complain(error: unknown): undefined {
    this.around.screen.print(`\x1b[31m${plain(messageOf(error))}\x1b[m\n`);
  }

  async #press(action: Action): Promise<void> {
    const { history, screen } = this.around;
    const line = this.#line;
    if (action === "enter") return this.#enter();
    if (action === "complete") return this.#complete();
    if (action === "clear") return screen.print("\x1b[H\x1b[2J");
    if (line.edit(action)) return;
    if (action !== "up" && action !== "down" && action !== "search") return;
    const recalled = action === "down" ? history.newer() : history.older(line.text, action === "search");
    if (recalled !== undefined) line.set(recalled);
  }

  async #enter(): Promise<void> {
    const { shell, screen } = this.around;
    const { text } = this.#line;
    if (!text.trim()) {
      screen.leave(this.#input);
      return this.#line.set("");
    }
    const unfinished = await this.#ask(() => shell.isUnfinished(text));
    if (unfinished === undefined) {
      // The command stays, to be tried again, and the next ones must not be added to it.
      this.#keys = [];
      return;
    }
    this.#line.set(unfinished ? `${text}\n` : "");
    if (!unfinished) await this.#execute(text);
  }

  async #complete(): Promise<void> {
    const { shell, screen, size } = this.around;
    const completion = await this.#ask(() => shell.complete(this.#line.before));
    if (!completion?.words.length) return;
    const { replaces, words } = completion;
    const start = sharedStart(words);
    if (words.length === 1 || start.length > replaces.length) return this.#line.insert(start, replaces.length);
    screen.leave(this.#input);
    screen.print(listOf(words, size().columns, size().rows));
  }

  /** Output that comes while there is a prompt is shown in whole lines, since each piece moves the prompt down. */
  #printer(): (text: string) => Promise<void> {
    const { screen } = this.around;
    let held = "";
    let timer: ReturnType<typeof setTimeout> | undefined;
    return async (text) => {
      const all = held + text;
      const end = this.#job || all.length > 4096 ? all.length : all.lastIndexOf("\n") + 1;
      held = all.slice(end);
      clearTimeout(timer);
      if (held) {
        timer = setTimeout(() => {
          screen.print(held);
          held = "";
        }, 200);
      }
      if (end) await screen.print(all.slice(0, end));
    };
  }

  async #execute(script: string): Promise<Ending | undefined> {
    const { shell, screen, history, size, onRunning, onRequest } = this.around;
    screen.leave({ ...this.#input, text: script });
    history.add(script);
    const filters = { stdout: outputFilter(), stderr: outputFilter() };
    const print = this.#printer();
    const job = shell.start(script, {
      terminal: size(),
      onOutput: (data, stream) => print(filters[stream](data)),
      onRequest: onRequest && ((request) => onRequest(request, job)),
    });
    this.#job = job;
    onRunning(true);
    if (this.#keys.length) job.input(this.#keys.splice(0).reduce((all, key) => all + key.bytes, ""));
    const ending = await job.ended.catch((error) => this.#complain(error));
    this.#job = undefined;
    this.#folder = ending?.folder ?? this.#folder;
    this.#keys = keysTypedAhead(ending?.unread ?? "");
    history.rewind();
    onRunning(false);
    return ending;
  }
}
