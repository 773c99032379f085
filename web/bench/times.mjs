// Times the site in Chromium beside its peers, in one run, and prints a table. `make bench` runs it.

import { median } from "./median.mjs";
import { inNewProfile, leave, server, visit } from "./site.mjs";

const rounds = Number(process.env.KUBEPEN_ROUNDS ?? 5);

async function measureRound() {
  const pglite = await inNewProfile((page) => visit(page, "/pglite.html"));
  const visits = await inNewProfile(async (page) => {
    const cold = await visit(page, "/kubepen.html");
    await leave(page);
    return { cold, second: await visit(page, "/kubepen.html") };
  });
  return { pglite, ...visits };
}

const samples = [];
for (let round = 0; round < rounds; round++) samples.push(await measureRound());
await server.close();

console.log("\n| in Chromium | Kubepen | beside | its time | ratio |\n| --- | --- | --- | --- | --- |");
for (const [name, ours, peer, theirs] of [
  ["a first visit, to the first Pod", (s) => s.cold, "PGlite's first query", (s) => s.pglite],
  ["a second visit, with the worker stopped", (s) => s.second, "the same", (s) => s.pglite],
]) {
  const [own, other] = [ours, theirs].map((pick) => median(samples.flatMap(pick)));
  const show = (time) => `${time.toFixed(time < 100 ? 2 : 0)} ms`;
  console.log(`| ${name} | ${show(own)} | ${peer} | ${show(other)} | ${(own / other).toFixed(2)} |`);
}
