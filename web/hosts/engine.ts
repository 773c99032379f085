// Runs the WebAssembly program in this thread and notices when it ends. Its other half is the wasm folder.

import { messageOf } from "./errors.ts";
import { confinedGo, onException, resume } from "./go.ts";
import type { Bytes, Receiver, Send } from "./protocol.ts";

type Timer = ReturnType<typeof setTimeout>;

export async function runEngine(
  module: WebAssembly.Module,
  loadAsset: (name: string) => Promise<Bytes>,
  receiver: Receiver,
  freeStorage: () => Promise<void> = async () => {},
): Promise<Send> {
  const timers = new Set<Timer>();
  let stopCause: string | undefined;
  let fatalLine: string | undefined;

  function stop(cause: string): void {
    if (stopCause !== undefined) return;
    stopCause = fatalLine ?? cause;
    for (const timer of timers) clearTimeout(timer);
    receiver.stopped(stopCause);
  }

  /** An exception that passes through Go, such as a stack overflow, leaves its runtime in no state to go on. */
  function enter(call: () => void): void {
    if (stopCause !== undefined) return;
    try {
      call();
    } catch (error) {
      stop(messageOf(error));
    }
  }

  let started: (send: Send) => void = () => {};
  const kubepenHost = {
    started: (send: Send) => started(send),
    reply: (reply: number, id: number, bytes: Bytes) => receiver.reply(reply, id, bytes),
    asset(name: string, settle: (result: Bytes | string) => void) {
      loadAsset(name)
        .catch(messageOf)
        .then((result) => enter(() => settle(result)));
    },
    freeStorage(settle: () => void) {
      const done = () => enter(settle);
      freeStorage().then(done, done);
    },
  };

  const go = confinedGo(kubepenHost, {
    console: {
      log(text) {
        if (/^(panic|fatal error): /.test(text)) fatalLine ??= text.split("\n", 1)[0];
        console.error(text);
      },
      warn: (text) => console.warn(text),
    },
    setTimeout(callback, delay) {
      const timer = setTimeout(() => {
        timers.delete(timer);
        enter(callback);
      }, delay);
      timers.add(timer);
      return timer;
    },
    clearTimeout(timer: Timer) {
      timers.delete(timer);
      clearTimeout(timer);
    },
  });

  onException(go, (error) => stop(messageOf(error)));

  const instance = await WebAssembly.instantiate(module, go.importObject);
  return new Promise((resolve, reject) => {
    started = (send) => resolve((ask, id, bytes, database) => enter(() => send(ask, id, bytes, database)));
    go.exit = (code) => stop(`exit status ${code}`);
    resume(go, module, instance)
      .catch((error) => stop(messageOf(error)))
      .then(() => reject(new Error(`The engine did not start: ${stopCause}`)));
  });
}
