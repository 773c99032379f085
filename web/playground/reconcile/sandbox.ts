// Runs the reader's code in a Worker, inside a frame that has no origin and may load nothing.
//
// The frame's lack of an origin keeps the Worker from storage, and the Worker inherits the frame's policy, which keeps it
// from the network. The code is not run in the frame itself, which could navigate, use WebRTC or hold up the page.

import { inside } from "./inside.ts";
import { type FromSandbox, limits, type ToSandbox } from "./messages.ts";

const policy = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; worker-src blob:";

/** The frame's script, as text. It hands on the Worker's port, or the reason why the Worker did not start. */
function inFrame(): void {
  self.onmessage = ({ source, data, ports: [page] }) => {
    if (source !== parent) return;
    const worker = new Worker(URL.createObjectURL(new Blob([data], { type: "text/javascript" })));
    worker.onmessage = ({ ports }) => {
      worker.onmessage = null;
      page?.postMessage(null, [...ports]);
    };
    worker.onerror = (event) => {
      event.preventDefault();
      worker.onerror = null;
      try {
        // Firefox's event says nothing of a syntax error. This only parses the code, under two lines of its own.
        if (!event.message) Function(data);
        page?.postMessage({ message: event.message, lineno: event.lineno });
      } catch (error) {
        page?.postMessage({ message: `${error}`, lineno: (error as { lineNumber: number }).lineNumber - 2 });
      }
    };
  };
}

/** Runs the code until the signal aborts, and gives the way to write to it. What is `received` may be anything. */
export function openSandbox(code: string, signal: AbortSignal, received: (message: FromSandbox) => void) {
  const linesBefore = `${inside}`.split("\n").length;
  const script = `"use strict";(${inside})(${linesBefore},${JSON.stringify(limits)});\n${code}`;
  const { port1: toFrame, port2 } = new MessageChannel();
  let toWorker: MessagePort | undefined;
  toFrame.onmessage = ({ data, ports: [port] }) => {
    if (port) {
      toWorker = port;
      port.onmessage = ({ data }) => signal.aborted || received(data);
      return;
    }
    const text = data.message?.replace(/^Uncaught /, "") ?? "The browser did not let the code start.";
    if (!signal.aborted) received({ type: "fatal", text, line: data.lineno - linesBefore });
  };

  const frame = Object.assign(document.createElement("iframe"), { hidden: true, title: "Your controller" });
  frame.sandbox.add("allow-scripts");
  frame.srcdoc = `<meta http-equiv="Content-Security-Policy" content="${policy}"><script>(${inFrame})()</script>`;
  frame.addEventListener("load", () => frame.contentWindow?.postMessage(script, "*", [port2]), { once: true });
  document.body.append(frame);
  signal.addEventListener("abort", () => {
    toWorker?.close();
    toFrame.close();
    // A Worker ends with its document, whatever it is doing.
    frame.remove();
  });
  return (message: ToSandbox) => toWorker?.postMessage(message);
}
