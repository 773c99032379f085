// Tests a client in Node, against a cluster in the same process. After `make build`:
//
//   node --test examples/node-client/client.test.mjs

import assert from "node:assert/strict";
import test from "node:test";
import { createCluster } from "kubepen";
import { ConfigMaps } from "./client.mjs";

const counter = (name) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { count: "0" } });
const counts = (objects) => Object.fromEntries(objects.map(({ metadata, data }) => [metadata.name, data.count]));

function increment({ data }) {
  data.count = String(Number(data.count) + 1);
}

async function start(t) {
  const cluster = await createCluster({ manifests: [counter("visits")] });
  t.after(() => cluster.close());
  const logged = async (verb) => (await cluster.requests()).filter((request) => request.verb === verb);
  return { cluster, logged, client: new ConfigMaps(cluster.fetch, "default") };
}

test("an update survives two conflicts, and counts once", async (t) => {
  const { cluster, client, logged } = await start(t);
  await cluster.addFault({ action: "conflict", resource: "configmaps", name: "visits", count: 2 });
  await client.update("visits", increment);

  assert.deepEqual(counts((await client.follow().next()).value), { visits: "1" });
  assert.deepEqual(
    (await logged("update")).map(({ code }) => code),
    [409, 409, 200],
  );
});

test("an update gives up on endless conflicts", async (t) => {
  const { cluster, client } = await start(t);
  await cluster.addFault({ action: "conflict", count: -1 });
  await assert.rejects(client.update("visits", increment), { code: 409 });
});

for (const [action, lists] of [
  ["dropWatch", 1],
  ["expire", 2],
]) {
  test(`a follower misses nothing across the fault ${action}`, async (t) => {
    const { cluster, client, logged } = await start(t);
    const states = client.follow();
    const next = async () => counts((await states.next()).value);
    assert.deepEqual(await next(), { visits: "0" });
    await client.update("visits", increment);
    assert.deepEqual(await next(), { visits: "1" });

    await cluster.addFault({ action, resource: "configmaps" });
    await cluster.apply([counter("likes")]);
    assert.deepEqual(await next(), { visits: "1", likes: "0" });
    assert.equal((await logged("list")).length, lists);
    await states.return();
  });
}
