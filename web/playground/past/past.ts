// The cluster as it was at the revision that the slider asks for.

import type { Change } from "../../hosts/history.ts";
import { acceptTable, type Fetch, messageOf, readJson } from "../api/client.ts";
import { Store } from "../state/store.ts";
import type { Table } from "../state/table.ts";

export type Subject = Omit<Change, "revision" | "cause">;

/** What a rewind does, or would do. */
export interface Plan {
  counts: Record<Change["type"], number>;
  changes: Subject[];
  skipped: Subject[];
}

export interface Then {
  revision: number;
  time: string;
  objects: Record<string, number>;
  rewind: Plan;
  /** The resource that is shown, and its first rows. */
  resource: string;
  table?: Table;
}

export const mostRows = 50;

export class Past extends Store {
  /** The latest answer, which stays while the next is on its way. */
  shown: Then | undefined;
  error = "";
  #wanted: { revision: number; resource: string; path: string | undefined } | undefined;
  #isReading = false;

  constructor(private readonly fetch: Fetch) {
    super();
  }

  /** A slider asks faster than it can be answered, so only its latest wish waits. */
  async show(revision: number, resource: string, path: string | undefined): Promise<void> {
    this.#wanted = { revision, resource, path };
    if (this.#isReading) return;
    this.#isReading = true;
    while (this.#wanted) {
      const { revision, resource, path } = this.#wanted;
      this.#wanted = undefined;
      const at = `/_kubepen/history/${revision}`;
      try {
        const then = await readJson<Then>(this.fetch(at));
        const list = () => this.fetch(`${at}${path}?limit=${mostRows}`, { headers: { Accept: acceptTable } });
        const table = path && then.objects[resource] ? await readJson<Table>(list()) : undefined;
        Object.assign(this, { shown: { ...then, resource, table }, error: "" });
      } catch (error) {
        Object.assign(this, { shown: undefined, error: messageOf(error) });
      }
      this.changed();
    }
    this.#isReading = false;
  }
}
