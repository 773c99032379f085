// Measures the site in Chromium beside its peers, in one run, and prints a table. `make bench` runs it.

import { existsSync, statSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import {
  dist,
  launchOptions,
  pageFetch,
  patience,
  root,
  serveFiles,
  stopWorkers,
  untilIntercepted,
} from "../test/browser.mjs";
import { pages } from "./pages.mjs";

const rounds = Number(process.env.KUBEPEN_ROUNDS ?? 5);
const pods = "/api/v1/namespaces/default/pods";
const pod = (metadata) => ({ metadata, spec: { containers: [{ name: "web", image: "nginx:1.27" }] } });
const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

const server = await serveFiles({
  folders: { "/pglite/": join(root, "node_modules/@electric-sql/pglite/dist"), "/": dist },
  pages,
});

/** Runs `use` in a new profile on disk, since one in memory would spare Kubepen's storage its cost. */
async function inNewProfile(use) {
  const folder = await mkdtemp(join(tmpdir(), "kubepen-bench-"));
  const profile = await chromium.launchPersistentContext(folder, launchOptions());
  profile.setDefaultTimeout(patience);
  try {
    return await use(await profile.newPage());
  } finally {
    await profile.close();
    await rm(folder, { recursive: true, force: true });
  }
}

async function visit(page, path) {
  page.once("pageerror", (error) => {
    throw error;
  });
  await page.goto(new URL(path, server.url).href, { waitUntil: "commit" });
  return (await page.waitForFunction(() => window.ready, null, { polling: 200 })).jsonValue();
}

/** The median time of a request, in milliseconds. They go one at a time, after some that warm up. */
async function timeRequests(page, path, init) {
  const batches = await page.evaluate(
    async ([path, init]) => {
      const means = [];
      for (let batch = 0; batch < 12; batch++) {
        const began = performance.now();
        for (let i = 0; i < 50; i++) {
          const response = await fetch(path, init);
          await response.arrayBuffer();
          if (!response.ok) throw new Error(`${path} answered ${response.status}`);
        }
        means.push((performance.now() - began) / 50);
      }
      return means;
    },
    [path, init],
  );
  return median(batches.slice(5));
}

async function timeReadsAndWrites(page) {
  await pageFetch(page, "POST", pods, pod({ name: "web" })).catch(() => {}); // The peer's answer is no JSON.
  const body = JSON.stringify(pod({ generateName: "web-" }));
  return {
    get: await timeRequests(page, `${pods}/web`),
    create: await timeRequests(page, pods, { method: "POST", headers: { "content-type": "application/json" }, body }),
  };
}

async function measureRound() {
  const pglite = await inNewProfile((page) => visit(page, "/pglite.html"));
  const floor = await inNewProfile(async (page) => {
    await visit(page, "/floor/page.html");
    return timeReadsAndWrites(page);
  });
  return inNewProfile(async (page) => {
    const cold = await visit(page, "/kubepen.html");
    // The engine's copy is stored once its lock is free. A reader who comes back later finds the worker stopped.
    await page.waitForFunction(
      async () => !(await navigator.locks.query()).held.some(({ name }) => name.includes(".wasm")),
    );
    await page.goto("about:blank");
    await stopWorkers(page);
    const second = await visit(page, "/kubepen.html");
    return { pglite, floor, cold, second, ...(await timeReadsAndWrites(page)) };
  });
}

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
    return [...paths].map((path) => join(dist, path)).filter(existsSync);
  });
}

function megabytes(files, extension) {
  const sizes = files.map((file) => statSync([file.replace(/(\.gz)?$/, extension), file].find(existsSync)).size);
  return `${(sizes.reduce((a, b) => a + b, 0) / 1e6).toFixed(2)} MB`;
}

const files = await fetchedFiles("/");
const engine = files.filter((file) => file.endsWith(".wasm.gz"));
const openapi = files.filter((file) => file.endsWith(".json"));
const hasBrotli = existsSync(engine[0].replace(/gz$/, "br"));
console.log("| fetched up to a first Pod and ClusterVersionOperator | gzip | brotli |\n| --- | --- | --- |");
for (const [name, part] of Object.entries({
  "the engine": engine,
  "discovery and OpenAPI": openapi,
  "the playground and the hosts": files.filter((file) => !engine.includes(file) && !openapi.includes(file)),
  "the playground in all": files,
  "a page that only calls `intercept()`, in all": await fetchedFiles("/kubepen.html"),
})) {
  console.log(`| ${name} | ${megabytes(part, ".gz")} | ${hasBrotli ? megabytes(part, ".br") : "not built"} |`);
}

const samples = [];
for (let round = 0; round < rounds; round++) samples.push(await measureRound());
await server.close();

console.log("\n| in Chromium | Kubepen | beside | its time | ratio |\n| --- | --- | --- | --- | --- |");
for (const [name, ours, peer, theirs] of [
  ["a first visit, to the first Pod", (s) => s.cold, "PGlite's first query", (s) => s.pglite],
  ["a second visit, with the worker stopped", (s) => s.second, "the same", (s) => s.pglite],
  ["a get", (s) => s.get, "a worker that answers a constant", (s) => s.floor.get],
  ["a stored create", (s) => s.create, "a worker that commits one record", (s) => s.floor.create],
]) {
  const [own, other] = [ours, theirs].map((pick) => median(samples.map(pick)));
  const show = (time) => `${time.toFixed(time < 100 ? 2 : 0)} ms`;
  console.log(`| ${name} | ${show(own)} | ${peer} | ${show(other)} | ${(own / other).toFixed(2)} |`);
}
