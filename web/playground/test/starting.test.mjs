// A first visit: what works before the engine has loaded, and what is said when it cannot load or store.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { dist, openSite, pageFetch, serveFiles } from "../../test/browser.mjs";
import { desktop, includesAll, sees, User } from "./user.mjs";

/** A test's own answer to the requests for some files. */
let intervene;
const site = await openSite(await serveFiles({ handle: (request, response) => intervene?.(request.url, response) }));
const visit = async (t, path, options) => new User(await site.visit(t, path, { ...desktop, ...options }));

function interveneFor(t, pattern, act) {
  intervene = (url, response) => pattern.test(url) && act(response);
  t.after(() => {
    intervene = undefined;
  });
}

test("the reference can be searched and read while the engine is still loading", async (t) => {
  interveneFor(t, /\.wasm|editor/, () => true);
  const user = await visit(t);
  const { page, main } = user;
  await page.getByRole("progressbar", { name: "Engine download" }).waitFor();

  await t.test("the first paint needs at most 100 kB of script, and no editor", async () => {
    await main.getByRole("button", { name: "Create a Pod" }).waitFor();
    const loaded = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
    const scripts = loaded.filter((url) => url.endsWith(".js")).map((url) => new URL(url).pathname);
    const sizes = await Promise.all(scripts.map(async (name) => gzipSync(await readFile(join(dist, name))).length));
    const total = sizes.reduce((sum, size) => sum + size);
    t.diagnostic(`first paint: ${total} bytes of gzipped script`);
    assert.ok(total <= 100_000, `${total} bytes in ${scripts}`);
  });

  await t.test("the keyboard finds a kind and a field, and Back returns", async () => {
    const search = async (key, query, result) => {
      await page.keyboard.press(key);
      await page.getByRole("combobox", { name: "Search kinds and fields" }).pressSequentially(query);
      await page.getByRole("option", { name: result, selected: true }).waitFor();
    };
    await search("/", "deploy", "Deployment apps/v1");
    await page.keyboard.press("Enter");
    await sees(main, "Deployment enables declarative updates");
    await search("Control+k", "pod imagepullpolicy", "Pod spec.containers.imagePullPolicy");
    await page.keyboard.press("ArrowDown");
    await page.getByRole("option", { name: "Pod spec.ephemeralContainers.imagePullPolicy", selected: true }).waitFor();
    await page.keyboard.press("ArrowUp");
    await page.keyboard.press("Enter");
    await main.locator(".field.target a:focus").waitFor();
    assert.match(
      await main.locator(".field.target").innerText(),
      /imagePullPolicy.*One of\s+Always\s+IfNotPresent\s+Never/s,
    );
    assert.equal(new URL(page.url()).hash, "#/kinds/core/v1/Pod/fields/spec/containers/imagePullPolicy");
    await page.goBack();
    await main.getByRole("heading", { name: "Deployment", level: 1 }).waitFor();
  });

  await t.test("a field is found by any name of its kind, and by a path as errors and patches write it", async () => {
    const results = {
      "pods image": "Pod spec.containers.image string",
      "pod.spec.containers[0].image": "Pod spec.containers.image string",
      'po .spec.initContainers[name="a.b"].image': "Pod spec.initContainers.image string",
      "deploy /spec/template/spec/containers/0/image": "Deployment spec.template.spec.containers.image string",
      "pod.spec.containers[*].resources.limits.cpu": "Pod spec.containers.resources.limits map",
      "create svc": "Service Create POST",
    };
    await page.keyboard.press("/");
    for (const [query, name] of Object.entries(results)) {
      await page.getByRole("combobox", { name: "Search kinds and fields" }).fill(query);
      await page.getByRole("option", { name, selected: true }).waitFor();
    }
    await page.keyboard.press("Enter");
    await main.locator(".operation.target a:focus", { hasText: "Create" }).waitFor();
  });

  await t.test("the link of a field or an operation opens there", async (t) => {
    const other = await user.newTab(
      t,
      `${site.url}#/kinds/apps/v1/Deployment/fields/spec/template/spec/containers/name`,
    );
    await other.main.locator(".field.target a:focus").waitFor();
    assert.match(await other.main.locator(".field.target .field-head").innerText(), /^name\s+string\s+required$/);
    await other.go("#/kinds/apps/v1/Deployment/operations/patchAppsV1NamespacedDeploymentScale");
    await other.main.locator(".operation.target a:focus", { hasText: "Patch scale" }).waitFor();
  });

  await t.test("ClusterVersionOperator shows its fields, rules and ten operations", async () => {
    await user.go("#/kinds/operator.openshift.io/v1alpha1/ClusterVersionOperator");
    await sees(main, "self >= oldSelf");
    const texts = async (selector) =>
      (await main.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " "));
    includesAll(await texts(".field-head"), [
      "apiVersion string",
      "kind string",
      "metadata ObjectMeta required",
      "spec object required",
      "operatorLogLevel string default Normal",
      "status object",
      "observedGeneration integer format int64",
      "name string required",
    ]);
    assert.deepEqual(await texts(".values:visible"), ['One of "" Normal Debug Trace TraceAll']);
    await sees(main, "self.metadata.name == 'cluster'");

    const all = "/apis/operator.openshift.io/v1alpha1/clusterversionoperators";
    const kind = "ClusterVersionOperator";
    const [ok, created, refused] = [`200 OK ${kind}`, `201 Created ${kind}`, "401 Unauthorized Empty"];
    const writes = ["dryRun", "fieldValidation"];
    const operations = {
      [`POST ${all}`]: [...writes, ok, created, `202 Accepted ${kind}`],
      [`GET ${all}`]: [`${ok}List`],
      [`DELETE ${all}`]: ["200 OK Status"],
      [`DELETE ${all}/{name}`]: ["dryRun", "200 OK Status", "202 Accepted Status"],
    };
    for (const path of [`${all}/{name}`, `${all}/{name}/status`]) {
      Object.assign(operations, {
        [`GET ${path}`]: [ok],
        [`PUT ${path}`]: [...writes, ok, created],
        [`PATCH ${path}`]: [...writes, ok],
      });
    }
    const [endpoints, sections] = [await texts(".endpoint"), await texts(".operation")];
    assert.deepEqual(endpoints.toSorted(), Object.keys(operations).sort());
    for (const [index, endpoint] of endpoints.entries())
      includesAll(sections[index], [...operations[endpoint], refused]);
    await main.locator(".operation summary", { hasText: "fieldValidation" }).first().click();
    await sees(main, "modifications should not be persisted");
  });

  await t.test("a body can be written before the editor has loaded", async () => {
    await user.go("#/");
    await user.press("Create a Pod");
    await sees(user.answer, "Waiting for the engine to load");
    assert.match(await page.locator("textarea[aria-label='Request body']").inputValue(), /kind: Pod/);
  });
});

test("a failed download can be tried again, and one click then makes a Pod", async (t) => {
  interveneFor(t, /\.wasm/, (response) => response.writeHead(503).end());
  const user = await visit(t);
  await user.press("Create a Pod");
  await sees(user.main, "The cluster did not start");
  intervene = undefined;
  await user.press("Try again");
  assert.equal(await user.code(), 201);
  const { body } = await pageFetch(user.page, "GET", "/api/v1/namespaces/default/pods");
  assert.match(body.items[0].metadata.name, /^hello-/);
  assert.deepEqual((await pageFetch(user.page, "GET", "/_kubepen/controllers")).body, { mode: "cloud" });
  assert.deepEqual(
    site.requests.filter((line) => / \/(apis?|_kubepen)\b/.test(line)),
    [],
  );
});

test("the mode cloud brings the metrics, whose table follows with no watch", async (t) => {
  const user = await visit(t, "?controllers=all#/cluster");
  await user.main.getByLabel("Controllers").selectOption("cloud");
  await user.page.locator("summary", { hasText: "metrics.k8s.io" }).click();
  await user.page.getByRole("link", { name: "NodeMetrics" }).click();
  await sees(user.main, "Nothing is measured");
  await user.main.getByRole("link", { name: "Objects" }).click();
  await user.main.getByRole("row", { name: "node-1 0 0 15s" }).waitFor();
  await user.apply({
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: "node-1", annotations: { "kubepen/usage": "cpu=2" } },
  });
  await user.main.getByRole("row", { name: "node-1 2 0 15s" }).waitFor();
});

test("a mode that does not exist is named, with those that do", async (t) => {
  await sees((await visit(t, "?controllers=some")).main, "is not a mode. Use none, lifecycle, all or cloud.");
});

test("without service workers the cluster is private, and the page says so", async (t) => {
  const user = await visit(t, "?controllers=none", { serviceWorkers: "block" });
  await sees(user.main, "private to this tab and will not be kept");
  await user.write("GET", "/_kubepen/controllers");
  assert.equal(await user.send(), 200);
  await sees(user.answer, "mode: none");
});

test("stored data that cannot be read is reported, can be downloaded, and is discarded only when asked", async (t) => {
  const user = await visit(t, "?controllers=none");
  const { page } = user;
  await user.ready();
  await page.evaluate(async () => {
    const [{ name }] = await indexedDB.databases();
    const request = indexedDB.open(name, 99);
    request.onupgradeneeded = () => request.result.createObjectStore("future").put("precious", "key");
    await new Promise((resolve) => request.addEventListener("success", resolve));
    request.result.close();
  });
  await page.reload();
  await sees(user.main, "a newer release stored it");
  assert.match(await user.download("Download the stored data"), /precious/);
  await user.press("Discard it");
  await user.press("Discard", user.dialog);
  await user.ready();
});
