// The latest events of a watch, each with the object as it was before.

import type { WatchEvent } from "../../answers/watch.ts";
import type { ApiObject, Fetch } from "../api/client.ts";
import { collectionPath, type Kind } from "../api/discovery.ts";
import { follow, type Page } from "../api/follow.ts";
import { Store } from "./store.ts";

export interface Moment extends WatchEvent<ApiObject> {
  number: number;
  at: Date;
  before?: ApiObject;
}

const keptMoments = 200;

export class Timeline extends Store {
  /** Newest first. */
  moments: Moment[] = [];
  /** How many events there have been, including those no longer kept. */
  total = 0;
  loaded = false;
  error = "";
  /** The last known state of each object, by uid. */
  objects = new Map<string, ApiObject>();

  /** Records what happens to a kind's objects from now on, in every namespace. */
  static of(fetch: Fetch, signal: AbortSignal, kind: Kind): Timeline {
    const timeline = new Timeline();
    follow<Page & { items: ApiObject[] }, ApiObject>(fetch, signal, {
      path: collectionPath(kind),
      listed: (pages) => {
        // The items of a built-in list leave out their kind, and watch events do not.
        const type = { kind: kind.name, apiVersion: kind.apiVersion };
        const items = pages.flatMap((page) => page.items);
        const listed = new Map(items.map((item) => [item.metadata.uid, { ...type, ...item }]));
        if (timeline.loaded) timeline.#catchUp(listed);
        timeline.objects = listed;
        timeline.loaded = true;
        timeline.report("");
      },
      happened: (event) => timeline.record(event),
      failed: (message) => timeline.report(message),
    });
    return timeline;
  }

  /** After a watch could not be resumed, each object that differs in the new list counts as one event. */
  #catchUp(listed: Map<string, ApiObject>): void {
    for (const [uid, object] of this.objects) if (!listed.has(uid)) this.record({ type: "DELETED", object });
    for (const [uid, object] of listed) {
      const known = this.objects.get(uid)?.metadata.resourceVersion;
      if (known !== object.metadata.resourceVersion) this.record({ type: known ? "MODIFIED" : "ADDED", object });
    }
  }

  record(event: WatchEvent<ApiObject>): void {
    const uid = event.object.metadata?.uid;
    const moment = { ...event, number: ++this.total, at: new Date(), before: this.objects.get(uid) };
    this.moments = [moment, ...this.moments.slice(0, keptMoments - 1)];
    if (event.type === "DELETED") this.objects.delete(uid);
    else if (uid) this.objects.set(uid, event.object);
    this.changedSoon();
  }

  report(error: string): void {
    this.error = error;
    this.changedSoon();
  }
}
