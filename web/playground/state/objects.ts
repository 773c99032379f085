// A kind's objects in every namespace, whole and kept current.

import type { ApiObject, Fetch } from "../api/client.ts";
import { collectionPath, type Kind } from "../api/discovery.ts";
import { follow, type Page } from "../api/follow.ts";
import { Store } from "./store.ts";

export class LiveObjects extends Store {
  /** By uid. */
  objects = new Map<string, ApiObject>();
  /** How many lists and events have come. */
  updates = 0;
  error = "";

  constructor(fetch: Fetch, signal: AbortSignal, kind: Kind) {
    super();
    follow<Page & { items: ApiObject[] }, ApiObject>(fetch, signal, {
      path: collectionPath(kind),
      listed: (pages) => {
        // The items of a built-in list leave out their kind, and watch events do not.
        const type = { kind: kind.name, apiVersion: kind.apiVersion };
        const items = pages.flatMap((page) => page.items);
        this.objects = new Map(items.map((item) => [item.metadata.uid, { ...type, ...item }]));
        this.#update();
      },
      happened: ({ type, object }) => {
        if (type === "DELETED") this.objects.delete(object.metadata.uid);
        else this.objects.set(object.metadata.uid, object);
        this.#update();
      },
      failed: (message) => {
        this.error = message;
        this.changedSoon();
      },
    });
  }

  #update(): void {
    this.updates++;
    this.error = "";
    this.changedSoon();
  }
}
