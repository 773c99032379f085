// The terminal's Worker. It loads the program, and passes messages to and from its machine.

import { terminalSize } from "kubepen-engine";
import { compileProgram, terminalCache } from "../download.ts";
import { messageOf } from "../errors.ts";
import { builtin, inNode } from "../node/builtins.ts";
import { compileFromDisk } from "../node/disk.ts";
import type { Progress } from "../options.ts";
import type { Bytes } from "../protocol.ts";
import { Machine } from "./machine.ts";
import type { Message } from "./messages.ts";

/** The first message. An earlier Worker may have compiled the module. */
export interface Start {
  program: string;
  module?: WebAssembly.Module;
}

export type FromTerminal =
  | [message: Message, data?: Bytes]
  | { progress: Progress }
  | { started: WebAssembly.Module }
  | { failed: string }
  | "pong";

const nodePort = inNode && builtin("worker_threads").parentPort;
const port = nodePort || (self as unknown as MessagePort);
const post = (message: FromTerminal, transfer: Transferable[] = []) => port.postMessage(message, { transfer });

function compile({ program: url }: Start): Promise<WebAssembly.Module> {
  if (nodePort) return compileFromDisk(url);
  const program = { url, what: "Kubepen's terminal", cache: terminalCache, size: terminalSize };
  return compileProgram(program, (progress) => post({ progress }));
}

port.onmessage = async ({ data: start }: MessageEvent<Start>) => {
  try {
    const module = start.module ?? (await compile(start));
    const machine = new Machine(
      module,
      (message, data) => post([message, data], data ? [data.buffer] : []),
      (cause) => post({ failed: cause }),
    );
    port.onmessage = ({ data }: MessageEvent<[Message, Bytes?] | "ping">) =>
      data === "ping" ? post("pong") : machine.receive(...data);
    post({ started: module });
  } catch (error) {
    post({ failed: messageOf(error) });
  }
};
