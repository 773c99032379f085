// Times the playground's slider and a later visit with a full history, and prints a table. `make bench` runs it.

import { median } from "./median.mjs";
import { inNewProfile, leave, pod, pods, server } from "./site.mjs";

const rounds = Number(process.env.KUBEPEN_ROUNDS ?? 5);
const [podCount, changeCount] = [1000, 10_000];

/** Gives the milliseconds from a navigation to the answer for one Pod. */
async function open(page) {
  await page.goto(new URL("/blank.html", server.url).href);
  return page.evaluate(async (path) => {
    window.cluster = await (await import("/kubepen.js")).intercept({ controllers: "none" });
    await fetch(`${path}/web-0`);
    return performance.now();
  }, pods);
}

/** Makes each change by a request of its own, which stores the most records. */
function fill(page, changes, label = (i) => i) {
  const bodies = Array.from({ length: changes }, (_, i) => {
    const metadata = { name: `web-${i % podCount}`, labels: { change: `${label(i)}` } };
    return { apiVersion: "v1", kind: "Pod", ...pod(metadata) };
  });
  return page.evaluate(
    async ([path, bodies]) => {
      async function sendSome() {
        for (let body = bodies.shift(); body; body = bodies.shift()) {
          const headers = { "content-type": "application/apply-patch+yaml" };
          const init = { method: "PATCH", headers, body: JSON.stringify(body) };
          const response = await fetch(`${path}/${body.metadata.name}?fieldManager=bench`, init);
          if (!response.ok) throw new Error(await response.text());
        }
      }
      await Promise.all(Array.from({ length: 8 }, sendSome));
    },
    [pods, bodies],
  );
}

const keptIn = (page) =>
  page.evaluate(async () => {
    const { oldest, revision } = await (await fetch("/_kubepen/history?limit=0")).json();
    return revision - oldest;
  });

/** Gives the milliseconds from each move of the slider until the page shows that revision's table. */
function slide(page) {
  return page.evaluate(async () => {
    const input = document.querySelector(".slider input");
    const [oldest, span] = [Number(input.min), input.max - input.min];
    const times = [];
    // These are jumps across the whole history, the first of them to its start.
    for (let move = 0; move < 41; move++) {
      const revision = oldest + ((move * 6181) % span);
      const began = performance.now();
      input.value = revision;
      input.dispatchEvent(new Event("input"));
      await new Promise((resolve) => {
        const observer = new MutationObserver(() => {
          if (!document.querySelector("kp-as-it-was h2")?.textContent.endsWith(` ${revision}`)) return;
          observer.disconnect();
          resolve(document.body.offsetHeight);
        });
        observer.observe(document.querySelector(".slider"), { subtree: true, childList: true, characterData: true });
      });
      times.push(performance.now() - began);
    }
    return times;
  });
}

await inNewProfile((full) =>
  inNewProfile(async (bare) => {
    await open(full);
    await fill(full, changeCount);
    await open(bare);
    await fill(bare, podCount, (i) => changeCount - podCount + i);
    await bare.evaluate(async () => {
      const body = JSON.stringify(await window.cluster.snapshot());
      await fetch("/_kubepen/snapshot?reset=true", { method: "PUT", body });
    });
    if ((await keptIn(full)) !== changeCount || (await keptIn(bare)) !== 0) throw new Error("A history is wrong.");

    const visits = new Map([full, bare].map((page) => [page, []]));
    for (const page of visits.keys()) await leave(page);
    for (let round = 0; round < 2 * rounds - 1; round++) {
      for (const [page, times] of visits) {
        times.push(await open(page));
        await leave(page);
      }
    }
    const [withAll, withNone] = [...visits.values()].map(median);

    await full.goto(new URL("/?controllers=none#/timeline", server.url).href);
    const slider = await full.waitForFunction(() => document.querySelector(".slider input") && performance.now());
    const moves = await slide(full);
    const ms = (time) => `${time.toFixed(0)} ms`;
    console.log(`
| with 1,000 Pods and 10,000 changes | |
| --- | --- |
| a later visit, to the first answer | ${ms(withAll)} |
| the same with no history | ${ms(withNone)}, a ratio of ${(withAll / withNone).toFixed(2)} |
| a later visit to the timeline, until it has read the history | ${ms(await slider.jsonValue())} |
| a move of the slider, until the table is shown | ${ms(median(moves))}, and ${ms(Math.max(...moves))} for the slowest of ${moves.length} |`);
  }),
);
await server.close();
