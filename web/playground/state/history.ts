// The requests that were sent, newest first.

import { writeStored } from "../../terminal/stored.ts";
import { type Draft, isDraft } from "../request/draft.ts";
import { followStored } from "./storage.ts";
import { Store } from "./store.ts";

export interface Sent {
  draft: Draft;
  code: number;
  at: number;
}

const key = "kubepen-history-v1";
const keptRequests = 50;
const longestStoredBody = 32_768;

export class History extends Store {
  entries: Sent[] = [];

  /** A history that is not `stored` ends with the tab, as the cluster of a share link does. */
  constructor(private readonly stored: boolean) {
    super();
    if (!stored) return;
    followStored<Sent[]>(key, (entries) => {
      this.entries = (entries ?? []).filter((entry) => isDraft(entry.draft));
      this.changed();
    });
  }

  #save(entries: Sent[]): void {
    this.entries = entries.slice(0, keptRequests);
    this.changed();
    if (this.stored)
      writeStored(
        key,
        this.entries.filter(({ draft }) => draft.body.length <= longestStoredBody),
      );
  }

  add(draft: Draft, code: number): void {
    this.#save([{ draft, code, at: Date.now() }, ...this.entries]);
  }

  clear(): void {
    this.#save([]);
  }
}
