// The Worker that holds a page's private clusters. It only passes messages between the page and the engine.

import { assetLoader, compileEngine } from "./download.ts";
import { runEngine } from "./engine.ts";
import { messageOf } from "./errors.ts";
import type { Progress } from "./options.ts";
import type { Bytes } from "./protocol.ts";

export type FromWorker =
  | [reply: number, id: number, bytes: Bytes]
  | { progress: Progress }
  | { started: true }
  | { failed: string }
  | { stopped: string };

const post = (message: FromWorker, transfer: Transferable[] = []) => self.postMessage(message, { transfer });

self.onmessage = async ({ data: files }: MessageEvent<Record<string, string> & { engine: string }>) => {
  try {
    const module = await compileEngine(files.engine, (progress) => post({ progress }));
    const send = await runEngine(module, assetLoader(files), {
      reply: (reply, id, bytes) => post([reply, id, bytes], [bytes.buffer]),
      stopped: (stopped) => post({ stopped }),
    });
    self.onmessage = ({ data }: MessageEvent<[ask: number, id: number, bytes?: Bytes]>) => send(...data);
    post({ started: true });
  } catch (error) {
    post({ failed: messageOf(error) });
  }
};
