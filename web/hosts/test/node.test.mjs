// The npm package in Node.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { cp, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { get } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { brotliCompressSync, constants } from "node:zlib";
import { dist, patience, root, until } from "../../test/browser.mjs";
import { arrivedNames, configMap, configMaps, namesIn, sentNames, whoArrives } from "./pages.mjs";

const library = pathToFileURL(join(dist, "kubepen.js")).href;
const { createCluster, intercept, StatusError } = await import(library);
const runNode = (...args) => promisify(execFile)(process.execPath, args, { timeout: patience });

async function newCluster(t, options) {
  const cluster = await createCluster({ controllers: "none", ...options });
  t.after(cluster.close);
  return cluster;
}

const names = async (cluster) => namesIn(await (await cluster.fetch(configMaps)).json());

function create(cluster, object) {
  const headers = { "content-type": "application/json" };
  return cluster.fetch(configMaps, { method: "POST", headers, body: JSON.stringify(object) });
}

test("clusters are independent, and the engine adds nothing to the globals", async (t) => {
  const [one, other] = await Promise.all([newCluster(t), newCluster(t)]);
  assert.equal((await create(one, configMap("mine"))).status, 201);
  assert.deepEqual([await names(one), await names(other)], [["mine"], []]);
  assert.equal((await other.fetch(new Request("https://cluster.example/version"))).status, 200);
  assert.deepEqual([globalThis.Go, globalThis.kubepenHost, globalThis.fs], [undefined, undefined, undefined]);
});

test("apply takes text, bytes, files and objects, and names the file that it refuses", async (t) => {
  const cluster = await newCluster(t);
  const yaml = (name) => `apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: ${name}}\r\n`;
  const applied = async (...args) => namesIn({ items: await cluster.apply(...args) });
  assert.deepEqual(await applied(`${yaml("a")}---\n${yaml("b")}`), ["a", "b"]);
  assert.deepEqual(await applied(Buffer.from(`\ufeff${yaml("c")}`, "utf16le")), ["c"]);
  assert.deepEqual(await applied([configMap("d"), configMap("e")]), ["d", "e"]);
  assert.deepEqual(await applied([yaml("f"), new File([yaml("g")], "g.yaml"), configMap("h")]), ["f", "g", "h"]);
  assert.deepEqual(await applied(configMap("tried"), { dryRun: true }), ["tried"]);
  assert.equal(
    (await cluster.apply(configMap("i"), { namespace: "kube-public" }))[0].metadata.namespace,
    "kube-public",
  );

  await assert.rejects(cluster.apply([yaml("j"), new File([yaml("Not_Valid")], "bad.yaml")]), (error) => {
    assert.ok(error instanceof StatusError);
    assert.deepEqual([error.code, error.status.reason], [422, "Invalid"]);
    assert.match(error.message, /^bad\.yaml: document 1/);
    return true;
  });
  assert.deepEqual(await names(cluster), [..."abcdefgh"]);
});

test("a snapshot restores in another cluster, and reset goes back to the manifests", async (t) => {
  const cluster = await newCluster(t, { manifests: configMap("given") });
  await cluster.apply(configMap("later"));
  const other = await newCluster(t);
  await other.restore(await cluster.snapshot());
  await cluster.reset();
  assert.deepEqual([await names(cluster), await names(other)], [["given"], ["given", "later"]]);
});

test("a seed and a clock repeat the answers byte for byte", async (t) => {
  async function run() {
    const cluster = await newCluster(t, { seed: 7, clock: "2030-01-01T00:00:00Z" });
    await cluster.advanceClock(90_000);
    const created = await (await create(cluster, { metadata: { generateName: "x-" }, data: { a: "b" } })).text();
    assert.deepEqual(await cluster.clock(), { now: new Date("2030-01-01T00:01:30Z"), frozen: true });
    return created + (await (await cluster.fetch("/api/v1/namespaces")).text());
  }
  const first = await run();
  assert.match(first, /"creationTimestamp":"2030-01-01T00:01:30Z"/);
  assert.equal(await run(), first);
});

test("faults take requests, and the log shows them", async (t) => {
  const cluster = await newCluster(t);
  await cluster.addFault({ action: "throttle", verb: "list", retryAfterSeconds: 3, count: 2 });
  assert.equal((await cluster.fetch(configMaps)).headers.get("retry-after"), "3");
  assert.equal((await cluster.faults())[0].count, 1);
  await cluster.clearFaults();
  await cluster.addFault({ action: "loseAnswer" });
  await assert.rejects(create(cluster, configMap("stored")), TypeError);
  assert.deepEqual(await names(cluster), ["stored"]);

  const log = (await cluster.requests()).map(({ verb, fault }) => [verb, fault]);
  assert.deepEqual(log.flat(), ["list", "throttle", "create", "loseAnswer", "list", undefined]);
  await cluster.clearRequests();
  assert.deepEqual(await cluster.requests(), []);
  await assert.rejects(cluster.addFault({ action: "explode" }), StatusError);
});

test("a watch ends on an abort and on closing, and a slow reader misses nothing", async (t) => {
  const cluster = await newCluster(t);
  const watch = (init) => cluster.fetch(`${configMaps}?watch=true`, init);
  const controller = new AbortController();
  const aborted = await watch({ signal: controller.signal });
  controller.abort();
  await assert.rejects(aborted.text(), { name: "AbortError" });

  // This is several times what the engine sends before it waits for the reader.
  const unread = await watch();
  for (let count = 0; count < 20; count++) await create(cluster, configMap(`m${count}`, { a: "x".repeat(200_000) }));
  let events = 0;
  for await (const chunk of unread.body) {
    events += chunk.filter((byte) => byte === 10).length;
    if (events === 20) await cluster.close();
  }
  assert.equal(events, 20);
  await assert.rejects(cluster.fetch("/version"), /closed/);
});

test("wrong options are refused by name", async () => {
  await assert.rejects(createCluster({ controllers: "some" }), /controllers is "some"/);
  await assert.rejects(createCluster({ seed: -1 }), /seed is -1/);
  await assert.rejects(createCluster({ clock: "soon" }), /"soon" is not a time/);
  await assert.rejects(createCluster({ manifests: "kind: [" }), StatusError);
  await assert.rejects(createCluster({ webhooks: { guard() {} } }), /"guard", which must be like "NAMESPACE\/SERVICE"/);
  await assert.rejects(createCluster({ webhooks: { "a/b": "https://a" } }), /must be a function/);
  await assert.rejects(intercept(), /needs a page/);
});

test("listen serves TLS to the holder of its token, with a kubeconfig", async (t) => {
  const cluster = await newCluster(t);
  const { url, token, certificate, kubeconfig, kubeconfigPath } = await cluster.listen();
  const ask = (path, authorization) =>
    new Promise((resolve, reject) => {
      get(url + path, { ca: certificate, headers: authorization ? { authorization } : {} }, resolve).on(
        "error",
        reject,
      );
    });
  const statuses = [];
  for (const authorization of [`Bearer ${token}`, "Bearer admin", "Bearer  admin", "Basic eA==", undefined]) {
    statuses.push((await ask(configMaps, authorization)).resume().statusCode);
  }
  assert.deepEqual(statuses, [200, 401, 401, 401, 401]);
  assert.equal((await ask("/version")).resume().statusCode, 200);

  const watch = await ask(`${configMaps}?watch=true`, `Bearer ${token}`);
  await cluster.apply(configMap("seen"));
  for await (const line of watch) {
    assert.equal(JSON.parse(line).object.metadata.name, "seen");
    break;
  }

  assert.equal(await readFile(kubeconfigPath, "utf8"), kubeconfig);
  assert.equal(statSync(kubeconfigPath).mode & 0o777, 0o600);
  const { clusters, users } = JSON.parse(kubeconfig);
  assert.deepEqual(clusters[0].cluster, { server: url, "certificate-authority-data": btoa(certificate) });
  assert.equal(users[0].user.token, token);
  await cluster.close();
  assert.equal(existsSync(kubeconfigPath), false);
});

test("on a port, a lost answer is a broken connection", async (t) => {
  const cluster = await newCluster(t, { manifests: configMap("doomed") });
  const { url } = await cluster.listen({ plainHttp: true, token: "secret" });
  await cluster.addFault({ action: "loseAnswer" });
  await assert.rejects(
    fetch(`${url + configMaps}/doomed`, { method: "DELETE", headers: { authorization: "Bearer secret" } }),
  );
  await until("the object has gone", async () => (await names(cluster)).length === 0);
});

test("a user's name arrives as it is or is refused, in the process and on a port", async (t) => {
  const cluster = await newCluster(t);
  assert.deepEqual(await whoArrives(cluster.fetch, sentNames), arrivedNames);
  const { url, token } = await cluster.listen({ plainHttp: true });
  const overPort = (path, init) =>
    fetch(url + path, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });
  assert.deepEqual(await whoArrives(overPort, [...sentNames, "CN=a, OU=b"]), [...arrivedNames, 400]);
});

test("a port upgrades a watch to a WebSocket", async (t) => {
  const cluster = await newCluster(t, { manifests: configMap("given") });
  const { url, token, certificate } = await cluster.listen();
  const upgrade = { connection: "Upgrade", upgrade: "websocket", origin: url, "sec-websocket-version": "13" };
  const headers = { ...upgrade, "sec-websocket-key": btoa("0123456789abcdef"), authorization: `Bearer ${token}` };
  const [, socket, first] = await once(get(`${url + configMaps}?watch=true`, { ca: certificate, headers }), "upgrade");
  let frames = String(first);
  socket.on("data", (bytes) => {
    frames += bytes;
  });
  await until("the event has come", () => frames.includes('"name":"given"'));
  await Promise.all([once(socket, "close"), cluster.close()]);
});

test("fake timers stop neither the controllers nor the cluster's clock", async (t) => {
  t.mock.timers.enable({ now: 0 });
  const cluster = await newCluster(t, { controllers: "all" });
  await cluster.addFault({ action: "delay", delay: "20ms" });
  await create(cluster, configMap("late"));
  await cluster.settled();
  assert.ok((await cluster.clock()).now.getTime() >= Math.floor(performance.timeOrigin / 1000) * 1000);
});

test("the plain engine, which an untested release of Go gets, runs too", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "kubepen-plain-"));
  t.after(() => rm(folder, { recursive: true }));
  const built = join(root, ".cache", "engine");
  const plain = await readFile(join(built, "linked.wasm")).catch(() => readFile(join(built, "engine.wasm")));
  assert.equal(plain.includes("\x04host["), false, "it has a saved state");
  await cp(join(dist, "assets"), join(folder, "assets"), { recursive: true });
  await cp(join(dist, "kubepen.js"), join(folder, "kubepen.mjs"));
  const engine = (await readdir(join(folder, "assets"))).find((name) => name.endsWith(".wasm.xz"));
  await rm(join(folder, "assets", engine));
  await mkdir(join(folder, "npm"));
  const params = { [constants.BROTLI_PARAM_QUALITY]: 0 };
  await writeFile(join(folder, "npm", engine.replace(/xz$/, "br")), brotliCompressSync(plain, { params }));
  const cluster = await (await import(pathToFileURL(join(folder, "kubepen.mjs")))).createCluster();
  t.after(cluster.close);
  assert.equal((await create(cluster, configMap("plain"))).status, 201);
});

test("Node waits for a late answer, and then exits with the cluster still open", async () => {
  const script = `const cluster = await (await import(${JSON.stringify(library)})).createCluster({ controllers: "all" });
    await cluster.addFault({ action: "delay", delay: "300ms" });
    console.log((await cluster.fetch("${configMaps}")).status);`;
  assert.deepEqual({ ...(await runNode("--input-type=module", "-e", script)) }, { stdout: "200\n", stderr: "" });
});

test("each start of the engine has its own ids and the present time, though all go on from one saved state", async () => {
  const script = `const cluster = await (await import(${JSON.stringify(library)})).createCluster();
    const init = { method: "POST", headers: { "content-type": "application/json" }, body: '{"metadata":{"generateName":"a-"}}' };
    console.log(await (await cluster.fetch("${configMaps}", init)).text());`;
  const began = Date.now() - 1000;
  const start = async () => JSON.parse((await runNode("--input-type=module", "-e", script)).stdout).metadata;
  const [one, other] = await Promise.all([start(), start()]);
  assert.notEqual(one.uid, other.uid);
  assert.notEqual(one.name, other.name);
  assert.ok(Date.parse(one.creationTimestamp) >= began, one.creationTimestamp);
});

test("kubepen-sw copies the service worker, and never over another", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "kubepen-sw-"));
  t.after(() => rm(folder, { recursive: true }));
  const copy = () => runNode(join(dist, "npm", "kubepen-sw.js"), join(folder, "public"));
  const copied = join(folder, "public", "sw.js");
  await copy();
  await copy();
  assert.deepEqual(await readFile(copied), await readFile(join(dist, "sw.js")));

  await writeFile(copied, "// mine");
  await assert.rejects(copy(), /another service worker/);
  assert.equal(await readFile(copied, "utf8"), "// mine");
});
