// Private clusters. All those of a page, or of a Node process, share one engine.

import { files } from "kubepen-release";
import { type Cluster, newHandle } from "./cluster.ts";
import type { Connection } from "./connection.ts";
import { applyFiles, filesOf } from "./manifests.ts";
import { inNode } from "./node/builtins.ts";
import { connectInProcess } from "./node/host.ts";
import { type ClusterOptions, type Progress, settingsOf } from "./options.ts";
import { connectToWorker } from "./worker-host.ts";

let engine: Promise<Connection> | undefined;
const waiting = new Set<ClusterOptions>();

/** A start that failed and an engine that stopped are forgotten, so that the next cluster tries afresh. */
async function startEngine(): Promise<Connection> {
  const report = (progress: Progress) => {
    for (const options of waiting) options.onProgress?.(progress);
  };
  const connection = await (inNode && files.engine.startsWith("file:") ? connectInProcess() : connectToWorker(report));
  connection.onStopped = forgetEngine;
  return connection;
}

function forgetEngine(): void {
  engine = undefined;
}

/** Starts a private cluster in memory: in a Worker in a browser, and in the process in Node. */
export async function createCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const settings = settingsOf(options);
  const starting = filesOf(options.manifests);
  if (!engine) {
    engine = startEngine();
    engine.catch(forgetEngine);
  }
  waiting.add(options);
  const connection = await engine.finally(() => waiting.delete(options));
  const backend = await connection.open(settings);
  const cluster = newHandle({ shared: false, send: backend.serve, close: backend.close }, starting);
  try {
    await applyFiles(cluster.fetch, starting);
  } catch (error) {
    await cluster.close();
    throw error;
  }
  return cluster;
}
