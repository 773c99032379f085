// Starts the engine in a Worker. A page's is here, and Node's in node/host.ts.

import { files } from "kubepen-release";
import { Connection } from "./connection.ts";
import type { Progress } from "./options.ts";
import type { FromWorker } from "./worker.ts";

/** What a browser's Worker and Node's have in common. */
export interface Thread {
  postMessage(message: unknown, transfer: Transferable[]): void;
  terminate(): void;
}

/** `listen` is given where the thread's messages go, and what to call if it fails. */
export function connectTo(
  thread: Thread,
  listen: (receive: (message: FromWorker) => void, fail: (message: string) => void) => void,
  onProgress?: (progress: Progress) => void,
): Promise<Connection> {
  return Connection.to(
    (receiver) =>
      new Promise((resolve, reject) => {
        const fail = (message: string) => {
          thread.terminate();
          receiver.stopped(message);
          reject(new Error(message));
        };
        listen((data) => {
          if (Array.isArray(data)) receiver.reply(...data);
          else if ("progress" in data) onProgress?.(data.progress);
          else if ("failed" in data) fail(data.failed);
          else if ("stopped" in data) fail(data.stopped);
          else resolve((ask, id, bytes) => thread.postMessage([ask, id, bytes], bytes ? [bytes.buffer] : []));
        }, fail);
        thread.postMessage(files, []);
      }),
  );
}

export function connectToWorker(onProgress: (progress: Progress) => void): Promise<Connection> {
  const worker = newWorker(files.worker);
  return connectTo(
    worker,
    (receive, fail) => {
      worker.onmessage = ({ data }) => receive(data);
      // A script that could not be had gives no message, or one about importScripts.
      worker.onerror = ({ message }) => {
        if (message && !/importScripts|NetworkError/.test(message)) return fail(`Kubepen's Worker failed: ${message}`);
        const advice =
          "Check the connection and try again. If the page has a Content-Security-Policy, it must allow this.";
        fail(`Kubepen's engine could not be downloaded from ${files.worker}. ${advice}`);
      };
    },
    onProgress,
  );
}

/** A Worker's script must have the page's origin, but may import one from anywhere. */
export function newWorker(url: string): Worker {
  if (new URL(url).origin === location.origin) return new Worker(url);
  const script = new Blob([`importScripts(${JSON.stringify(url)})`], { type: "text/javascript" });
  return new Worker(URL.createObjectURL(script));
}
