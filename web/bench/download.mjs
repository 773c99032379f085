// Measures what a first visit downloads, and prints a table. `make bench` runs it.

import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { dist, pageFetch, untilIntercepted } from "../test/browser.mjs";
import { engineParts } from "./engine-parts.mjs";
import { inNewProfile, pod, pods, server } from "./site.mjs";

/** The files that a page fetches up to a first Pod and a first ClusterVersionOperator. */
function fetchedFiles(pagePath) {
  return inNewProfile(async (page) => {
    server.requests.length = 0;
    await page.goto(new URL(pagePath, server.url).href);
    await untilIntercepted(page);
    const operators = "/apis/operator.openshift.io/v1alpha1/clusterversionoperators";
    const operator = await pageFetch(
      page,
      "GET",
      `/_kubepen/samples?apiVersion=operator.openshift.io/v1alpha1&kind=ClusterVersionOperator`,
    );
    await pageFetch(page, "GET", "/_kubepen/settled");
    for (const [path, body] of [
      [pods, pod({ name: "web" })],
      [operators, operator.body],
    ]) {
      const answer = await pageFetch(page, "POST", path, body);
      if (answer.status !== 201) throw new Error(answer.body.message);
    }
    const paths = new Set(server.requests.map((request) => request.replace(/^GET /, "").replace(/\/$/, "/index.html")));
    return [...paths].map((path) => join(dist, path)).filter((file) => existsSync(file));
  });
}

const megabytes = (bytes) => `${(bytes / 1e6).toFixed(2)} MB`;
const total = (files) => megabytes(files.reduce((sum, file) => sum + statSync(file).size, 0));
const gzipped = (file) => [`${file}.gz`, file].find(existsSync);

const files = await fetchedFiles("/");
const engine = files.filter((file) => file.endsWith(".wasm.xz"));
const openapi = files.filter((file) => /\.json(\.xz)?$/.test(file));
console.log("| fetched | from a plain file server | from a host that gzips |\n| --- | --- | --- |");
for (const [name, part] of Object.entries({
  "the engine": engine,
  "discovery and OpenAPI": openapi,
  "the playground's scripts and styles": files.filter((file) => !engine.includes(file) && !openapi.includes(file)),
  "the playground in all": files,
  "a page that only calls `intercept()`, in all": await fetchedFiles("/kubepen.html"),
})) {
  console.log(`| ${name} | ${total(part)} | ${total(part.map(gzipped))} |`);
}

await server.close();

console.log("\n| in the engine | unpacked | compressed alone |\n| --- | --- | --- |");
for (const { name, size, packed } of await engineParts()) {
  console.log(`| ${name} | ${(size / 1e6).toFixed(1)} MB | ${megabytes(packed)} |`);
}
