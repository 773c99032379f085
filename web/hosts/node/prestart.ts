// A step of the site's build: runs the engine until it first waits, and saves what it holds by then.
// Usage: prestart ENGINE MEMORY_FILE. The rest of the state is printed, as server/internal/site/tighten reads it.

import { confinedGo, describeValues } from "../go.ts";
import { builtin } from "./builtins.ts";

// The same source must give the same engine, so neither time nor chance may reach it. Its clock starts at zero,
// which also makes every timer due when the engine goes on. Ids and keys come from `crypto` only then.
let ticks = 0;
Date.now = () => 0;
performance.now = () => ticks++ / 1000;
crypto.getRandomValues = (array) => {
  (array as unknown as Uint8Array).fill(1);
  return array;
};
globalThis.Date = new Proxy(Date, { construct: (RealDate) => new RealDate(0) });

// With this setting Go marks the memory that it frees, so the garbage need not be shipped. Any value but 0 turns it on.
const setting = 0x6b756265;
const freed = 0xdeadbeef;

const { promises } = builtin("fs");
const [engineFile, memoryFile] = builtin("process").argv.slice(2) as [string, string];
const complain = (text: string) => console.error(text);
const go = confinedGo({}, { console: { log: complain, warn: complain }, setTimeout() {}, clearTimeout() {} });
go.env = { GODEBUG: `clobberfree=${setting}` };
go.exit = (code) => {
  throw new Error(`The engine ended with status ${code}.`);
};

const { instance } = await WebAssembly.instantiate(await promises.readFile(engineFile), go.importObject);
const { mem, g, getsp } = instance.exports as { mem: WebAssembly.Memory; g: WebAssembly.Global; getsp(): number };
const before = new Uint32Array(mem.buffer.slice());
await Promise.race([go.run(instance), undefined]);

const words = new Uint32Array(mem.buffer);
const isNew = (word: number, at: number) => word !== before[at];
const settingAt = words.findIndex((word, at) => word === setting && isNew(word, at));
if (settingAt < 0 || settingAt >= before.length) throw new Error("Go's setting clobberfree was not found.");
words[settingAt] = 0;
for (let at = before.length & ~1; at < words.length; at += 2) {
  if (words[at] === freed && words[at + 1] === freed) words[at] = words[at + 1] = 0;
}

await promises.writeFile(memoryFile, new Uint8Array(mem.buffer));
console.log(JSON.stringify({ sp: getsp() >>> 0, g: Number(g.value), host: describeValues(go) }));
