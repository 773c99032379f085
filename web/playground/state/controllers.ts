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

  /** A page that shows the mode asks anew, since another tab may have set it. */
  async read(): Promise<void> {
    this.mode = (await readJson<{ mode: string }>(this.fetch(path)).catch(() => this)).mode;
    this.changed();
  }

  async choose(mode: string): Promise<void> {
    await succeeded(this.fetch(path, { method: "PUT", body: JSON.stringify({ mode }) }));
    await this.read();
  }
}
