// Simulated containers in the WebAssembly engine, in Node.

import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:https";
import { join } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { dist } from "../../test/browser.mjs";

const { createCluster } = await import(pathToFileURL(join(dist, "kubepen.js")).href);
const path = "/api/v1/namespaces/default/pods/p";

async function start(t, container, options) {
  const cluster = await createCluster({ controllers: "all", clock: "2030-01-01T00:00:00Z", ...options });
  t.after(cluster.close);
  const spec = { containers: [{ name: "c", image: "busybox", ...container }] };
  await cluster.apply({ apiVersion: "v1", kind: "Pod", metadata: { name: "p" }, spec });
  await cluster.settled();
  return cluster;
}

const running = (script) => ({ command: ["sh", "-c", script] });
const logOf = async (cluster) => (await cluster.fetch(`${path}/log`)).text();

test("a script writes its log on the cluster's clock, and a test adds to it", async (t) => {
  const cluster = await start(t, running("while true; do date +%T | tr : -; sleep 60; done"));
  await cluster.advanceClock("1m");
  await cluster.settled();
  await cluster.appendLog({ pod: "p" }, "added");
  assert.equal(await logOf(cluster), "00-00-00\n00-01-00\nadded\n");
});

test("a script at its limits leaves the engine whole", async (t) => {
  for (const [script, message] of [
    ["while true; do :; done", /ran 100000 commands/],
    ["f() { if true; then eval f; fi; }; f", /nests? more than 200 deep/],
    [`echo $((${"(".repeat(50_000)}1${")".repeat(50_000)}))`, /nests more than 200 deep/],
    [`echo $((1${"+1".repeat(50_000)}))`, /nests more than 200 deep/],
  ]) {
    assert.match(await logOf(await start(t, running(script))), message);
  }
});

test("exec runs over a WebSocket on a port", async (t) => {
  const cluster = await start(t, { env: [{ name: "A", value: "from the spec" }] });
  const { url, token, certificate } = await cluster.listen();
  const upgrade = { connection: "Upgrade", upgrade: "websocket", origin: url, "sec-websocket-version": "13" };
  const headers = {
    ...upgrade,
    "sec-websocket-key": btoa("0123456789abcdef"),
    "sec-websocket-protocol": "v5.channel.k8s.io",
    authorization: `Bearer ${token}`,
  };
  const address = `${url + path}/exec?command=printenv&command=A&stdout=true`;
  const [, socket, first] = await once(get(address, { ca: certificate, headers }), "upgrade");
  let frames = String(first);
  for await (const bytes of socket) frames += bytes;
  assert.match(frames, /from the spec\n.*"status":"Success"/s);
});

test("a proxy reaches an image's function, with bytes that are no text", async (t) => {
  const busybox = async (request) => new Response(new Uint8Array(await request.arrayBuffer()).reverse());
  const cluster = await start(t, { ports: [{ containerPort: 80 }] }, { imageHandlers: { busybox } });
  const answer = await cluster.fetch(`${path}/proxy/`, { method: "POST", body: Uint8Array.of(0, 128, 255) });
  assert.deepEqual([...new Uint8Array(await answer.arrayBuffer())], [255, 128, 0]);
  assert.match((await (await cluster.fetch(`${path}:81/proxy/`)).json()).message, /connection refused/);
  await assert.rejects(createCluster({ imageHandlers: { busybox: 1 } }), /must be a function/);
});
