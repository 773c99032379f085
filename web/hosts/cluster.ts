// The handle that createCluster and intercept give: a fetch, and typed calls of the control routes over it.

import { type Control, type Controls, controlsOver } from "./controls.ts";
import { ClosedError, readAnswer } from "./errors.ts";
import { type History, historyOver } from "./history.ts";
import {
  type ApplyOptions,
  applyFiles,
  type Fetch,
  filesOf,
  type KubernetesObject,
  type ManifestFile,
  type Manifests,
} from "./manifests.ts";
import { type Listener, type ListenOptions, listen } from "./node/listen.ts";
import { nativeInit, realm } from "./realm.ts";
import type { RunOptions, RunResult } from "./terminal/run.ts";
import { shells } from "./terminal/shells.ts";

/** What differs between a cluster and a new one. It is plain JSON. */
export interface Snapshot {
  format: "kubepen-snapshot";
  version: number;
  [field: string]: unknown;
}

/** Why `intercept` gave a private cluster. */
export interface Fallback {
  /** "unavailable": no service worker or no storage can be used. "unreadable": the stored cluster was left as it is. */
  reason: "unavailable" | "unreadable";
  message: string;
}

export interface Cluster extends Controls, History {
  /** True for the stored cluster of `intercept`, which a site's tabs share. False for a private one in memory. */
  readonly shared: boolean;
  readonly fallback?: Fallback;
  /** As the global fetch, but the cluster answers, whatever origin the URL has. A path alone will do. */
  readonly fetch: Fetch;
  /** Stores all of the manifests' objects or none, and gives them as stored. A refusal is a StatusError. */
  apply(manifests: Manifests, options?: ApplyOptions): Promise<KubernetesObject[]>;
  snapshot(): Promise<Snapshot>;
  /** Replaces the cluster's objects with those of a snapshot, or of a file that holds one. */
  restore(snapshot: Snapshot | string | Uint8Array | Blob): Promise<void>;
  /** Goes back to a new cluster with the `manifests` option's objects. */
  reset(): Promise<void>;
  /** Resolves once the controllers have nothing left to do. */
  settled(options?: { timeoutSeconds?: number }): Promise<void>;
  /** Runs a script in a shell that has the real kubectl and Helm. Calls run in turn, and share variables and files. */
  run(script: string, options?: RunOptions): Promise<RunResult>;
  /** Puts the cluster on a port. Only in Node. */
  listen(options?: ListenOptions): Promise<Listener>;
  /** Ends a private cluster and its ports. The shared cluster goes on: only this handle and its watches end. */
  close(): Promise<void>;
}

/** What a host supplies to a handle. */
export interface Link {
  shared: boolean;
  send(request: Request): Promise<Response>;
  close(): void;
}

/** Only the path of a request matters to a cluster, but a Request must have an origin. */
function requestOf(input: RequestInfo | URL, init?: RequestInit): Request {
  if (typeof input === "object" && "url" in input) return new realm.Request(input, init);
  const origin = globalThis.location?.origin.startsWith("http") ? location.origin : "http://localhost";
  return new realm.Request(new URL(input, origin).href, init);
}

export function fetchOver(send: Link["send"]): Fetch {
  return async (input, init) => send(requestOf(input, await nativeInit(init)));
}

export function controlOver(fetch: Fetch): Control {
  return (method, route, body) =>
    readAnswer(fetch(`/_kubepen/${route}`, { method, body, headers: { "content-type": "application/json" } }));
}

export function newHandle(link: Link, starting: ManifestFile[]): Cluster {
  const listeners: Listener[] = [];
  let closed = false;
  const fetch = fetchOver((request) => {
    if (closed) throw new ClosedError();
    return link.send(request);
  });
  const control = controlOver(fetch);

  return {
    ...controlsOver(control, fetch),
    ...historyOver(control),
    shared: link.shared,
    fetch,
    apply: async (manifests, options) => applyFiles(fetch, filesOf(manifests), options),
    snapshot: () => control("GET", "snapshot"),
    async restore(snapshot) {
      await control("PUT", "snapshot", filesOf(snapshot)[0]?.data);
    },
    async reset() {
      await control("POST", "reset");
      await applyFiles(fetch, starting);
    },
    async settled({ timeoutSeconds = 30 } = {}) {
      await control("GET", `settled?timeoutSeconds=${timeoutSeconds}`);
    },
    async run(script, options) {
      const { run } = await import("./terminal/run.ts");
      if (closed) throw new ClosedError();
      return run(fetch, script, options);
    },
    async listen(options = {}) {
      if (closed) throw new ClosedError();
      const listener = await listen(fetch, options);
      listeners.push(listener);
      return listener;
    },
    async close() {
      if (closed) return;
      closed = true;
      shells.get(fetch)?.close();
      link.close();
      await Promise.all(listeners.map((listener) => listener.close()));
    },
  };
}
