// No acknowledged write is lost, and none is applied twice, however the service worker is stopped.

import assert from "node:assert/strict";
import test from "node:test";
import { createCluster } from "kubepen";
import { openSite, pageFetch, stopWorkers, until } from "../../test/browser.mjs";
import { announceStart, writeThroughDeaths } from "./deaths.mjs";
import { configMap, configMaps, namesIn, newTab, openWatch, serveWithEmptyPage, start, watchEnd } from "./pages.mjs";

const rounds = Number(process.env.KUBEPEN_ROUNDS ?? 8);
const batch = 100;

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
    prelude: [announceStart, holdAnswers],
    handle(request, response) {
      if (request.url !== "/hold") return false;
      if (onHold) onHold();
      else response.end();
      onHold = undefined;
      return true;
    },
  }),
);

// Each batch has a new profile, so that a late stop costs no more than an early one.
for (let done = 0; done < rounds; done += batch) {
  const stops = Math.min(batch, rounds - done);
  test(`stops ${done + 1} to ${done + stops} of the worker during writes from three tabs lose nothing`, async (t) => {
    const first = await site.visit(t, "empty.html");
    const tabs = [first, await newTab(first), await newTab(first)];
    // Chromium shares compiled code within a process, so a tab that holds the engine spares each new worker compiling it.
    for (const tab of tabs) await start(tab, "createCluster", { controllers: "none" });
    t.diagnostic(`${await writeThroughDeaths(tabs, stops, () => stopWorkers(first))} writes were acknowledged`);
  });
}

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

test("the handle never gives the host's answer as the cluster's", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { controllers: "none" });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Network.enable");
  const create = () =>
    page.evaluate(
      ([path, body]) =>
        window.cluster.fetch(path, { method: "POST", body, headers: { "content-type": "application/json" } }).then(
          (response) => response.status,
          (error) => `${error}`,
        ),
      [configMaps, JSON.stringify(configMap("strayed"))],
    );

  await devtools.send("Network.setBypassServiceWorker", { bypass: true });
  assert.match(await create(), /^TypeError: The browser sent the request to the site's host/);

  const strayed = page.waitForResponse((response) => !response.fromServiceWorker());
  const outcome = create();
  await strayed;
  await devtools.send("Network.setBypassServiceWorker", { bypass: false });
  assert.equal(await outcome, 201);

  const names = (send) => page.evaluate(`${send}("/version").then((response) => [...response.headers.keys()])`);
  assert.deepEqual(await names("cluster.fetch"), await names("fetch"));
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
