// The options of createCluster and intercept, and the checks on them.

import type { ImageHandlers } from "./image-handlers.ts";
import type { Manifests } from "./manifests.ts";
import type { Webhooks } from "./webhooks.ts";

/** Which controllers run: none, garbage collection and namespace deletion, simulated workloads too, or a managed cluster's. */
export type Mode = "none" | "lifecycle" | "all" | "cloud";

/** The engine's download so far, in bytes. */
export interface Progress {
  loaded: number;
  total: number;
}

export interface ClusterOptions {
  /** The default is "lifecycle". */
  controllers?: Mode;
  /** Makes uids, generated names, addresses and ports repeat from run to run. */
  seed?: number;
  /** Starts the cluster with its clock frozen at this time. */
  clock?: Date | string;
  /** What the cluster starts with, and holds again after `reset()`. */
  manifests?: Manifests;
  /** The functions that answer for webhooks whose `clientConfig` names a Service, by "NAMESPACE/SERVICE". */
  webhooks?: Webhooks;
  /** The functions that answer the `proxy` of Pods and Services for an image's containers, by the image's name. */
  imageHandlers?: ImageHandlers;
  /** Called while the engine downloads. It is not called for an engine that is cached. */
  onProgress?(progress: Progress): void;
}

export interface InterceptOptions extends Omit<ClusterOptions, "imageHandlers"> {
  /** Where sw.js is. The default is beside kubepen.js for a page in that folder or below, and otherwise /sw.js. */
  serviceWorker?: string | URL;
  /** Answer every request under this path, such as "/k8s", in place of Kubernetes' paths at the root. */
  prefix?: string;
  /** Answer every request to this origin, such as "https://cluster.example", in place of the page's own. */
  origin?: string;
  /** Also answer WebSockets for watches, logs, exec and attach. This replaces the page's `WebSocket` until `close()`. */
  webSockets?: boolean;
}

/** What the engine needs to start a cluster. */
export interface Settings {
  controllers?: Mode;
  /** The images that have a handler. */
  images?: string[];
  seed?: number;
  clock?: string;
}

export function settingsOf({ controllers, seed, clock }: ClusterOptions): Settings {
  if (controllers !== undefined && !["none", "lifecycle", "all", "cloud"].includes(controllers)) {
    throw new TypeError(
      `controllers is ${JSON.stringify(controllers)}, and must be "none", "lifecycle", "all" or "cloud".`,
    );
  }
  if (seed !== undefined && !(Number.isSafeInteger(seed) && seed >= 0)) {
    throw new TypeError(`seed is ${JSON.stringify(seed)}, and must be a whole number that is not negative.`);
  }
  return { controllers, seed, clock: clock === undefined ? undefined : timeText(clock) };
}

export function timeText(time: Date | string): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) {
    throw new TypeError(
      `${JSON.stringify(String(time))} is not a time. Give a Date, or text like "2030-01-01T00:00:00Z".`,
    );
  }
  return date.toISOString();
}
