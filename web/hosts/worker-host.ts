// Starts the engine in a Worker, for a page.

import { files } from "kubepen-release";
import { Connection } from "./connection.ts";
import type { Progress } from "./options.ts";
import type { FromWorker } from "./worker.ts";

export function connectToWorker(onProgress: (progress: Progress) => void): Promise<Connection> {
  return Connection.to(
    (receiver) =>
      new Promise((resolve, reject) => {
        const worker = newWorker(files.worker);
        const fail = (message: string) => {
          worker.terminate();
          receiver.stopped(message);
          reject(new Error(message));
        };
        worker.onerror = (event) => {
          const advice = "check the connection, and that the page's Content-Security-Policy allows it";
          fail(`Kubepen's Worker could not run from ${files.worker}: ${event.message ?? advice}`);
        };
        worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
          if (Array.isArray(data)) receiver.reply(...data);
          else if ("progress" in data) onProgress(data.progress);
          else if ("failed" in data) fail(data.failed);
          else if ("stopped" in data) fail(data.stopped);
          else resolve((ask, id, bytes) => worker.postMessage([ask, id, bytes], bytes ? [bytes.buffer] : []));
        };
        worker.postMessage(files);
      }),
  );
}

/** A Worker's script must have the page's origin, but may import one from anywhere. */
function newWorker(url: string): Worker {
  if (new URL(url).origin === location.origin) return new Worker(url);
  const script = new Blob([`importScripts(${JSON.stringify(url)})`], { type: "text/javascript" });
  return new Worker(URL.createObjectURL(script));
}
