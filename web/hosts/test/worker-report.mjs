// Lets a test see inside the service worker.

/** Runs in the service worker: reports how many engines have started, the last one's memory, and the open answers. */
export function reportMemory() {
  const memories = [];
  let streams = 0;
  self.ReadableStream = class extends ReadableStream {
    constructor(source) {
      // The decoder's stream is of a subclass, and a whole answer's cannot be cancelled.
      const isOpenAnswer = new.target === self.ReadableStream && source.cancel;
      super(isOpenAnswer ? { ...source, cancel: (reason) => [streams--, source.cancel(reason)] } : source);
      if (isOpenAnswer) streams++;
    }
  };
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = async (module, imports) => {
    const instance = await instantiate(module, imports);
    if (imports.gojs) memories.push(instance.exports.mem);
    return instance;
  };
  addEventListener("message", ({ data, ports }) => {
    if (data !== "report") return;
    ports[0].postMessage({ starts: memories.length, bytes: memories.at(-1).buffer.byteLength, streams });
  });
}

export function report(page) {
  return page.evaluate(() => {
    const { port1, port2 } = new MessageChannel();
    navigator.serviceWorker.controller.postMessage("report", [port2]);
    return new Promise((resolve) => Object.assign(port1, { onmessage: ({ data }) => resolve(data) }));
  });
}
