// Starts the engine in a thread of Node's. There it has the real timers, the real time and Node's own classes,
// whatever a test runner does to those of the main thread.

import { files } from "kubepen-release";
import type { Connection } from "../connection.ts";
import { messageOf } from "../errors.ts";
import { realm } from "../realm.ts";
import { connectTo } from "../worker-host.ts";
import { builtin } from "./builtins.ts";

/** How long a sandbox's engine waits for another cluster, in milliseconds. */
const lingering = 3000;

export async function connectToThread(): Promise<Connection> {
  // A flag such as --test or --input-type is not for this script.
  const thread = new (builtin("worker_threads").Worker)(builtin("url").fileURLToPath(files.worker), { execArgv: [] });
  let stop: (cause: string) => void;
  const connection = await connectTo(thread, (receive, fail) => {
    stop = fail;
    thread.on("message", receive);
    thread.on("error", (error) => fail(`Kubepen's thread failed: ${messageOf(error)}`));
  });
  // An unanswered request or an open watch keeps Node running, as its socket would. Nothing else here does.
  thread.unref();
  connection.onBusy = (busy) => (busy ? thread.ref() : thread.unref());

  // Jest loads the package anew for each file of tests, and would gather as many engines in one process.
  if (realm !== globalThis) {
    const { setTimeout } = builtin("timers");
    let timer: ReturnType<typeof setTimeout> | undefined;
    connection.onClusters = (count) => {
      timer?.close();
      timer = count > 0 ? undefined : setTimeout(() => stop("it had no cluster"), lingering);
      timer?.unref();
    };
  }
  return connection;
}
