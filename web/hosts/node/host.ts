// Starts the engine in Node's own thread.

import { files } from "kubepen-release";
import { Connection } from "../connection.ts";
import { runEngine } from "../engine.ts";
import type { Bytes } from "../protocol.ts";
import { builtin } from "./builtins.ts";

let compiled: WebAssembly.Module | undefined;

export async function connectInProcess(): Promise<Connection> {
  compiled ??= await WebAssembly.compile(builtin("zlib").gunzipSync(await readFile("engine"), { chunkSize: 1 << 22 }));
  const module = compiled;
  const connection = await Connection.to((receiver) => runEngine(module, readFile, receiver));
  // An unanswered request or an open watch keeps Node running, as its socket would. Nothing else here does.
  const hold = builtin("timers").setInterval(() => {}, 1 << 30);
  hold.unref();
  connection.onBusy = (busy) => (busy ? hold.ref() : hold.unref());
  return connection;
}

function readFile(name: string): Promise<Bytes> {
  const url = files[name];
  if (!url) return Promise.reject(new Error(`The package has no file ${name}.`));
  return builtin("fs").promises.readFile(builtin("url").fileURLToPath(url));
}
