// All of the changes that the cluster keeps, without their objects, kept current.

import type { Change } from "../../hosts/history.ts";
import { type Fetch, messageOf, readJson } from "../api/client.ts";
import { Store } from "../state/store.ts";
import { treesOf } from "./trees.ts";

/** The history has no watch. */
const pause = 500;

export class Chronicle extends Store {
  changes: Change[] = [];
  /** The revisions whose objects are known. Both are 0 until the first answer. */
  oldest = 0;
  latest = 0;
  sorted = treesOf([]);
  error = "";
  #reading = Promise.resolve();

  constructor(
    private readonly fetch: Fetch,
    private readonly signal: AbortSignal,
  ) {
    super();
    this.#follow();
  }

  async #follow(): Promise<void> {
    while (!this.signal.aborted) {
      if (!document.hidden || !this.latest) await this.refresh();
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  refresh(): Promise<void> {
    this.#reading = this.#reading
      .then(() => this.#read())
      .catch((error) => {
        this.error = messageOf(error);
        this.changed();
      });
    return this.#reading;
  }

  async #read(): Promise<void> {
    const { oldest, revision, items } = await readJson<{ oldest: number; revision: number; items: Change[] }>(
      this.fetch(`/_kubepen/history?after=${this.latest}`, { signal: this.signal }),
    );
    if (revision < this.latest) {
      // The site's data was cleared, and this is a new cluster.
      Object.assign(this, { changes: [], latest: 0 });
      return this.#read();
    }
    if (oldest === this.oldest && revision === this.latest && !this.error) return;
    const changes = [...this.changes.filter((change) => change.revision > oldest), ...items];
    Object.assign(this, { changes, oldest, latest: revision, sorted: treesOf(changes), error: "" });
    this.changed();
  }
}
