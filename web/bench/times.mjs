// Times visits in Chromium beside PGlite's, in one run, and prints a table. `make bench` runs it.

import { serveSlowly } from "./link.mjs";
import { median } from "./median.mjs";
import { pages } from "./pages.mjs";
import { folders, inNewProfile, leave, server, visit } from "./site.mjs";

const rounds = Number(process.env.KUBEPEN_ROUNDS ?? 5);
const hosts = {
  "50 Mbit/s, from a plain file server": await serveSlowly({ folders, pages, megabits: 50 }),
  "50 Mbit/s, from a host that gzips": await serveSlowly({ folders, pages, megabits: 50, gzip: true }),
  loopback: server,
};

async function measureRound({ url }) {
  const pglite = await inNewProfile((page) => visit(page, `${url}pglite.html`));
  return inNewProfile(async (page) => {
    const first = await visit(page, `${url}kubepen.html`);
    await leave(page);
    return { pglite, first, second: await visit(page, `${url}kubepen.html`) };
  });
}

console.log("\n| connection | a first visit | PGlite's | ratio | a second visit |\n| --- | --- | --- | --- | --- |");
for (const [name, host] of Object.entries(hosts)) {
  // The first round is not counted, since the host compresses its files in it.
  await measureRound(host);
  const samples = [];
  for (let round = 0; round < rounds; round++) samples.push(await measureRound(host));
  await host.close();
  const [first, pglite, second] = ["first", "pglite", "second"].map((key) => median(samples.map((s) => s[key])));
  const show = (time) => `${time.toFixed(0)} ms`;
  console.log(`| ${name} | ${show(first)} | ${show(pglite)} | ${(first / pglite).toFixed(2)} | ${show(second)} |`);
}
