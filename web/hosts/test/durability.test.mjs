// No acknowledged write is lost, and none is applied twice, however the service worker is stopped.

import assert from "node:assert/strict";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createCluster } from "kubepen";
import { openSite, pageFetch, stopWorkers, until } from "../../test/browser.mjs";
import { configMap, configMaps, namesIn, newTab, openWatch, serveWithEmptyPage, start, watchEnd } from "./pages.mjs";

const rounds = Number(process.env.KUBEPEN_ROUNDS ?? 8);

/** Before the worker answers a request whose URL ends in "held", it waits for the test's server. */
function holdAnswers() {
  const { respondWith } = FetchEvent.prototype;
  FetchEvent.prototype.respondWith = function (answer) {
    const held = this.request.url.endsWith("held");
    respondWith.call(this, held ? answer.then((response) => fetch("/hold").then(() => response)) : answer);
  };
}

let onHold;
const site = await openSite(
  await serveWithEmptyPage({
    prelude: holdAnswers,
    handle(request, response) {
      if (request.url !== "/hold") return false;
      if (onHold) onHold();
      else response.end();
      onHold = undefined;
      return true;
    },
  }),
);

/** Runs in a tab: creates objects with generated names, so that a write applied twice would show as two objects. */
async function writeUntilTold([path, tab]) {
  const acknowledged = [];
  const refused = [];
  Object.assign(window, { acknowledged, told: false });
  for (let count = 0; !window.told; count++) {
    const write = `${tab}-${count}`;
    const body = JSON.stringify({ metadata: { generateName: `${write}-` }, data: { write } });
    const init = { method: "POST", body, headers: { "content-type": "application/json" } };
    const answer = await window.cluster
      .fetch(path, init)
      .then((response) => response.json())
      .catch(() => undefined);
    if (answer?.kind === "ConfigMap") acknowledged.push({ write, ...answer.metadata });
    else if (answer) refused.push(answer);
  }
  return { acknowledged, refused };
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
    let unfinished = "";
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      const lines = (unfinished + text).split("\n");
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

function seededRandom(seed) {
  return () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
}

test(`${rounds} stops of the worker during writes from three tabs lose nothing`, async (t) => {
  const first = await site.visit(t, "empty.html");
  const tabs = [first, await newTab(first), await newTab(first)];
  await Promise.all(tabs.map((tab) => start(tab, "intercept", { controllers: "none" })));
  await first.evaluate(follow, configMaps);
  const writers = tabs.map((tab, index) => tab.evaluate(writeUntilTold, [configMaps, `tab${index}`]));

  const random = seededRandom(20_260_101);
  const count = () => first.evaluate(() => window.acknowledged.length);
  for (let round = 0; round < rounds; round++) {
    // Most stops fall among writes. The others fall while the engine is starting.
    if (random() < 0.8) {
      const before = await count();
      await until("writes go on", async () => (await count()) > before + 1);
    }
    await sleep(random() * 60);
    await stopWorkers(first);
  }
  for (const tab of tabs) await tab.evaluate(() => Object.assign(window, { told: true }) && undefined);
  const results = await Promise.all(writers);

  await stopWorkers(first);
  const { items } = (await pageFetch(first, "GET", configMaps)).body;
  const stored = new Map(items.map((item) => [item.data.write, item.metadata]));
  assert.equal(stored.size, items.length, "a write was applied twice");
  assert.equal(new Set(items.map((item) => item.metadata.resourceVersion)).size, items.length, "a version was reused");
  for (const { acknowledged, refused } of results) {
    assert.deepEqual(refused, []);
    assert.ok(acknowledged.length > 0);
    let last = 0;
    for (const { write, ...metadata } of acknowledged) {
      assert.deepEqual(stored.get(write), metadata);
      assert.ok(Number(metadata.resourceVersion) > last, `the version went back at ${write}`);
      last = Number(metadata.resourceVersion);
    }
  }
  await until("the watch has seen all", () => first.evaluate((n) => window.follower.names.size === n, items.length));
  assert.deepEqual(await first.evaluate(() => window.follower.faults), []);
  t.diagnostic(`${results.reduce((sum, { acknowledged }) => sum + acknowledged.length, 0)} writes were acknowledged`);
});

test("a write whose worker stops between the commit and the answer", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { controllers: "none" });

  async function createThroughStop(how, object) {
    const held = new Promise((resolve) => {
      onHold = resolve;
    });
    const outcome = page.evaluate(
      ([how, path, body]) => {
        const send = how === "plain" ? fetch : window.cluster.fetch;
        return send(path, { method: "POST", body, headers: { "content-type": "application/json" } }).then(
          (response) => response.status,
          (error) => error.name,
        );
      },
      [how, `${configMaps}?fieldManager=held`, JSON.stringify(object)],
    );
    await held;
    await stopWorkers(page);
    return outcome;
  }

  await t.test("is applied once and answered, through the handle's fetch", async () => {
    assert.equal(await createThroughStop("handle", { metadata: { generateName: "once-" } }), 201);
    assert.equal((await pageFetch(page, "GET", configMaps)).body.items.length, 1);
  });

  await t.test("keeps the boundary of a form when the handle sends it again", async () => {
    const made = await page.evaluate(async () => {
      const { fetch } = window;
      window.fetch = async (...args) => {
        window.fetch = fetch;
        await fetch(...args);
        throw new TypeError("lost");
      };
      const body = new FormData();
      body.append("a", new File(["{apiVersion: v1, kind: Secret, metadata: {generateName: a-}}"], "a.yaml"));
      return (await (await window.cluster.fetch("/_kubepen/manifests", { method: "POST", body })).json()).items;
    });
    assert.deepEqual(namesIn((await pageFetch(page, "GET", "/api/v1/secrets")).body), [made[0].metadata.name]);
  });

  await t.test("is stored, though plain fetch sees a conflict with itself or a network error", async () => {
    assert.ok([409, "TypeError"].includes(await createThroughStop("plain", configMap("plain"))));
    assert.equal((await pageFetch(page, "GET", `${configMaps}/plain`)).status, 200);
  });
});

test("a rollout that a stopped worker cuts finishes afterwards", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { controllers: "all" });
  const deployments = "/apis/apps/v1/namespaces/default/deployments";
  const labels = { app: "web" };
  const spec = (image) => ({
    replicas: 3,
    selector: { matchLabels: labels },
    strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
    template: { metadata: { labels }, spec: { containers: [{ name: "web", image }] } },
  });
  const pods = async () => (await pageFetch(page, "GET", "/api/v1/namespaces/default/pods")).body.items;
  const allRun = (image) => async () => {
    const { status } = (await pageFetch(page, "GET", `${deployments}/web`)).body;
    const now = await pods();
    return status.readyReplicas === 3 && now.length === 3 && now.every((pod) => pod.spec.containers[0].image === image);
  };
  await pageFetch(page, "POST", deployments, { metadata: { name: "web" }, spec: spec("web:1") });
  await until("the first pods run", allRun("web:1"));

  // Each step of this rollout waits a minute by the cluster's clock, so it cannot finish before the stop.
  await page.evaluate(() => window.cluster.setClock(new Date()));
  const type = { "content-type": "application/merge-patch+json" };
  await pageFetch(page, "PATCH", `${deployments}/web`, { spec: { ...spec("web:2"), minReadySeconds: 60 } }, type);
  await page.evaluate(() => window.cluster.settled({ timeoutSeconds: 100 }));
  const images = (await pods()).map((pod) => pod.spec.containers[0].image);
  assert.deepEqual(images.sort(), ["web:1", "web:1", "web:1", "web:2"]);

  await stopWorkers(page);
  await until("the rollout has finished", async () => {
    await page.evaluate(() => window.cluster.advanceClock("61s"));
    return allRun("web:2")();
  });
});

test("a stopped worker keeps the cluster's clock and seed", async (t) => {
  const page = await site.visit(t, "empty.html");
  const options = { controllers: "none", seed: 7, clock: "2030-01-01T00:00:00Z" };
  async function history(cluster, interrupt) {
    const headers = { "content-type": "application/json" };
    const init = { method: "POST", headers, body: '{"metadata":{"generateName":"a-"}}' };
    const create = async () => {
      const { name, uid, creationTimestamp } = (await cluster("send", configMaps, init)).metadata;
      return { name, uid, creationTimestamp };
    };
    const first = await create();
    await cluster("advanceClock", "90s");
    await interrupt();
    return [first, await create(), await cluster("clock")];
  }
  const handleOf =
    (cluster) =>
    (method, ...args) =>
      method === "send" ? cluster.fetch(...args).then((answer) => answer.json()) : cluster[method](...args);

  await start(page, "intercept", options);
  const inPage = (...args) => page.evaluate(`(${handleOf})(window.cluster)(...${JSON.stringify(args)})`);
  const stopped = await history(inPage, () => stopWorkers(page));
  assert.deepEqual(stopped[2], { now: new Date("2030-01-01T00:01:30Z"), frozen: true });
  const unbroken = await createCluster(options);
  t.after(unbroken.close);
  assert.deepEqual(stopped, await history(handleOf(unbroken), () => {}));
});

test("a worker that was unregistered but still runs gives the cluster up to the next", async (t) => {
  const old = await site.visit(t, "empty.html");
  await start(old, "intercept", { controllers: "none" });
  await pageFetch(old, "POST", configMaps, configMap("before"));
  await openWatch(old, `${configMaps}?watch=true`);
  await old.evaluate(async () => (await navigator.serviceWorker.getRegistration()).unregister());

  const young = await newTab(old);
  assert.equal((await start(young, "intercept", { prefix: "/k8s" })).shared, true);
  assert.ok(await watchEnd(old));
  await pageFetch(young, "POST", `/k8s${configMaps}`, configMap("later"));
  assert.deepEqual(namesIn((await pageFetch(old, "GET", `/k8s${configMaps}`)).body), ["before", "later"]);
});
