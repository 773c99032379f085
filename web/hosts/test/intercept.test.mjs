// intercept() and createCluster() in other people's pages.

import assert from "node:assert/strict";
import test from "node:test";
import { dist, openSite, pageFetch, serveFiles, stopWorkers, until } from "../../test/browser.mjs";
import {
  arrivedNames,
  configMap,
  configMaps,
  newTab,
  sentNames,
  serveWithEmptyPage,
  start,
  whoArrives,
} from "./pages.mjs";

const ownPages = ["/api/users", "/api/index.html", "/api/v1/index.html", "/apis/index.html", "/versions"];
const site = await openSite(
  await serveWithEmptyPage({
    pages: {
      ...Object.fromEntries([...ownPages, "/api/", "/api/v1/things"].map((path) => [path, "the site's own"])),
      "/own/index.html": "<title>Own</title>",
      "/own/worker.js": "",
      "/own/sw.js": "// The site's own, which caches kubepen.js.",
    },
  }),
);

test("the shared cluster", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { webSockets: true, manifests: configMap("given") });

  await t.test("leaves the site's own paths alone", async () => {
    for (const path of ownPages) assert.equal((await pageFetch(page, "GET", path)).body, "the site's own", path);
    assert.equal((await pageFetch(page, "GET", "/api/", undefined, { accept: "text/html" })).body, "the site's own");
    assert.equal((await pageFetch(page, "GET", "/api/")).body.kind, "APIVersions");
    assert.equal(await page.evaluate(async () => (await window.cluster.fetch("/api/users")).status), 404);
  });

  await t.test("answers XHR", async () => {
    const name = await page.evaluate(
      (path) =>
        new Promise((resolve, reject) => {
          const request = Object.assign(new XMLHttpRequest(), { responseType: "json", onerror: reject });
          request.onload = () => resolve(request.response.metadata.name);
          request.open("GET", path);
          request.send();
        }),
      `${configMaps}/given`,
    );
    assert.equal(name, "given");
  });

  await t.test("keeps every warning, and spells out what is not Latin-1", async () => {
    const { headers } = await pageFetch(page, "POST", configMaps, { ...configMap("warned"), größe: 1, 第二: 2 });
    const warnings = Buffer.from(headers.warning, "latin1").toString();
    assert.equal(warnings, String.raw`299 - "unknown field \"größe\"", 299 - "unknown field \"\\u7b2c\\u4e8c\""`);
  });

  await t.test("refuses an unknown token", async () => {
    assert.equal((await pageFetch(page, "GET", configMaps, undefined, { authorization: "Bearer nope" })).status, 401);
  });

  await t.test("takes a user's name as it is, or refuses it", async () => {
    for (const send of ["(...args) => fetch(...args)", "cluster.fetch"]) {
      assert.deepEqual(await page.evaluate(`(${whoArrives})(${send}, ${JSON.stringify(sentNames)})`), arrivedNames);
    }
    const init = { headers: { authorization: "Bearer é" } };
    assert.equal(await page.evaluate(async (init) => (await window.cluster.fetch("/api", init)).status, init), 401);
  });

  await t.test("gives OpenAPI from the site's files", async () => {
    const { body } = await pageFetch(page, "GET", "/openapi/v3/api/v1");
    assert.ok(body.components.schemas["io.k8s.api.core.v1.Pod"].description);
  });

  await t.test("loses an answer on demand, for plain fetch and for the handle's", async () => {
    const outcomes = await page.evaluate(async (path) => {
      await window.cluster.addFault({ action: "loseAnswer", verb: "create", count: 2 });
      const outcomes = [];
      for (const [name, send] of Object.entries({ plain: fetch.bind(window), handle: window.cluster.fetch })) {
        const body = JSON.stringify({ metadata: { name } });
        const init = { method: "POST", body, headers: { "content-type": "application/json" } };
        outcomes.push(await send(path, init).catch((error) => error.name), (await fetch(`${path}/${name}`)).status);
      }
      return outcomes;
    }, configMaps);
    assert.deepEqual(outcomes, ["TypeError", 200, "TypeError", 200]);
  });

  await t.test("serves a WebSocket watch, and fails one that it refuses", async () => {
    const watchOver = (protocols) =>
      page.evaluate(
        ([path, protocols]) =>
          new Promise((resolve) => {
            const socket = new WebSocket(`ws://${location.host}${path}`, protocols);
            const seen = [socket instanceof WebSocket];
            socket.onopen = () => seen.push(socket.protocol);
            socket.onerror = () => seen.push("error");
            socket.addEventListener("message", ({ data }) => {
              seen.push(JSON.parse(data).object.metadata.name);
              socket.close();
            });
            socket.onclose = ({ code }) => resolve([...seen, code, socket.readyState === WebSocket.CLOSED]);
          }),
        [`${configMaps}?watch=1&fieldSelector=metadata.name%3Dgiven`, protocols],
      );
    const binary = "base64.binary.k8s.io";
    const bearer = (token) => `base64url.bearer.authorization.k8s.io.${Buffer.from(token).toString("base64url")}`;
    assert.deepEqual(await watchOver([bearer("admin"), binary]), [true, binary, "given", 1000, true]);
    assert.deepEqual(await watchOver([bearer("nope"), binary]), [true, "error", 1006, true]);
  });

  await t.test("is shared with another tab, and goes back to its manifests on reset", async () => {
    const tab = await newTab(page);
    await start(tab);
    await pageFetch(tab, "DELETE", `${configMaps}/given`);
    assert.equal((await pageFetch(page, "GET", `${configMaps}/given`)).status, 404);
    await page.evaluate(() => window.cluster.reset());
    assert.equal((await pageFetch(tab, "GET", `${configMaps}/given`)).status, 200);
    assert.equal((await pageFetch(tab, "GET", `${configMaps}/warned`)).status, 404);
    await tab.close();
  });

  await t.test("moves to the origin and the prefix that a page names, also after a stop", async () => {
    // The site's other origin, so that nothing leaves this machine if the worker lets a request pass.
    const origin = new URL(site.url.replace("127.0.0.1", "localhost")).origin;
    await start(page, "intercept", { origin, prefix: "/k8s/" });
    await stopWorkers(page);
    assert.equal((await pageFetch(page, "GET", `${origin}/k8s${configMaps}/given`)).body.metadata.name, "given");
    assert.equal((await pageFetch(page, "GET", "/api/v1/things")).body, "the site's own");
  });
});

test("intercept leaves a site's own service worker in place, and falls back to a private cluster", async (t) => {
  const page = await site.visit(t, "own/");
  await page.evaluate(() => navigator.serviceWorker.register("worker.js").then(() => navigator.serviceWorker.ready));
  const { shared, fallback } = await start(page);
  assert.deepEqual([shared, fallback.reason], [false, "unavailable"]);
  assert.match(fallback.message, /the site's own, \/own\/worker\.js/);
  const scripts = await page.evaluate(async () =>
    (await navigator.serviceWorker.getRegistrations()).map(({ active }) => new URL(active.scriptURL).pathname),
  );
  assert.deepEqual(scripts, ["/own/worker.js"]);
  assert.deepEqual(await page.evaluate(`(${whoArrives})(cluster.fetch, ${JSON.stringify(sentNames)})`), arrivedNames);

  await t.test("also if it has the name of ours, whether or not it is registered yet", async () => {
    const registered = () =>
      page.evaluate(async () => {
        const { active, waiting, installing } = (await navigator.serviceWorker.getRegistration()) ?? {};
        return [active, waiting, installing].flatMap((worker) => worker?.scriptURL ?? []);
      });
    async function fallsBack(scripts) {
      for (const prefix of ["/k8s", undefined]) {
        const { fallback } = await start(page, "intercept", { prefix, serviceWorker: "sw.js" });
        assert.match(fallback.message, /sw\.js cannot be used: that file is the site's own/);
        assert.deepEqual(await registered(), scripts);
      }
    }
    await page.evaluate(async () => (await navigator.serviceWorker.getRegistration()).unregister());
    await fallsBack([]);
    await page.evaluate(() => navigator.serviceWorker.register("sw.js").then(() => navigator.serviceWorker.ready));
    await until("it is active", () =>
      page.evaluate(async () => Boolean((await navigator.serviceWorker.getRegistration()).active)),
    );
    await fallsBack([`${site.url}own/sw.js`]);
  });
});

test("with kubepen.js on another origin and only sw.js on the page's", async (t) => {
  const library = await serveFiles({ folders: { "/lib/": dist }, headers: { "access-control-allow-origin": "*" } });
  const app = await serveWithEmptyPage({ folders: {}, prelude: () => {} });
  t.after(() => Promise.all([library.close(), app.close()]));
  const page = await site.visit(t, `${app.url}empty.html`);
  const script = `${library.url}lib/kubepen.js`;

  await t.test("private clusters are independent, share one Worker, and report the download", async () => {
    const { statuses, progress } = await page.evaluate(
      async ([script, path, manifests]) => {
        const { createCluster } = await import(script);
        const progress = [];
        const clusters = await Promise.all([
          createCluster({ manifests }),
          createCluster({ onProgress: (step) => progress.push(step) }),
        ]);
        const statuses = await Promise.all(clusters.map(async (cluster) => (await cluster.fetch(path)).status));
        return { statuses, progress };
      },
      [script, `${configMaps}/mine`, configMap("mine")],
    );
    assert.deepEqual(statuses, [200, 404]);
    assert.equal(page.workers().length, 1);
    assert.ok(progress[0].loaded < progress[0].total);
    assert.equal(progress.at(-1).loaded, progress[0].total);
  });

  await t.test("the shared cluster finds the same engine, also after a stop", async () => {
    assert.equal((await start(page, "intercept", {}, script)).shared, true);
    await stopWorkers(page);
    assert.equal((await pageFetch(page, "GET", "/version")).status, 200);
    assert.equal(library.requests.filter((request) => request.includes("/engine-")).length, 1);
  });
});
