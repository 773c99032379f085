// Kubepen for JavaScript: kubepen.js on a site, and the npm package.

export type { Cluster, Fallback, Snapshot } from "./cluster.ts";
export type { Clock, Fault, LoggedRequest } from "./controls.ts";
export { type Status, StatusError } from "./errors.ts";
export type { Cause, Change, HistoryFilter } from "./history.ts";
export { intercept } from "./intercept.ts";
export type { ApplyOptions, KubernetesObject, Manifests } from "./manifests.ts";
export type { Listener, ListenOptions } from "./node/listen.ts";
export type { ClusterOptions, InterceptOptions, Mode, Progress } from "./options.ts";
export { createCluster } from "./private.ts";
export { UnsupportedBrowserError } from "./support.ts";
export type { RunOptions, RunResult } from "./terminal/run.ts";
export type { Webhook, Webhooks } from "./webhooks.ts";
