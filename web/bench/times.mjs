// Times the site in Chromium beside its peers, in one run, and prints a table. `make bench` runs it.

import { pageFetch } from "../test/browser.mjs";
import { inNewProfile, leave, pod, pods, server, visit } from "./site.mjs";

const rounds = Number(process.env.KUBEPEN_ROUNDS ?? 5);
const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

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
    await leave(page);
    const second = await visit(page, "/kubepen.html");
    return { pglite, floor, cold, second, ...(await timeReadsAndWrites(page)) };
  });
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
