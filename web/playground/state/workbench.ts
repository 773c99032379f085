// The console's state: the request being written, the last answer, and a watch that stays open beside them.

import { readWatch } from "../../answers/watch.ts";
import { type ApiObject, type Fetch, messageOf, succeeded } from "../api/client.ts";
import type { Kind } from "../api/discovery.ts";
import type { Operation } from "../api/operations.ts";
import { type Draft, isSet, pathnameOf, toWire, withQuery } from "../request/draft.ts";
import { begin, type Exchange, finish } from "../request/exchange.ts";
import { readyRequest, type Target } from "../request/ready.ts";
import type { History } from "./history.ts";
import { Store } from "./store.ts";
import { Timeline } from "./timeline.ts";

export interface Watch {
  draft: Draft;
  timeline: Timeline;
  open: boolean;
  stop(): void;
}

/** Besides `change`, it reports `open` when another request takes the place of the open one, and `show`. */
export class Workbench extends Store {
  draft: Draft = { method: "GET", path: "/api/v1/namespaces", headers: {}, body: "" };
  exchange: Exchange | undefined;
  watch: Watch | undefined;
  activity: "idle" | "preparing" | "sending" | "streaming" = "idle";
  /** Why the request could not be prepared or sent. */
  problem = "";
  /** The object that the open request needs and the cluster lacks. */
  missing: { label: string; create(): Promise<void> } | undefined;
  /** Whether the console covers the page, on a screen too narrow for both. */
  inFront = false;

  #current = new AbortController();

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
    this.#set({ activity, problem: "" });
    try {
      return await work(signal);
    } catch (error) {
      if (!signal.aborted) this.#set({ problem: messageOf(error) });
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

  open(draft: Draft): void {
    this.cancel();
    this.#set({ draft, exchange: undefined, problem: "", missing: undefined });
    this.dispatchEvent(new Event("open"));
  }

  edit(changes: Partial<Draft>): void {
    const draft = { ...this.draft, ...changes };
    const sameObject = pathnameOf(draft.path) === pathnameOf(this.draft.path);
    this.#set({ draft, problem: "", missing: sameObject ? this.missing : undefined });
  }

  async openOperation(kind: Kind, operation: Operation, options: { target?: Target; watch?: boolean } = {}) {
    this.show(true);
    this.dispatchEvent(new Event("open"));
    await this.#run("preparing", async (signal) => {
      const { draft, missing } = await readyRequest(this.fetch, kind, operation, options.target);
      signal.throwIfAborted();
      if (options.watch) draft.path = withQuery(draft.path, "watch", "true");
      const create = async (request: Draft) => {
        const { path, ...init } = toWire(request);
        const created = await this.#run("preparing", () => succeeded(this.fetch(path, init)));
        if (created) await this.openOperation(kind, operation, options);
      };
      this.#set({
        draft,
        exchange: undefined,
        missing: missing && { label: missing.label, create: () => create(missing.create) },
      });
    });
  }

  /** Sends the open request, or opens and sends another. It gives no exchange if there was no answer. */
  send(draft = this.draft): Promise<Exchange | undefined> {
    if (draft !== this.draft) this.open(draft);
    return this.#run("sending", async (signal) => {
      this.#set({ exchange: undefined });
      const wire = toWire(draft);
      const watching = wire.method === "GET" && isSet(wire.path, "watch");
      // A watch has a life of its own, so that it can show what the next requests do.
      const watcher = new AbortController();
      const exchange = await begin(this.fetch, draft, wire, watching ? watcher.signal : signal);
      if (signal.aborted) watcher.abort();
      signal.throwIfAborted();
      this.history.add(draft, exchange.response.status);
      if (watching && exchange.response.ok) {
        this.#stream(exchange, watcher);
      } else {
        const following = isSet(wire.path, "follow");
        if (following) this.#set({ exchange, activity: "streaming" });
        await finish(exchange, () => following && this.changedSoon());
      }
      signal.throwIfAborted();
      this.#set({ exchange: { ...exchange } });
      return exchange;
    });
  }

  async #stream({ draft, response }: Exchange, watcher: AbortController): Promise<void> {
    const timeline = new Timeline();
    const earlier = this.watch;
    earlier?.stop();
    // A resumed watch can tell what its first event changed only from what the last one saw.
    if (earlier) timeline.objects = earlier.timeline.objects;
    const watch: Watch = { draft, timeline, open: true, stop: () => watcher.abort() };
    this.#set({ watch });
    try {
      for await (const event of readWatch<ApiObject>(response)) timeline.record(event);
    } catch {
      if (!watcher.signal.aborted) timeline.report("The connection was lost. Resume to get the events since.");
    }
    watch.open = false;
    this.changed();
  }

  /** The request that carries on from the watch's last event. */
  get resumption(): Draft | undefined {
    if (!this.watch) return undefined;
    const { draft, timeline } = this.watch;
    // The events that a watch starts with come in the order of names, so the last need not be the newest.
    const versions = timeline.moments.map(({ object }) => Number(object.metadata?.resourceVersion ?? 0));
    const newest = Math.max(0, ...versions);
    return newest ? { ...draft, path: withQuery(draft.path, "resourceVersion", `${newest}`) } : draft;
  }

  closeWatch(): void {
    this.watch?.stop();
    this.#set({ watch: undefined });
  }
}
