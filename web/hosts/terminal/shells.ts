// The shell of each cluster that has one. It is apart from shell.ts, so that a handle can close a shell without loading that.

import type { Fetch } from "../manifests.ts";
import type { Shell } from "./types.ts";

export const shells = new WeakMap<Fetch, Shell>();
