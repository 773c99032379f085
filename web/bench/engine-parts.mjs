// Says where the engine's bytes go, from the files that the last build left in .cache.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import SevenZip from "7z-wasm";
import { root } from "../test/browser.mjs";

/** A function belongs to the first part that matches its name, in which the linker writes "_" for "/" and "-". */
const parts = [
  ["Kubepen", /^(github\.com_kubepen_|main\.)/],
  ["the API's types, with their protobuf and copying", /^k8s\.io_(api_|apimachinery_pkg_apis_)/],
  [
    "Kubernetes' validation, defaults and conversion",
    /^k8s\.io_(kubernetes|apiextensions|kube_aggregator|pod_security)/,
  ],
  [
    "CEL, with its parser and protobuf",
    /^(github\.com_(google_cel|antlr)|cel\.dev|google\.golang|k8s\.io_apiserver_pkg_cel)/,
  ],
  ["OpenAPI", /^(k8s\.io_kube_openapi|github\.com_(google_gnostic|go_openapi))/],
  ["Kubernetes' handlers, patching and other machinery", /^(sigs\.)?k8s\.io_/],
  ["other modules", /^\w+(\.\w+)?\.(com|org|io|in|dev)_/],
  ["Go's runtime and library", /./],
];

function readerOf(bytes) {
  let at = 0;
  const number = (shift = 0) => (bytes[at] & 127) * 2 ** shift + (bytes[at++] & 128 ? number(shift + 7) : 0);
  const take = (count) => {
    at += count;
    return bytes.subarray(at - count, at);
  };
  const list = (item) => Array.from({ length: number() }, item);
  return { number, take, list, sized: () => take(number()), done: () => at >= bytes.length };
}

/** A module's sections by their ids. Of the custom ones, 0, the last is kept, which in Go's has the names. */
function sectionsOf(name) {
  const module = readerOf(readFileSync(join(root, ".cache", "engine", name)).subarray(8));
  const sections = {};
  while (!module.done()) sections[module.number()] = module.sized();
  return sections;
}

async function xzSize(bytes) {
  const zip = await SevenZip({ print() {} });
  zip.FS.writeFile("in", bytes);
  zip.callMain(["a", "-txz", "-mmt=off", "-m0=LZMA2:d=32m:fb=273", "out.xz", "in"]);
  return zip.FS.stat("out.xz").size;
}

export async function engineParts() {
  const nameSection = readerOf(sectionsOf("linked.wasm")[0]);
  nameSection.take("\x04name\x01".length);
  const named = readerOf(nameSection.sized());
  const names = named.list(() => [named.number(), named.sized().toString()][1]);

  const { 10: code, 11: data } = sectionsOf("engine.wasm");
  const functions = readerOf(code);
  const bodies = parts.map(() => []);
  for (const [i, body] of functions.list(functions.sized).entries()) {
    bodies[parts.findIndex(([, pattern]) => pattern.test(names[i] ?? "runtime"))].push(body);
  }
  const contents = parts.map(([name], i) => [name, Buffer.concat(bodies[i])]);
  const sizes = [];
  for (const [name, bytes] of [...contents, ["data: types, pointer maps, constants and the saved heap", data]]) {
    sizes.push({ name, size: bytes.length, packed: await xzSize(bytes) });
  }
  return sizes.sort((a, b) => b.packed - a.packed);
}
