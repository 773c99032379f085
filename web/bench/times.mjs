// Times the site in Chromium beside its peers, in one run, and prints a table. `make bench` runs it.

import { timeRequests } from "./requests.mjs";
import { inNewProfile, leave, server, visit } from "./site.mjs";

const rounds = Number(process.env.KUBEPEN_ROUNDS ?? 5);
const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

async function measureRound() {
  const pglite = await inNewProfile((page) => visit(page, "/pglite.html"));
  const visits = await inNewProfile(async (page) => {
    const cold = await visit(page, "/kubepen.html");
    await leave(page);
    return { cold, second: await visit(page, "/kubepen.html") };
  });
  return { pglite, ...visits, floor: await timeRequests("/floor/page.html"), own: await timeRequests("/kubepen.html") };
}

const samples = [];
for (let round = 0; round < rounds; round++) samples.push(await measureRound());
await server.close();

console.log("\n| in Chromium | Kubepen | beside | its time | ratio |\n| --- | --- | --- | --- | --- |");
for (const [name, ours, peer, theirs] of [
  ["a first visit, to the first Pod", (s) => s.cold, "PGlite's first query", (s) => s.pglite],
  ["a second visit, with the worker stopped", (s) => s.second, "the same", (s) => s.pglite],
  ["a get", (s) => s.own.get, "a worker that answers a constant", (s) => s.floor.get],
  ["a stored create", (s) => s.own.create, "a worker that commits one record", (s) => s.floor.create],
]) {
  const [own, other] = [ours, theirs].map((pick) => median(samples.flatMap(pick)));
  const show = (time) => `${time.toFixed(time < 100 ? 2 : 0)} ms`;
  console.log(`| ${name} | ${show(own)} | ${peer} | ${show(other)} | ${(own / other).toFixed(2)} |`);
}
