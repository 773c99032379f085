// The console's state: the request being written, the last answer, and a watch that stays open beside them.

import { type Fetch, messageOf, succeeded } from "../api/client.ts";
import type { Kind } from "../api/discovery.ts";
import type { Operation } from "../api/operations.ts";
import {
  BodyError,
  type Draft,
  fieldManager,
  initOf,
  isSet,
  isWatch,
  patchTypes,
  pathnameOf,
  queryOf,
  toWire,
  withQuery,
} from "../request/draft.ts";
import { begin, type Exchange, finish } from "../request/exchange.ts";
import { senderOf, withIdentity } from "../request/identity.ts";
import { readyRequest, samplePatch, type Target } from "../request/ready.ts";
import type { Logged } from "../terminal/request-log.ts";
import type { History } from "./history.ts";
import { Store } from "./store.ts";
import { Watch } from "./watch.ts";

/** Besides `change`, it reports `open` when another request takes the place of the open one, `answer` and `show`. */
export class Workbench extends Store {
  draft: Draft = { method: "GET", path: "/api/v1/namespaces", headers: {}, body: "" };
  exchange: Exchange | undefined;
  watch: Watch | undefined;
  activity: "idle" | "preparing" | "sending" | "streaming" = "idle";
  /** Why the request could not be prepared or sent, and the line of its body that is at fault. */
  problem: { message: string; line?: number } | undefined;
  /** Whom requests were sent as, if opening this one changed that. */
  formerSender = "";
  /** The object that the open request needs and the cluster lacks. */
  missing: { label: string; create(): Promise<void> } | undefined;
  /** A ready request for which no change was found that its object takes. */
  futile: Draft | undefined;
  /** The command in the terminal that sent the open request, if one did. */
  origin: Logged | undefined;
  /** Whether the console covers the page, on a screen too narrow for both. */
  inFront = false;

  #current = new AbortController();
  /** The body that the console wrote, as against one that the user did. */
  #sample = "";
  #sending: { draft: Draft; answered: Promise<Exchange | undefined> } | undefined;

  constructor(
    private readonly fetch: Fetch,
    private readonly history: History,
  ) {
    super();
  }

  #set(changes: Partial<Workbench>): void {
    Object.assign(this, changes);
    this.changed();
  }

  /** Runs one activity in place of any other. What an interrupted one comes to is dropped. */
  async #run<T>(activity: Workbench["activity"], work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    this.#current.abort();
    this.#current = new AbortController();
    const { signal } = this.#current;
    this.#set({ activity, problem: undefined });
    try {
      return await work(signal);
    } catch (error) {
      const line = error instanceof BodyError ? error.line : undefined;
      if (!signal.aborted) this.#set({ problem: { message: messageOf(error), line } });
      return undefined;
    } finally {
      if (!signal.aborted) this.#set({ activity: "idle" });
    }
  }

  cancel(): void {
    this.#current.abort();
    this.#set({ activity: "idle" });
  }

  show(inFront: boolean): void {
    this.#set({ inFront });
    if (inFront) this.dispatchEvent(new Event("show"));
  }

  open(draft: Draft, origin?: Logged): void {
    this.cancel();
    const sender = senderOf(this.draft.headers);
    const formerSender = sender === senderOf(draft.headers) ? "" : sender;
    this.#set({ draft, origin, formerSender, exchange: undefined, problem: undefined, missing: undefined });
    this.dispatchEvent(new Event("open"));
  }

  edit(changes: Partial<Draft>): void {
    const draft = { ...this.draft, ...changes };
    const sameObject = pathnameOf(draft.path) === pathnameOf(this.draft.path);
    this.#set({
      draft,
      formerSender: "",
      problem: undefined,
      ...(!sameObject && { missing: undefined, origin: undefined }),
    });
  }

  /** A sample is written again in the new type's syntax. What the user wrote is left alone. */
  async choosePatchType(type: string, operation: Operation | undefined): Promise<void> {
    const { path, headers, body } = this.draft;
    const applying = type === patchTypes.apply;
    const manager = queryOf(path).get("fieldManager") ?? (applying ? fieldManager : "");
    // Apply must name its manager, and only apply may be forced.
    const typed = withQuery(applying ? path : withQuery(path, "force", ""), "fieldManager", manager);
    this.edit({ path: typed, headers: { ...headers, "Content-Type": type } });
    if (!operation || (body && body !== this.#sample)) return;
    await this.#run("preparing", async (signal) => {
      const sample = await samplePatch(this.fetch, operation, pathnameOf(path), type);
      if (signal.aborted || this.draft.body !== body) return;
      this.#sample = sample;
      this.edit({ body: sample });
    });
  }

  async openOperation(kind: Kind, operation: Operation, options: { target?: Target; watch?: boolean } = {}) {
    this.show(true);
    this.dispatchEvent(new Event("open"));
    await this.#run("preparing", async (signal) => {
      const { draft, missing, futile } = await readyRequest(this.fetch, kind, operation, options.target);
      signal.throwIfAborted();
      if (options.watch) draft.path = withQuery(draft.path, "watch", "true");
      const create = async (request: Draft) => {
        if (this.activity === "preparing") return;
        const wire = toWire(request);
        const created = await this.#run("preparing", () => succeeded(this.fetch(wire.path, initOf(wire))));
        if (created) await this.openOperation(kind, operation, options);
      };
      this.#sample = draft.body;
      draft.headers = withIdentity(draft.headers, this.draft.headers);
      this.#set({
        draft,
        origin: undefined,
        futile: futile ? draft : undefined,
        formerSender: "",
        exchange: undefined,
        missing: missing && { label: missing.label, create: () => create(missing.create) },
      });
    });
  }

  /** Sends the open request, or opens and sends another. It gives no exchange if there was no answer. */
  async send(draft = this.draft): Promise<Exchange | undefined> {
    if (this.activity === "preparing" && draft === this.draft) return undefined;
    // A second press must not repeat a write whose answer has not been seen.
    if (this.activity === "sending" && this.#sending?.draft === draft) return this.#sending.answered;
    if (draft !== this.draft) this.open(draft);
    this.#sending = { draft, answered: this.#run("sending", (signal) => this.#exchange(draft, signal)) };
    return this.#sending.answered;
  }

  async #exchange(draft: Draft, signal: AbortSignal): Promise<Exchange> {
    this.#set({ exchange: undefined });
    const wire = toWire(draft);
    // A watch has a life of its own, so that it can show what the next requests do.
    const watch = isWatch(wire) ? new Watch(this.fetch, wire) : undefined;
    await watch?.prepare();
    const exchange = await begin(this.fetch, draft, wire, watch?.signal ?? signal);
    if (signal.aborted) watch?.stop();
    signal.throwIfAborted();
    this.history.add(draft, exchange.response.status);
    if (watch && exchange.response.ok) {
      this.#keepOpen(watch, exchange.response);
    } else {
      const following = isSet(wire.path, "follow");
      if (following) this.#set({ exchange, activity: "streaming" });
      await finish(this.fetch, exchange, () => following && this.changedSoon());
    }
    signal.throwIfAborted();
    const created = exchange.response.status === 201 && !exchange.dryRun;
    this.#set({ exchange: { ...exchange }, missing: created ? undefined : this.missing });
    this.dispatchEvent(new Event("answer"));
    return exchange;
  }

  #keepOpen(watch: Watch, response: Response): void {
    const earlier = this.watch;
    earlier?.stop();
    // A watch that carries on from another can tell what its first event changed only from what that one saw.
    if (earlier?.version === watch.version) watch.timeline.objects = earlier.timeline.objects;
    this.#set({ watch });
    watch.read(response);
  }

  closeWatch(): void {
    this.watch?.stop();
    this.#set({ watch: undefined });
  }
}
