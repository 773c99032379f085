// The shell that `cluster.run` uses on each cluster. It is apart from run.ts, so that a handle can close a shell without loading that.

import type { Fetch } from "../manifests.ts";
import type { Shell } from "./types.ts";

export const shells = new WeakMap<Fetch, Shell>();
