// A shell that outlives its Worker. It keeps the files and the variables, and gives them to a new Worker after a hang.

import { ClosedError } from "../errors.ts";
import type { Fetch } from "../manifests.ts";
import type { Bytes } from "../protocol.ts";
import { realm } from "../realm.ts";
import type { Message } from "./messages.ts";
import { Session, type StoppedError } from "./session.ts";
import type { Completion, Ending, Job, JobOptions, Shell, ShellFile, ShellOptions } from "./types.ts";

/** How long a Worker may be deaf, in milliseconds, after a Ctrl-C and after a question. */
const patience = { interruption: 2000, question: 20_000 };

const interrupted = 130;
const aborted = 134;

const encode = (text: string) => new realm.TextEncoder().encode(text);

export function newShell(fetch: Fetch, options: ShellOptions = {}): Shell {
  return new LastingShell(fetch, options);
}

class LastingShell implements Shell {
  readonly #fetch: Fetch;
  readonly #options: ShellOptions;
  readonly #files: Map<string, ShellFile>;
  /** The script that restores the variables and the folder, as they were when the last job ended. */
  #state = "";
  #folder = "/home/user";
  #session: Session | undefined;
  #opening: Promise<Session> | undefined;
  /** Jobs wait here and not in the Worker, so that they outlive one that has to be ended. */
  #lastTurn: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(fetch: Fetch, options: ShellOptions) {
    this.#fetch = fetch;
    this.#options = options;
    this.#files = new Map(options.files?.map((file) => [file.path, file]));
  }

  async ready(): Promise<void> {
    await this.#open();
  }

  #open(): Promise<Session> {
    if (this.#isClosed) return Promise.reject(new ClosedError());
    if (this.#session?.hasStopped) this.#opening = undefined;
    this.#opening ??= this.#newSession().catch((error) => {
      this.#session?.thread.end();
      this.#opening = undefined;
      throw this.#isClosed ? new ClosedError() : error;
    });
    return this.#opening;
  }

  async #newSession(): Promise<Session> {
    const { addresses = {}, edit, repeatable = false, onFile, onRemoved } = this.#options;
    let isRestoring = true;
    const session = new Session(this.#fetch, {
      ...this.#options,
      onFile: (file) => {
        if (isRestoring) return;
        this.#files.set(file.path, file);
        onFile?.(file);
      },
      onRemoved: (path) => {
        for (const known of this.#files.keys()) if (`${known}/`.startsWith(`${path}/`)) this.#files.delete(known);
        onRemoved?.(path);
      },
    });
    this.#session = session;
    await session.thread.started;
    session.thread.send({ type: "open", settings: { addresses: Object.keys(addresses), editor: !!edit, repeatable } });
    // A kept file that no longer fits must not keep the shell from starting. It stays kept.
    await Promise.all([...this.#files.values()].map((file) => session.ask(writing(file), file.data).answer));
    const { id, answer } = session.ask({ type: "run", script: this.#state }, undefined, { onOutput() {} });
    session.thread.send({ type: "endInput", id });
    await answer;
    isRestoring = false;
    return session;
  }

  start(script: string, options: JobOptions): Job {
    /** What the job is told, in order. Until it has begun, that waits here. */
    const told: [Message, Bytes?][] = [];
    const keys: string[] = [];
    let running: { session: Session; id: number } | undefined;
    let skip = (_: Ending) => {};
    let isSkipped = false;

    const tell = (message: Message, data?: Bytes) => {
      if (running) running.session.thread.send({ ...message, id: running.id }, data);
      else told.push([message, data]);
    };
    const interrupt = () => {
      if (running) {
        const { session, id } = running;
        return session.thread.watch(patience.interruption, () => session.isOpen(id));
      }
      isSkipped = true;
      skip({ exitCode: interrupted, missing: [], folder: this.#folder, unread: "" });
    };
    if (!options.terminal) told.push([{ type: "input" }, options.stdin], [{ type: "endInput" }]);

    const run = async (): Promise<Ending | undefined> => {
      if (!isSkipped) await this.#write(options.files ?? [], Promise.resolve());
      const session = await this.#open();
      if (isSkipped) return;
      const { id, answer } = session.ask({ type: "run", script, ...options.terminal }, undefined, options);
      running = { session, id };
      for (const [message, data] of told.splice(0)) tell(message, data);
      return this.#endingOf(answer, keys, options);
    };
    const turn = this.#lastTurn.then(run);
    this.#lastTurn = turn.catch(() => {});
    return {
      ended: new Promise((resolve, reject) => {
        skip = resolve;
        turn.then((ending) => ending && resolve(ending), reject);
      }),
      input(text) {
        keys.push(text);
        tell({ type: "input" }, encode(text));
        if (text.includes("\x03")) interrupt();
      },
      resize: (size) => tell({ type: "resize", ...size }),
      interrupt() {
        tell({ type: "interrupt" });
        interrupt();
      },
    };
  }

  async #endingOf(answer: Promise<[Message, Bytes]>, keys: string[], options: JobOptions): Promise<Ending> {
    try {
      const [{ status = 0, missing = [], path = "", script = "", inputs = 0 }, unread] = await answer;
      [this.#state, this.#folder] = [script, path];
      const late = keys.slice(inputs).join("").replace(/\r\n?/g, "\n");
      return { exitCode: status, missing, folder: path, unread: new realm.TextDecoder().decode(unread) + late };
    } catch (error) {
      if (this.#isClosed) throw new ClosedError();
      const cause = (error as StoppedError).message;
      const what = cause
        ? `The shell has crashed: ${cause}\nIt starts again.`
        : "The command did not stop, so the shell starts again.";
      const kept = "It keeps its files, except those in /tmp, and its variables as they were before this command.";
      await options.onOutput(encode(`\n${what} ${kept}\n`), "stderr");
      return { exitCode: cause ? aborted : interrupted, missing: [], folder: this.#folder, unread: "" };
    }
  }

  /** The Worker may be deaf until `jobsEnded`: while a job computes, only a Ctrl-C may end it. */
  async #question(message: Message, data?: Bytes, jobsEnded?: Promise<unknown>): Promise<Message> {
    const session = await this.#open();
    const { id, answer } = session.ask(message, data);
    (jobsEnded ?? this.#lastTurn).then(() => session.thread.watch(patience.question, () => session.isOpen(id)));
    const [answered] = await answer.catch((error) => {
      if (this.#isClosed) throw new ClosedError();
      throw new Error(
        `The shell has stopped, and starts again at the next command. ${(error as StoppedError).message}`,
      );
    });
    if (answered.error) throw new Error(answered.error);
    return answered;
  }

  async #write(files: ShellFile[], jobsEnded?: Promise<unknown>): Promise<void> {
    await Promise.all(files.map((file) => this.#question(writing(file), file.data, jobsEnded)));
  }

  write(files: ShellFile[]): Promise<void> {
    return this.#write(files);
  }

  async remove(path: string): Promise<void> {
    await this.#question({ type: "remove", path });
  }

  async complete(line: string): Promise<Completion> {
    const { replaces = "", words = [] } = await this.#question({ type: "complete", script: line });
    return { replaces, words };
  }

  async isUnfinished(script: string): Promise<boolean> {
    return (await this.#question({ type: "check", script })).unfinished ?? false;
  }

  close(): void {
    this.#isClosed = true;
    this.#session?.thread.end();
  }
}

function writing({ path, data, mode }: ShellFile): Message {
  return { type: "write", path, mode, isFolder: !data };
}
