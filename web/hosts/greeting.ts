// What a page and the service worker say to each other outside of fetch.

import type { Fallback } from "./cluster.ts";
import type { Status } from "./errors.ts";
import type { ManifestFile } from "./manifests.ts";
import type { Progress, Settings } from "./options.ts";

/** A page's request to be served. It is sent until it is answered, since a stopped worker forgets it. */
export interface Greeting {
  kubepen: "greeting";
  id: string;
  release: string;
  /** Where the page finds the engine's files. A bundler may have put them where sw.js cannot guess. */
  files: Record<"engine" | "openapi", string>;
  settings: Settings;
  manifests: ManifestFile[];
}

export type Welcome =
  | { outcome: "ready" }
  | { outcome: "other-release" }
  | { outcome: "fallback"; fallback: Fallback }
  | { outcome: "failed"; message: string; status?: Status };

/** Sent to every page and every worker of one scope. */
export type Notice =
  | { notice: "progress"; progress: Progress }
  /** A newer worker has installed, and waits for this one's requests to end. */
  | { notice: "update" }
  /** Another worker needs the database. */
  | { notice: "wanted" };

/** The name of a scope's database, and of its lock and its channel. */
export function nameOf(scope: string): string {
  return `kubepen:${new URL(scope).pathname}`;
}
