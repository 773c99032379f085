// A watch that was sent from the console. It can be stopped and resumed, and misses nothing in between.

import { readWatch } from "../../answers/watch.ts";
import { type ApiObject, type Fetch, messageOf, readJson, succeeded } from "../api/client.ts";
import type { Page } from "../api/follow.ts";
import { addressOf } from "../api/paths.ts";
import { type Draft, initOf, pathnameOf, queryOf, withQuery } from "../request/draft.ts";
import { Store } from "./store.ts";
import { Timeline } from "./timeline.ts";

/** The parameters that say where a watch starts. */
const startParameters = ["resourceVersion", "resourceVersionMatch", "sendInitialEvents"];

export class Watch extends Store {
  readonly timeline = new Timeline();
  open = false;
  /** Whether the server no longer has the events since `version`, so that the watch can only start again. */
  expired = false;
  /** The version of the collection up to which nothing was missed. */
  version = 0;
  #connection = new AbortController();

  constructor(
    private readonly fetch: Fetch,
    readonly wire: Draft,
  ) {
    super();
  }

  get signal(): AbortSignal {
    return this.#connection.signal;
  }

  /**
   * Notes where the watch will start. One that names no version first tells of the objects that exist, each under the
   * version of its own last change. None of those is the collection's, and an empty collection has none at all.
   */
  async prepare(path = this.wire.path): Promise<void> {
    const query = queryOf(path);
    this.version = query.get("sendInitialEvents") === "true" ? 0 : Number(query.get("resourceVersion"));
    if (this.version) return;
    const list = readJson<Page>(this.fetch(`${addressOf(pathnameOf(path))?.collection}?limit=1`));
    // What fails a list fails the watch too, whose answer is the one to show.
    this.version = Number((await list.catch(() => undefined))?.metadata.resourceVersion ?? 0);
  }

  /** Records the events of the answer, until either side ends it. */
  async read(answer: Response | Promise<Response>): Promise<void> {
    const { signal, timeline } = this;
    this.#setOpen(true);
    try {
      for await (const event of readWatch<ApiObject>(await succeeded(answer))) {
        signal.throwIfAborted();
        this.expired = event.type === "ERROR" && event.object.code === 410;
        this.version = Math.max(this.version, Number(event.object.metadata?.resourceVersion ?? 0));
        timeline.record(event);
      }
    } catch (error) {
      if (!signal.aborted)
        timeline.report(`The watch was cut off (${messageOf(error)}). Resume to get the events since.`);
    }
    if (!signal.aborted) this.#setOpen(false);
  }

  stop(): void {
    this.#connection.abort();
    this.#setOpen(false);
  }

  resume(): void {
    if (this.open) return;
    this.#connection = new AbortController();
    this.timeline.report("");
    this.read(this.#reconnect(this.signal));
  }

  async #reconnect(signal: AbortSignal): Promise<Response> {
    let path = startParameters.reduce((rest, name) => withQuery(rest, name, ""), this.wire.path);
    if (this.expired) await this.prepare(path);
    else path = withQuery(path, "resourceVersion", `${this.version}`);
    const response = await this.fetch(path, { ...initOf(this.wire), signal });
    this.expired = response.status === 410;
    return response;
  }

  #setOpen(open: boolean): void {
    this.open = open;
    this.changed();
  }
}
