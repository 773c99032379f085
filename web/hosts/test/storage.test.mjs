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

test("a deletion that was cut off between its two transactions is finished", async (t) => {
  const page = await site.visit(t, "empty.html");
  const key = "object/configmaps/default/greeting";
  const records = [...sample.stores.records, { key: "deleting", base64: btoa(JSON.stringify([key])) }];
  await store(page, { ...sample, stores: { ...sample.stores, records } });
  await start(page);
  assert.equal((await pageFetch(page, "GET", `${configMaps}/greeting`)).status, 404);
  const left = (await dumpOf(page)).stores.records.filter((record) => [key, "deleting"].includes(record.key));
  assert.deepEqual(left, []);
});

test("storage that is full of small objects can be reset", async (t) => {
  const page = await site.visitOnDisk(t, "empty.html");
  const session = await page.context().newCDPSession(page);
  await session.send("Storage.overrideQuotaForOrigin", { origin: new URL(site.url).origin, quotaSize: 3_000_000 });
  await start(page, "intercept", { controllers: "none" });
  let status = 201;
  for (let i = 0; status === 201; i++) {
    const object = configMap(`n${i}`, { noise: randomBytes(20_000).toString("base64") });
    ({ status } = await pageFetch(page, "POST", configMaps, object));
  }
  assert.equal(status, 507);
  await page.evaluate(() => window.cluster.reset());
  await stopWorkers(page);
  assert.deepEqual(namesIn((await pageFetch(page, "GET", configMaps)).body), []);
});

test("a history that would fill the storage gives way", async (t) => {
  const page = await site.visitOnDisk(t, "empty.html");
  const session = await page.context().newCDPSession(page);
  await session.send("Storage.overrideQuotaForOrigin", { origin: new URL(site.url).origin, quotaSize: 42_000_000 });
  await start(page, "intercept", { controllers: "none" });
  await pageFetch(page, "POST", configMaps, configMap("a"));
  // Each version is too small for Chromium to keep in a file. Its log takes half of the quota, and the history wants 32 MiB.
  const refused = await page.evaluate(async (path) => {
    for (let i = 0; i < 700; i++) {
      const data = { noise: crypto.getRandomValues(new Uint8Array(40_000)).toBase64() };
      const body = JSON.stringify({ metadata: { name: "a" }, data });
      if (!(await fetch(path, { method: "PUT", headers: { "content-type": "application/json" }, body })).ok) return i;
    }
  }, `${configMaps}/a`);
  assert.equal(refused, undefined);
  await stopWorkers(page);
  assert.deepEqual((await pageFetch(page, "GET", "/_kubepen/history")).body.items, []);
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

test("when storage is full", async (t) => {
  // Only on a disk does Chromium take time to get the room of small records back.
  const page = await site.visitOnDisk(t, "empty.html");
  const session = await page.context().newCDPSession(page);
  const origin = new URL(site.url).origin;
  // This is too little for the engine too, which must then run with no copy in the cache.
  await session.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 3_000_000 });
  await start(page, "intercept", { controllers: "lifecycle" });
  const viaHandle = (method, path, body) =>
    page.evaluate(
      async ([path, init]) => (await window.cluster.fetch(path, init)).status,
      [path, { method, body: JSON.stringify(body), headers: { "content-type": "application/merge-patch+json" } }],
    );
  await page.evaluate(
    (objects) => window.cluster.apply(objects),
    [
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "doomed" } },
      { ...configMap(), metadata: { name: "inside", namespace: "doomed" } },
      { ...configMap(), metadata: { name: "held", finalizers: ["example.com/hold"] } },
    ],
  );
  await page.evaluate(() => window.cluster.settled());
  const stored = namesIn((await pageFetch(page, "GET", configMaps)).body);

  let count = 100;
  const create = (size) =>
    pageFetch(page, "POST", configMaps, configMap(`n${++count}`, { noise: randomBytes(size).toString("base64") }));
  async function fill() {
    let answer;
    for (const size of [300_000, 30_000, 3000, 0]) {
      for (answer = await create(size); answer.status === 201; answer = await create(size)) stored.push(`n${count}`);
    }
    assert.deepEqual([answer.status, answer.body.kind], [507, "Status"]);
    assert.match(answer.body.message, /storage for this site is full/);
  }
  async function agreesWithDisk() {
    const inMemory = (await pageFetch(page, "GET", configMaps)).body;
    await stopWorkers(page);
    assert.deepEqual((await pageFetch(page, "GET", configMaps)).body, inMemory);
    return namesIn(inMemory);
  }

  await t.test("a write fails with a Status, and the cluster still opens", async () => {
    await fill();
    assert.deepEqual(await agreesWithDisk(), stored.toSorted());
    await page.reload();
    assert.equal((await start(page, "intercept", { controllers: "lifecycle" })).shared, true);
    assert.equal((await pageFetch(page, "GET", "/_kubepen/snapshot")).status, 200);
  });

  await t.test("every kind of deletion works, and no other write takes its room", async () => {
    assert.equal(await viaHandle("DELETE", `${configMaps}/${stored.at(-1)}`), 200);
    assert.equal((await create(100_000)).status, 507);
    assert.equal(await viaHandle("DELETE", `${configMaps}/held`), 200);
    assert.equal(await viaHandle("PATCH", `${configMaps}/held`, { metadata: { finalizers: null } }), 200);
    assert.equal(await viaHandle("DELETE", "/api/v1/namespaces/doomed"), 200);
    await until("the namespace has gone", async () => (await viaHandle("GET", "/api/v1/namespaces/doomed")) === 404);
  });

  await t.test("deleting makes room for new objects", async () => {
    for (const name of ["n101", "n102"]) assert.equal(await viaHandle("DELETE", `${configMaps}/${name}`), 200);
    assert.equal((await create(100_000)).status, 201);
  });

  await t.test("and so does a reset", async () => {
    await fill();
    await page.evaluate(() => window.cluster.reset());
    assert.equal((await create(300_000)).status, 201);
    await page.evaluate(() => window.cluster.settled());
    assert.deepEqual(
      (await agreesWithDisk()).filter((name) => name.startsWith("n")),
      [`n${count}`],
    );
  });
});

/** All that IndexedDB holds for the site, as text. */
async function storedText(page) {
  assert.deepEqual(await page.evaluate(async () => (await indexedDB.databases()).map(({ name }) => name)), [
    "kubepen:/",
  ]);
  const entries = Object.values((await dumpOf(page)).stores).flat();
  return entries.map(({ base64 = "", ...rest }) => JSON.stringify(rest) + atob(base64)).join("\n");
}

test("a Secret that has gone is nowhere in IndexedDB", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { controllers: "none" });
  const secrets = "/api/v1/namespaces/default/secrets";
  // The handle's writes are those that leave a receipt.
  async function send(method, path, body, type = "json") {
    const init = { method, body: JSON.stringify(body), headers: { "content-type": `application/${type}` } };
    assert.ok(await page.evaluate(async ([path, init]) => (await window.cluster.fetch(path, init)).ok, [path, init]));
  }
  const secret = (name, password) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name },
    stringData: { password },
  });
  async function found(...passwords) {
    const text = await storedText(page);
    return passwords.filter((password) => text.includes(password) || text.includes(btoa(password)));
  }
  // Each is a multiple of three bytes long, so that its base64 has no padding.
  const passwords = ["sent-by-post", "sent-by-edit", "sent-in-file", "sent-in-list", "left-for-reset!"];

  await send("POST", secrets, secret("one", passwords[0]));
  await send("PATCH", `${secrets}/one`, { stringData: { password: passwords[1] } }, "merge-patch+json");
  await send("POST", "/_kubepen/manifests", secret("two", passwords[2]));
  await send("POST", secrets, secret("three", passwords[3]));
  await send("POST", secrets, secret("four", passwords[4]));
  assert.deepEqual(await found(...passwords.slice(1)), passwords.slice(1));

  await send("DELETE", `${secrets}/one`);
  await send("DELETE", `${secrets}/two`);
  await send("DELETE", `${secrets}?fieldSelector=metadata.name%3Dthree`);
  assert.deepEqual(await found(...passwords), [passwords[4]]);
  await page.evaluate(() => window.cluster.reset());
  assert.deepEqual(await found(...passwords), []);
});

test("the history outlives the worker, and a rewind can be undone", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { controllers: "none" });
  const apply = (n) => page.evaluate((object) => window.cluster.apply(object), configMap("a", { n }));
  const value = async () => (await pageFetch(page, "GET", `${configMaps}/a`)).body.data.n;
  const rewind = (to) => page.evaluate((to) => window.cluster.rewind(to), to);
  await apply("1");
  const then = await page.evaluate(() => window.cluster.revision());
  await apply("2");
  // Enough for the records so far to be joined into packs.
  for (const letter of "abcd") {
    await pageFetch(page, "POST", configMaps, configMap(`large-${letter}`, { n: letter.repeat(300_000) }));
    await pageFetch(page, "DELETE", `${configMaps}/large-${letter}`);
  }
  await stopWorkers(page);
  await apply("3");
  const versions = await page.evaluate(() => window.cluster.history({ resource: "configmaps", name: "a" }));
  assert.deepEqual(
    versions.map(({ type, before, after, cause }) => [type, before?.data.n, after.data.n, cause.user]),
    [
      ["ADDED", undefined, "1", "admin"],
      ["MODIFIED", "1", "2", "admin"],
      ["MODIFIED", "2", "3", "admin"],
    ],
  );
  const { undo } = await rewind(then);
  assert.equal(await value(), "1");
  await stopWorkers(page);
  await rewind(undo);
  assert.equal(await value(), "3");
  await assert.rejects(rewind(1), /revision 1 is not kept/);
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
