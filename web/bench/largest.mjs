// Creates Pods in a tab's stored cluster until one is refused, and prints what the cluster costs on the way.
// `make bench-largest` runs it.

import { execFileSync } from "node:child_process";
import { pageFetch } from "../test/browser.mjs";
import { inNewProfile, leave, pod, pods, server } from "./site.mjs";

/** Gives the number of Pods that are stored by the end, and the message of a refusal if there was one. */
function fill(page, from, to) {
  return page.evaluate(
    async ([path, pod, from, to]) => {
      let [next, stored, refusal] = [from, from, undefined];
      async function createSome() {
        while (next < to && !refusal) {
          const body = JSON.stringify({ ...pod, metadata: { name: `web-${next++}` } });
          const response = await fetch(path, { method: "POST", headers: { "content-type": "application/json" }, body });
          const answer = await response.json();
          if (response.ok) stored++;
          else refusal = answer.message;
        }
      }
      await Promise.all(Array.from({ length: 8 }, createSome));
      return { stored, refusal };
    },
    [pods, pod(), from, to],
  );
}

/** The resident size of the largest renderer, which is the one that holds the service worker. */
async function residentMegabytes(page) {
  const session = await page.context().browser().newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const ids = processInfo.filter(({ type }) => type === "renderer").map(({ id }) => id);
  const kibibytes = execFileSync("ps", ["-o", "rss=", "-p", ids.join()], { encoding: "utf8" }).trim().split(/\s+/);
  return (Math.max(...kibibytes) * 1024) / 1e6;
}

/** Gives the seconds from a navigation to the answer for one Pod. */
async function open(page) {
  await page.goto(new URL("/blank.html", server.url).href);
  return page.evaluate(async (path) => {
    await (await import("/kubepen.js")).intercept({ controllers: "none" });
    await fetch(`${path}/web-0`);
    return performance.now() / 1000;
  }, pods);
}

console.log("| Pods | the tab's resident memory | a later visit, to the first answer |\n| --- | --- | --- |");
await inNewProfile(async (page) => {
  await open(page);
  let filled = { stored: 0 };
  for (const size of [5000, 20_000, 50_000, Number.MAX_SAFE_INTEGER]) {
    filled = await fill(page, filled.stored, size);
    const memory = await residentMegabytes(page);
    await leave(page);
    const seconds = await open(page);
    const { metadata } = (await pageFetch(page, "GET", `${pods}?limit=1`)).body;
    if (metadata.remainingItemCount + 1 !== filled.stored) throw new Error("The cluster has lost Pods.");
    console.log(`| ${filled.stored.toLocaleString("en")} | ${memory.toFixed(0)} MB | ${seconds.toFixed(1)} s |`);
    if (filled.refusal) return console.log(`\nThe next was refused: ${filled.refusal}`);
  }
});
await server.close();
