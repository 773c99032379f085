// The shared cluster's database: its format, a full disk, and data that this release cannot read.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import test from "node:test";
import { buildSync } from "esbuild";
import { openSite, pageFetch, root, stopWorkers, until } from "../../test/browser.mjs";
import { configMap, configMaps, namesIn, serveWithEmptyPage, start } from "./pages.mjs";

const sample = JSON.parse(await readFile(new URL("samples/database-1.json", import.meta.url), "utf8"));
const database = buildSync({ entryPoints: [`${root}web/hosts/database.ts`], format: "esm", write: false });
const site = await openSite(await serveWithEmptyPage({ pages: { "/database.js": database.outputFiles[0].text } }));

/** Writes a dump into the browser, as the release that made it would have left it. */
function store(page, dump) {
  return page.evaluate(({ version, stores }) => {
    const request = indexedDB.open("kubepen:/", version);
    request.onupgradeneeded = () => {
      for (const [name, entries] of Object.entries(stores)) {
        const store = request.result.createObjectStore(name);
        for (const { key, base64, value } of entries) {
          store.put(base64 === undefined ? value : Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)), key);
        }
      }
    };
    return new Promise((resolve) => Object.assign(request, { onsuccess: () => resolve(request.result.close()) }));
  }, dump);
}

function dumpOf(page) {
  return page.evaluate(async () => {
    const { dumpDatabase } = await import("/database.js");
    return JSON.parse(await (await dumpDatabase("kubepen:/")).text());
  });
}

test("a database of version 1 opens", async (t) => {
  const page = await site.visit(t, "empty.html");
  await store(page, sample);
  assert.equal((await start(page)).shared, true);
  assert.deepEqual((await pageFetch(page, "GET", `${configMaps}/greeting`)).body.data, { text: "hello" });
  const operator = await pageFetch(page, "GET", "/apis/operator.openshift.io/v1alpha1/clusterversionoperators/cluster");
  assert.equal(operator.body.spec.operatorLogLevel, "Debug");
  assert.equal((await pageFetch(page, "GET", "/_kubepen/controllers")).body.mode, "none");
  assert.equal((await pageFetch(page, "POST", configMaps, configMap("later"))).status, 201);
});

const damaged = sample.stores.records.map(({ key }) => ({ key, base64: btoa("\0damaged") }));
const unreadable = {
  "of a newer release": [{ ...sample, version: 2 }, /newer release.*version 2/],
  "that is damaged": [{ ...sample, stores: { ...sample.stores, records: damaged } }, /cannot be read/],
};

for (const [what, [dump, message]] of Object.entries(unreadable)) {
  test(`a database ${what} is reported, left untouched, and can be downloaded`, async (t) => {
    const page = await site.visit(t, "empty.html");
    await store(page, dump);
    const { shared, fallback } = await start(page, "intercept", { controllers: "all", manifests: configMap("given") });
    assert.deepEqual([shared, fallback.reason], [false, "unreadable"]);
    assert.match(fallback.message, message);
    const refusal = await pageFetch(page, "POST", configMaps, configMap("refused"));
    assert.deepEqual([refusal.status, refusal.body.message], [503, fallback.message]);
    assert.equal(
      await page.evaluate(async (path) => (await window.cluster.fetch(`${path}/given`)).status, configMaps),
      200,
    );
    assert.deepEqual(await dumpOf(page), dump);

    await page.evaluate(async () => (await import("/database.js")).deleteDatabase("kubepen:/"));
    assert.equal((await start(page)).shared, true);
  });
}

test("with storage full, a write fails with a Status and memory agrees with the disk", async (t) => {
  const page = await site.visit(t, "empty.html");
  const session = await page.context().newCDPSession(page);
  const origin = new URL(site.url).origin;
  // This is too little for the engine too, which must then run with no copy in the cache.
  await session.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 3_000_000 });
  await start(page, "intercept", { controllers: "none" });

  const stored = [];
  let answer;
  for (let count = 0; count < 40; count++) {
    const object = configMap(`large-${count + 10}`, { noise: randomBytes(300_000).toString("base64") });
    answer = await pageFetch(page, "POST", configMaps, object);
    if (answer.status !== 201) break;
    stored.push(object.metadata.name);
  }
  assert.deepEqual([answer.status, answer.body.kind], [507, "Status"]);
  assert.match(answer.body.message, /storage for this site is full/);

  const inMemory = (await pageFetch(page, "GET", configMaps)).body;
  assert.deepEqual(namesIn(inMemory), stored);
  await stopWorkers(page);
  assert.deepEqual((await pageFetch(page, "GET", configMaps)).body, inMemory);

  await page.reload();
  assert.equal((await start(page, "intercept", { controllers: "none" })).shared, true);
  assert.equal((await pageFetch(page, "GET", "/_kubepen/snapshot")).status, 200);
  await session.send("Storage.overrideQuotaForOrigin", { origin });
  assert.equal((await pageFetch(page, "POST", configMaps, configMap("later"))).status, 201);
});

test("when the visitor clears the site's data, the cluster starts anew", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { controllers: "none" });
  await pageFetch(page, "POST", configMaps, configMap("gone"));
  const session = await page.context().newCDPSession(page);
  await session.send("Storage.clearDataForOrigin", { origin: new URL(site.url).origin, storageTypes: "indexeddb" });
  await until("the object has gone", async () => (await pageFetch(page, "GET", `${configMaps}/gone`)).status === 404);
  assert.equal((await pageFetch(page, "POST", configMaps, configMap("later"))).status, 201);
});
