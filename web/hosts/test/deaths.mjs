// Ends the service worker again and again while three tabs write, and checks that no acknowledged write is lost or
// applied twice. It needs only `tab.evaluate`, so it runs in any browser.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { pageFetch, until } from "../../test/browser.mjs";
import { configMaps, start } from "./pages.mjs";

/** Must run in the service worker before its own code. A worker starts only once the one before it has died. */
export function announceStart() {
  new BroadcastChannel("starts").postMessage("");
}

/** Runs in a tab: creates objects with generated names, so that a write applied twice would show as two objects. */
function beginWriting([path, tab]) {
  const writer = { acknowledged: [], refused: [], wanted: true, ended: false };
  window.writer = writer;
  (async () => {
    for (let count = 0; writer.wanted; count++) {
      const write = `${tab}-${count}`;
      const body = JSON.stringify({ metadata: { generateName: `${write}-` }, data: { write } });
      const init = { method: "POST", body, headers: { "content-type": "application/json" } };
      const answer = await window.cluster
        .fetch(path, init)
        .then((response) => (response.status === 201 ? response.json() : { status: response.status }))
        .catch(() => undefined);
      if (answer?.kind === "ConfigMap") writer.acknowledged.push({ write, ...answer.metadata });
      else if (answer) writer.refused.push(answer);
    }
    writer.ended = true;
  })();
}

/** Runs in a tab: follows the objects as a client should, with a list only at the start and after a 410. */
function follow(path) {
  const follower = { names: new Set(), faults: [], version: undefined };
  window.follower = follower;
  async function watchOnce() {
    if (!follower.version) {
      const list = await (await fetch(path)).json();
      follower.names = new Set(list.items.map((item) => item.metadata.name));
      follower.version = list.metadata.resourceVersion;
    }
    const response = await fetch(`${path}?watch=true&resourceVersion=${follower.version}`);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const lines = (unfinished + next.value).split("\n");
      unfinished = lines.pop();
      for (const { type, object } of lines.map((line) => JSON.parse(line))) {
        if (type === "ERROR" && object.code === 410) return Object.assign(follower, { version: undefined });
        const { name, resourceVersion } = object?.metadata ?? {};
        // Nothing else writes to this cluster, so each event has the very next version.
        if (type !== "ADDED" || Number(resourceVersion) !== Number(follower.version) + 1) {
          follower.faults.push(`${type} ${name} at ${resourceVersion}, after ${follower.version}`);
        }
        follower.names.add(name);
        follower.version = resourceVersion;
      }
    }
  }
  (async () => {
    for (;;) await watchOnce().catch(() => {});
  })();
}

function countStarts() {
  window.starts = 0;
  window.startChannel = new BroadcastChannel("starts");
  window.startChannel.onmessage = () => window.starts++;
}

function seededRandom(seed) {
  return () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
}

const random = seededRandom(20_260_101);

/** `tabs` are empty pages of one new profile, and `endWorker()` ends its worker. Gives the number of acknowledged writes. */
export async function writeThroughDeaths(tabs, deaths, endWorker) {
  const [first] = tabs;
  for (const tab of tabs) assert.equal((await start(tab, "intercept", { controllers: "none" })).shared, true);
  await first.evaluate(countStarts);
  await first.evaluate(follow, configMaps);
  for (const [index, tab] of tabs.entries()) await tab.evaluate(beginWriting, [configMaps, `tab${index}`]);

  const written = () => first.evaluate(() => window.writer.acknowledged.length);
  const started = () => first.evaluate(() => window.starts);
  for (let death = 0; death < deaths; death++) {
    // Most deaths fall among writes. The others fall while the engine is starting.
    if (random() < 0.8) {
      const before = await written();
      await until("writes go on", async () => (await written()) > before + 1);
    }
    await sleep(random() * 60);
    const before = await started();
    await endWorker();
    await until("a new worker has started", async () => (await started()) > before);
  }
  const writers = [];
  for (const tab of tabs) {
    await until("the tab has written", () => tab.evaluate(() => window.writer.acknowledged.length));
    await tab.evaluate(() => void Object.assign(window.writer, { wanted: false }));
  }
  for (const tab of tabs) {
    writers.push(
      await until("the last write has ended", () => tab.evaluate(() => window.writer.ended && window.writer)),
    );
  }

  // What is listed now has come from storage.
  const before = await started();
  await endWorker();
  await until("the follower has started a new worker", async () => (await started()) > before);
  const { items } = (await pageFetch(first, "GET", configMaps)).body;
  const stored = new Map(items.map((item) => [item.data.write, item.metadata]));
  assert.equal(stored.size, items.length, "a write was applied twice");
  assert.equal(new Set(items.map((item) => item.metadata.resourceVersion)).size, items.length, "a version was reused");
  for (const { acknowledged, refused } of writers) {
    assert.deepEqual(refused, []);
    let last = 0;
    for (const { write, ...metadata } of acknowledged) {
      assert.deepEqual(stored.get(write), metadata);
      assert.ok(Number(metadata.resourceVersion) > last, `the version went back at ${write}`);
      last = Number(metadata.resourceVersion);
    }
  }
  await until("the watch has seen all", () => first.evaluate((n) => window.follower.names.size === n, items.length));
  assert.deepEqual(await first.evaluate(() => window.follower.faults), []);
  return writers.reduce((sum, { acknowledged }) => sum + acknowledged.length, 0);
}
