// One run of the reader's code, from Start to Stop: it feeds the sandbox one key at a time, and keeps the log.

import { readWarnings } from "../../answers/warnings.ts";
import { type Fetch, messageOf } from "../api/client.ts";
import { discover, type Kind } from "../api/discovery.ts";
import type { Catalog } from "../state/catalog.ts";
import { Store } from "../state/store.ts";
import {
  type Call,
  type Fault,
  type FromSandbox,
  type Key,
  type KindName,
  limits,
  type Outcome,
  type Setup,
} from "./messages.ts";
import { keyText, Queue } from "./queue.ts";
import { pacer, requestFor } from "./requests.ts";
import { openSandbox } from "./sandbox.ts";
import { watchAll } from "./sources.ts";

export interface Entry extends Fault {
  id: number;
  time: Date;
  tone: "began" | "said" | "request" | "note" | "warning" | "error";
  /** A request's. */
  code?: number;
}

export const mostEntries = 300;
const mostOwned = 20;
/** After this many milliseconds in the reader's code, the page points to Stop. */
const patience = 5000;

const duration = (milliseconds: number) =>
  milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${Number((milliseconds / 1000).toFixed(1))} s`;

/** The sandbox's words are made into text of a bounded length, whatever it has sent. */
const faultIn = ({ text, line }: Fault): Fault => ({
  text: typeof text === "string" ? text.slice(0, limits.lineLength + 1) : "",
  line: Number.isInteger(line) && Number(line) > 0 ? line : undefined,
});

/** Besides `change`, it reports `state` when it has started or ended. */
export class Run extends Store {
  state: "starting" | "running" | "stopped" | "failed" = "starting";
  setup: Setup | undefined;
  readonly log: Entry[] = [];
  readonly queue = new Queue(() => this.#next());
  /** Why each kind that is not being watched is not. */
  readonly problems = new Map<KindName, string>();
  reconciles = 0;
  errors = 0;
  /** What ended the run, or the last error of a key that has not succeeded since. */
  fault: (Fault & { key?: string }) | undefined;
  current: Key | undefined;
  slow = false;

  readonly #ending = new AbortController();
  readonly #pace = pacer();
  readonly #post: ReturnType<typeof openSandbox>;
  #entries = 0;
  #calls = 0;
  #slowTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    readonly code: string,
    private readonly cluster: Fetch,
    private readonly catalog: Catalog,
  ) {
    super();
    this.#post = openSandbox(code, this.#ending.signal, (message) => {
      try {
        this.#received(message);
      } catch (error) {
        this.#fail({ text: messageOf(error) });
      }
    });
    this.#busy(true);
  }

  get active(): boolean {
    return !this.#ending.signal.aborted;
  }

  stop(): void {
    if (this.active) this.#end("stopped", "note", { text: "Stopped." });
  }

  clearLog(): void {
    this.log.length = 0;
    this.changed();
  }

  #fail(fault: Fault): void {
    this.fault = fault;
    this.#end("failed", "error", fault);
  }

  #end(state: Run["state"], tone: Entry["tone"], last: Fault): void {
    this.#write(tone, last);
    this.#ending.abort();
    this.queue.clear();
    this.problems.clear();
    this.current = undefined;
    this.#busy(false);
    this.#enter(state);
  }

  #enter(state: Run["state"]): void {
    this.state = state;
    this.changed();
    this.dispatchEvent(new Event("state"));
  }

  #write(tone: Entry["tone"], entry: Fault & { code?: number }): void {
    if (!this.active) return;
    if (this.log.push({ ...entry, tone, id: ++this.#entries, time: new Date() }) > mostEntries) this.log.shift();
    this.changedSoon();
  }

  #busy(busy: boolean): void {
    clearTimeout(this.#slowTimer);
    this.slow = false;
    if (!busy) return;
    this.#slowTimer = setTimeout(() => {
      this.slow = true;
      this.changed();
    }, patience);
  }

  #received(message: FromSandbox): void {
    if (message.type === "ready" && !this.setup) this.#begin(message);
    else if (message.type === "done" && this.current) this.#done(this.current, message);
    else if (message.type === "call" && this.#calls < limits.callsAtOnce) this.#answer(message.id, message);
    else if (message.type === "fatal") this.#fail(faultIn(message));
    else if (message.type === "log") {
      this.#write(message.tone === "error" || message.tone === "warning" ? message.tone : "said", faultIn(message));
    } else throw new Error("The code sent the page a message that was not due.");
  }

  #fetch: Fetch = (path, init) => {
    const headers = { ...init?.headers, "Kubepen-Headers": `user-agent=${this.#name}` };
    return this.cluster(path, { signal: this.#ending.signal, ...init, headers });
  };

  get #name(): string {
    return this.setup?.name ?? "own-controller";
  }

  #find = async ({ apiVersion, kind }: KindName): Promise<Kind> => {
    // The page's own list is a moment behind a new definition.
    const found =
      this.catalog.find(apiVersion, kind) ??
      (await discover(this.#fetch)).find((each) => each.apiVersion === apiVersion && each.name === kind);
    if (!found) throw new Error(`no matches for kind "${kind}" in version "${apiVersion}"`);
    return found;
  };

  #begin(setup: Setup): void {
    if (typeof setup.name !== "string" || !/^[\w.-]{1,63}$/.test(setup.name)) {
      throw new Error("The controller's name must be 1 to 63 letters, digits, dots, dashes and underscores.");
    }
    if (setup.owns.length > mostOwned) throw new Error(`A controller can own at most ${mostOwned} kinds.`);
    this.setup = setup;
    this.#busy(false);
    watchAll(setup, {
      fetch: this.#fetch,
      signal: this.#ending.signal,
      find: this.#find,
      enqueue: (key, cause) => this.queue.add(key, cause),
      report: (source, problem) => {
        if (problem && problem === this.problems.get(source)) return;
        if (problem) this.problems.set(source, problem);
        else this.problems.delete(source);
        const text = problem ? `Waiting for ${source.kind}: ${problem}` : `Watching ${source.kind}.`;
        this.#write(problem ? "warning" : "note", faultIn({ text }));
      },
    });
    this.#enter("running");
  }

  #next(): void {
    this.changedSoon();
    // After the rest of a list or an event has been queued, so that what it says twice is one reconcile.
    queueMicrotask(() => {
      const item = this.active && !this.current && this.queue.take();
      if (!item) return;
      this.current = item.key;
      this.reconciles++;
      this.#write("began", { text: `Reconcile ${keyText(item.key)} (${item.cause})` });
      this.#busy(true);
      this.#post({ type: "reconcile", key: item.key });
    });
  }

  #done(key: Key, { fault, requeueAfter }: Outcome): void {
    if (fault) {
      this.errors++;
      this.fault = { ...faultIn(fault), key: keyText(key) };
      this.#write("error", faultIn(fault));
      this.#write("note", { text: `Back-off: again in ${duration(this.queue.backOff(key))}.` });
    } else {
      this.queue.succeeded(key);
      if (this.fault?.key === keyText(key)) this.fault = undefined;
      if (typeof requeueAfter === "number" && requeueAfter > 0) {
        this.queue.addAfter(key, "requeueAfter", requeueAfter);
        this.#write("note", { text: `Requeue: again in ${duration(requeueAfter)}.` });
      }
    }
    this.current = undefined;
    this.#busy(false);
    this.#next();
  }

  async #answer(id: number, call: Call): Promise<void> {
    this.#calls++;
    const answer = await this.#send(call).catch((error) => ({ code: 0, text: messageOf(error) }));
    this.#calls--;
    this.#post({ type: "answer", id, ...answer });
  }

  async #send(call: Call): Promise<{ code: number; text: string }> {
    await this.#pace();
    const { path, init } = requestFor(call, await this.#find(call), this.#name);
    this.#ending.signal.throwIfAborted();
    const response = await this.#fetch(path, init);
    const { verb, kind, name = "", namespace, options } = call;
    const words = [verb, kind, keyText({ name, namespace }), options.subresource];
    this.#write("request", { ...faultIn({ text: words.filter(Boolean).join(" ") }), code: response.status });
    for (const text of readWarnings(response)) this.#write("warning", faultIn({ text: `Warning: ${text}` }));
    return { code: response.status, text: await response.text() };
  }
}
