// Private clusters. All those of a page, or of a Node process, share one engine.

import { files } from "kubepen-release";
import { type Cluster, newHandle } from "./cluster.ts";
import type { Connection } from "./connection.ts";
import { checkImageHandlers, imageCallerOf } from "./image-handlers.ts";
import { applyFiles, filesOf } from "./manifests.ts";
import { inNode } from "./node/builtins.ts";
import { connectToThread } from "./node/host.ts";
import { callAddress } from "./node/webhook-address.ts";
import { type ClusterOptions, type Progress, settingsOf } from "./options.ts";
import { checkBrowser } from "./support.ts";
import { callerOf, checkWebhooks, type WebhookCaller } from "./webhooks.ts";
import { connectToWorker } from "./worker-host.ts";

const fromDisk = inNode && files.engine.startsWith("file:");

let engine: Promise<Connection> | undefined;
const waiting = new Set<ClusterOptions>();

/** A start that failed and an engine that stopped are forgotten, so that the next cluster tries afresh. */
async function startEngine(): Promise<Connection> {
  const report = (progress: Progress) => {
    for (const options of waiting) options.onProgress?.(progress);
  };
  const connection = await (fromDisk ? connectToThread() : connectToWorker(report));
  connection.onStopped = forgetEngine;
  return connection;
}

function forgetEngine(): void {
  engine = undefined;
}

/** Starts a private cluster in memory: in a Worker in a browser, and in a thread in Node. */
export async function createCluster(options: ClusterOptions = {}): Promise<Cluster> {
  if (!inNode) checkBrowser();
  const imageHandlers = checkImageHandlers(options.imageHandlers);
  const settings = { ...settingsOf(options), images: [...imageHandlers.keys()] };
  const callImage = imageCallerOf(imageHandlers);
  const starting = filesOf(options.manifests);
  const callFunction = callerOf(checkWebhooks(options.webhooks));
  // A page contacts no address, whatever a share link or an imported file holds.
  const callWebhook: WebhookCaller = (call, signal) =>
    (call.image ? callImage : fromDisk && !call.service ? callAddress : callFunction)(call, signal);
  if (!engine) {
    engine = startEngine();
    engine.catch(forgetEngine);
  }
  waiting.add(options);
  const connection = await engine.finally(() => waiting.delete(options));
  const backend = await connection.open(settings, callWebhook);
  const cluster = newHandle({ shared: false, send: backend.serve, close: backend.close }, starting);
  try {
    await applyFiles(cluster.fetch, starting);
  } catch (error) {
    await cluster.close();
    throw error;
  }
  return cluster;
}
