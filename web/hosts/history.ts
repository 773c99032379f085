// Typed calls of the routes to a cluster's past. docs/history.md has the rules.

import type { Control } from "./controls.ts";
import type { KubernetesObject } from "./manifests.ts";

/** The request that made a change, or else the controller. */
export interface Cause {
  time: string;
  /** The revision of the first change of this request, or of this run of the controller. */
  first: number;
  user?: string;
  verb?: string;
  path?: string;
  userAgent?: string;
  /** kubectl's name for its command, such as "kubectl apply". All requests of one command have the same `session`. */
  command?: string;
  session?: string;
  rewindsTo?: number;
  controller?: string;
  /** The revision of the change that gave the controller its work, unless it found that by itself. */
  wokenBy?: number;
}

export interface Change {
  revision: number;
  type: "ADDED" | "MODIFIED" | "DELETED";
  apiVersion: string;
  kind: string;
  /** The plural with its group, such as "pods" or "deployments.apps". */
  resource: string;
  namespace?: string;
  name: string;
  uid: string;
  cause: Cause;
  before?: KubernetesObject;
  after?: KubernetesObject;
}

/** A field that is left out matches all changes. */
export interface HistoryFilter {
  /** A revision. */
  after?: number;
  resource?: string;
  namespace?: string;
  name?: string;
}

export interface History {
  /** The cluster's latest revision. */
  revision(): Promise<number>;
  /** The changes that are kept, oldest first, each with its cause and the object before and after it. */
  history(filter?: HistoryFilter): Promise<Change[]>;
  /** Makes the objects what they were at a revision. A rewind to `undo` takes that back. */
  rewind(revision: number): Promise<{ undo: number; skipped: { namespace: string; name: string }[] }>;
}

export function historyOver(control: Control): History {
  return {
    revision: async () => (await control<{ revision: number }>("GET", "history?limit=0")).revision,
    async history(filter = {}) {
      const query = new URLSearchParams({ objects: "true" });
      for (const [name, value] of Object.entries(filter)) if (value !== undefined) query.set(name, `${value}`);
      return (await control<{ items: Change[] }>("GET", `history?${query}`)).items;
    },
    rewind: (revision) => control("POST", "rewind", JSON.stringify({ revision })),
  };
}
