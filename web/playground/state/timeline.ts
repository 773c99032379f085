// The latest events of a watch, each with the object as it was before.

import type { WatchEvent } from "../../answers/watch.ts";
import type { ApiObject } from "../api/client.ts";
import { Store } from "./store.ts";

export interface Moment extends WatchEvent<ApiObject> {
  at: Date;
  before?: ApiObject;
  /** These are known only of a change from the history: its cause in short, and in full. */
  revision?: number;
  by?: string;
  why?: unknown;
}

const keptMoments = 200;

export class Timeline extends Store {
  /** Newest first. */
  moments: Moment[] = [];
  /** How many events there have been, including those no longer kept. */
  total = 0;
  error = "";
  /** The last known state of each object, by uid. */
  objects = new Map<string, ApiObject>();

  record(event: WatchEvent<ApiObject>): void {
    const uid = event.object.metadata?.uid;
    const moment = { ...event, at: new Date(), before: this.objects.get(uid) };
    this.moments = [moment, ...this.moments.slice(0, keptMoments - 1)];
    this.total++;
    if (event.type === "DELETED") this.objects.delete(uid);
    else if (uid) this.objects.set(uid, event.object);
    this.changedSoon();
  }

  report(error: string): void {
    this.error = error;
    this.changedSoon();
  }
}
