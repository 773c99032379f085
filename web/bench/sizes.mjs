// Shows how the costs of a tab's stored cluster grow with the number of its objects. `make bench-sizes` runs it.

import { execFileSync } from "node:child_process";
import { median } from "./median.mjs";
import { inNewProfile, leave, pod, pods, server } from "./site.mjs";

/** The last is a cluster's limit. */
const sizes = [1000, 10_000, 100_000];
const visits = 3;

/**
 * Runs in a page while the worker is stopped. It copies the record of the Pod web-000000, as docs/formats.md describes
 * it, until the cluster has this many objects. That takes seconds where creating them would take minutes.
 */
async function fill(objects, uid) {
  const done = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = request.oncomplete = () => resolve(request.result);
      request.onerror = request.onabort = () => reject(request.error);
    });
  const [{ name }] = await indexedDB.databases();
  const database = await done(indexedDB.open(name));
  const transaction = database.transaction("records", "readwrite");
  const records = transaction.objectStore("records");
  const within = (prefix) => IDBKeyRange.bound(`${prefix}/`, `${prefix}0`);
  const encoder = new TextEncoder();
  const { version, revision, settings } = JSON.parse(new TextDecoder().decode(await done(records.get("cluster"))));
  const record = await done(records.get("object/pods/default/web-000000"));
  const [nameAt, uidAt] = ["web-000000", uid].map((text) => String.fromCharCode(...record).indexOf(text));
  const first = await done(records.count(within("object/pods")));
  const added = objects - (await done(records.count(within("object"))));
  for (let i = 0; i < added; i++) {
    const number = String(first + i).padStart(6, "0");
    new DataView(record.buffer).setBigUint64(0, BigInt(revision + i + 1));
    record.set(encoder.encode(`web-${number}`), nameAt);
    record.set(encoder.encode(`${number}00`), uidAt);
    records.put(record, `object/pods/default/web-${number}`);
  }
  records.delete(within("history"));
  records.put(encoder.encode(JSON.stringify({ version, revision: revision + added, settings })), "cluster");
  await done(transaction);
  database.close();
  return first + added;
}

/** Runs in the page, and gives the milliseconds that each request takes. */
async function timeReads(path, count) {
  const list = async (query) => (await fetch(`${path}?${query}`)).json();
  async function watch(query) {
    const reader = (await fetch(`${path}?watch=true&${query}`)).body.getReader();
    const { value } = await reader.read();
    await reader.cancel();
    if (!new TextDecoder().decode(value).startsWith('{"type":"ADDED"')) throw new Error("The watch showed no Pod.");
  }
  const { metadata } = await list("limit=1");
  if (metadata.remainingItemCount + 1 !== count) throw new Error("The cluster has lost Pods.");
  const times = {};
  for (const [title, read] of Object.entries({
    "a page of 250 Pods": () => list("limit=250"),
    "a list whose label selector matches nothing": () => list("labelSelector=app=none"),
    "a watch of one Pod by its name, to its first event": () => watch("fieldSelector=metadata.name=web-000500"),
  })) {
    times[title] = [];
    for (let i = 0; i < 15; i++) {
      const began = performance.now();
      await read();
      times[title].push(performance.now() - began);
    }
  }
  return times;
}

/** The resident size of the largest renderer, which is the one that holds the service worker. */
async function residentMegabytes(page) {
  const session = await page.context().browser().newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const ids = processInfo.filter(({ type }) => type === "renderer").map(({ id }) => id);
  const kibibytes = execFileSync("ps", ["-o", "rss=", "-p", ids.join()], { encoding: "utf8" }).trim().split(/\s+/);
  return (Math.max(...kibibytes) * 1024) / 1e6;
}

/** Gives the milliseconds from a navigation to the answer for a request, and that answer. */
async function open(page, path, init) {
  await page.goto(new URL("/blank.html", server.url).href);
  return page.evaluate(
    async ([path, init]) => {
      await (await import("/kubepen.js")).intercept();
      const response = await fetch(path, init);
      if (!response.ok) throw new Error(await response.text());
      return { time: performance.now(), body: await response.json() };
    },
    [path, init],
  );
}

const rows = new Map();
const add = (title, value, unit) =>
  rows.set(title, `${rows.get(title) ?? `| ${title} |`} ${value.toFixed(value < 100 ? 1 : 0)} ${unit} |`);

await inNewProfile(async (page) => {
  const body = JSON.stringify(pod({ name: "web-000000" }));
  const model = await open(page, pods, { method: "POST", headers: { "content-type": "application/json" }, body });
  await leave(page);
  for (const objects of sizes) {
    await page.goto(new URL("/blank.html", server.url).href);
    const count = await page.evaluate(`(${fill})(${objects}, "${model.body.metadata.uid}")`);
    const reloads = [];
    for (let visit = 0; visit < visits; visit++) {
      await leave(page);
      reloads.push((await open(page, `${pods}/web-000000`)).time);
    }
    add("a reload, to the first response", median(reloads), "ms");
    const times = await page.evaluate(`(${timeReads})("${pods}", ${count})`);
    for (const [title, samples] of Object.entries(times)) add(title, median(samples), "ms");
    add("resident memory", await residentMegabytes(page), "MB");
    await leave(page);
  }
});
await server.close();

console.log("\n| in a tab | 1,000 objects | 10,000 | 100,000 |\n| --- | --- | --- | --- |");
for (const row of rows.values()) console.log(row);
