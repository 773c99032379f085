// The Worker that holds the private clusters of a page or of a Node process. It only passes messages to and from the engine.

import { compileEngine } from "./download.ts";
import { runEngine } from "./engine.ts";
import { messageOf } from "./errors.ts";
import { builtin, inNode } from "./node/builtins.ts";
import { compileFromDisk, readBlob } from "./node/disk.ts";
import { documentLoader } from "./openapi.ts";
import type { Progress } from "./options.ts";
import type { Bytes } from "./protocol.ts";

export type FromWorker =
  | [reply: number, id: number, bytes: Bytes]
  | { progress: Progress }
  | { started: true }
  | { failed: string }
  | { stopped: string };

const nodePort = inNode && builtin("worker_threads").parentPort;
const port = nodePort || (self as unknown as MessagePort);
const post = (message: FromWorker, transfer: Transferable[] = []) => port.postMessage(message, { transfer });

port.onmessage = async ({ data: files }: MessageEvent<Record<"engine" | "openapi", string>>) => {
  try {
    const module = await (nodePort
      ? compileFromDisk(files.engine)
      : compileEngine(files.engine, (progress) => post({ progress })));
    const send = await runEngine(module, documentLoader(files.openapi, nodePort ? readBlob : undefined), {
      reply: (reply, id, bytes) => post([reply, id, bytes], [bytes.buffer]),
      stopped: (stopped) => post({ stopped }),
    });
    port.onmessage = ({ data }: MessageEvent<[ask: number, id: number, bytes?: Bytes]>) => send(...data);
    post({ started: true });
  } catch (error) {
    post({ failed: messageOf(error) });
  }
};
