// The playground's page as `kubepen serve` and `kubepen export` give it, used with plain fetch.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import {
  kubepen,
  openSite,
  pageFetch,
  serveFiles,
  serveWithCommand,
  stopWorkers,
  until,
  untilIntercepted,
} from "../../test/browser.mjs";
import { configMap, configMaps, namesIn, newTab, openWatch, watchEnd, watched } from "./pages.mjs";

const site = await openSite(await serveWithCommand("--base", "/project/"));

const pods = "/api/v1/namespaces/default/pods";
const pod = { metadata: { name: "web" }, spec: { containers: [{ name: "web", image: "nginx" }] } };
const operators = "/apis/operator.openshift.io/v1alpha1/clusterversionoperators";
const mergePatch = { "content-type": "application/merge-patch+json" };

test("a first visit, create, watch, patch, a stopped worker and a reload keep the objects", async (t) => {
  const server = await serveFiles();
  t.after(server.close);
  const page = await site.visit(t, `${server.url}?controllers=none`);
  await untilIntercepted(page);

  assert.equal(await openWatch(page, `${pods}?watch=true`), 200);
  const created = await pageFetch(page, "POST", pods, pod);
  assert.equal(created.status, 201);
  assert.equal(created.body.spec.restartPolicy, "Always");
  const patched = await pageFetch(
    page,
    "PATCH",
    `${pods}/web`,
    { metadata: { labels: { tier: "front" } } },
    mergePatch,
  );
  assert.deepEqual(await watched(page, 2), ["ADDED web", "MODIFIED web"]);
  const operator = { apiVersion: "operator.openshift.io/v1alpha1", kind: "ClusterVersionOperator", spec: {} };
  assert.equal((await pageFetch(page, "POST", operators, { ...operator, metadata: { name: "cluster" } })).status, 201);

  await stopWorkers(page);
  await watchEnd(page);
  assert.deepEqual((await pageFetch(page, "GET", `${pods}/web`)).body, patched.body);

  await page.reload();
  assert.deepEqual((await pageFetch(page, "GET", `${pods}/web`)).body, patched.body);
  assert.deepEqual(namesIn((await pageFetch(page, "GET", operators)).body), ["cluster"]);
  assert.deepEqual(
    server.requests.filter((request) => !/^GET \/(assets\/.*|sw\.js|favicon\.ico)?$/.test(request)),
    [],
  );
});

test("under a base path, the playground's cluster", async (t) => {
  const page = await site.visit(t);
  await untilIntercepted(page);
  await pageFetch(page, "POST", configMaps, configMap("kept", { page: "<script>document.title = 'ran'</script>" }));

  await t.test("is in the mode cloud until a page names a mode, which is then stored", async () => {
    const mode = async () => (await pageFetch(page, "GET", "/_kubepen/controllers")).body.mode;
    assert.equal(await mode(), "cloud");
    await page.goto(`${site.url}?controllers=lifecycle`);
    await page.waitForFunction(() => navigator.serviceWorker.controller);
    await until("the mode is set", async () => (await mode()) === "lifecycle");
    await stopWorkers(page);
    await page.goto(site.url);
    assert.equal(await mode(), "lifecycle");
  });

  await t.test("is there after a hard reload", async () => {
    const session = await page.context().newCDPSession(page);
    await Promise.all([page.waitForEvent("load"), session.send("Page.reload", { ignoreCache: true })]);
    await untilIntercepted(page);
    assert.equal((await pageFetch(page, "GET", `${configMaps}/kept`)).status, 200);
  });

  await t.test("never answers a tab, a frame or a script tag", async () => {
    const tab = await newTab(page);
    const response = await tab.goto(new URL(`${configMaps}/kept`, site.url).href);
    assert.equal(response.status(), 404);
    assert.equal(response.fromServiceWorker(), false);
    assert.match(response.headers()["content-type"], /^text\/plain/);
    await tab.close();

    const [script] = await Promise.all([
      page.waitForResponse(/\/version$/),
      page.evaluate(() => document.head.append(Object.assign(document.createElement("script"), { src: "/version" }))),
    ]);
    assert.equal(script.fromServiceWorker(), false);
  });
});

test("the playground reloads offline after one visit, with its objects", async (t) => {
  const server = await serveFiles();
  const page = await site.visit(t, `${server.url}?controllers=none`);
  await untilIntercepted(page);
  await pageFetch(page, "POST", configMaps, configMap("kept"));
  // The copies are written beside the first requests, and not before them.
  await until("the page and the engine are cached", () =>
    page.evaluate(async () => (await caches.match("/")) && (await (await caches.open("kubepen-engine")).keys()).length),
  );
  await server.close();
  await stopWorkers(page);

  const failed = [];
  page.on("requestfailed", (request) => request.resourceType() === "fetch" || failed.push(request.url()));
  await page.reload();
  assert.equal((await pageFetch(page, "GET", `${configMaps}/kept`)).status, 200);
  assert.equal((await pageFetch(page, "POST", configMaps, configMap("offline"))).status, 201);
  await page.getByRole("main").waitFor();
  assert.deepEqual(failed, []);
});

test("an exported playground starts with its manifests, once", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "kubepen-export-"));
  t.after(() => rm(folder, { recursive: true }));
  const manifest = join(folder, "start.yaml");
  const yaml = "\ufeffapiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: given}\r\ndata: {word: größe}\r\n";
  await writeFile(manifest, yaml, "utf16le");
  execFileSync(kubepen, ["export", join(folder, "site"), "-f", manifest]);
  const server = await serveFiles({ folders: { "/project/": join(folder, "site") } });
  t.after(server.close);

  const page = await site.visit(t, `${server.url}project/`);
  await untilIntercepted(page);
  assert.deepEqual((await pageFetch(page, "GET", `${configMaps}/given`)).body.data, { word: "größe" });

  await pageFetch(page, "DELETE", `${configMaps}/given`);
  // The mode is set in the same turn in which the manifests would be applied again.
  await page.goto(`${server.url}project/?controllers=none`);
  await until("the page has joined", async () => {
    return (await pageFetch(page, "GET", "/_kubepen/controllers")).body.mode === "none";
  });
  assert.equal((await pageFetch(page, "GET", `${configMaps}/given`)).status, 404);
});

test("with service workers denied, the playground runs on a private cluster and says that it is not kept", async (t) => {
  const page = await site.visit(t, "", { serviceWorkers: "block" });
  await page
    .getByText(/not be kept|not kept|nothing .* kept/i)
    .first()
    .waitFor();
  assert.equal(page.workers().length, 1);
});
