// Which controllers run in the cluster.

import { type Fetch, readJson, succeeded } from "../api/client.ts";
import { Store } from "./store.ts";

const path = "/_kubepen/controllers";

export class Controllers extends Store {
  /** "" until it is known. */
  mode = "";

  constructor(private readonly fetch: Fetch) {
    super();
  }

  /** Keeps the mode current until the signal aborts. It has no watch, and any tab or script may set it. */
  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.#read();
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }

  async #read(): Promise<void> {
    const { mode } = await readJson<{ mode: string }>(this.fetch(path)).catch(() => this);
    if (mode === this.mode) return;
    this.mode = mode;
    this.changed();
  }

  async choose(mode: string): Promise<void> {
    await succeeded(this.fetch(path, { method: "PUT", body: JSON.stringify({ mode }) }));
    // Or a reload would bring back the mode that the address names.
    const url = new URL(location.href);
    url.searchParams.delete("controllers");
    history.replaceState(history.state, "", url);
    await this.#read();
  }
}
