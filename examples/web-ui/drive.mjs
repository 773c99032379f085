// Uses Headlamp as a person does, on the site that this folder's Makefile has put together. `make test-web-ui` runs this,
// and leaves a screenshot of each step in .cache/web-ui/screenshots.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import test from "node:test";
import { openSite, root, serveFiles, stopWorkers, until } from "../../web/test/browser.mjs";

const work = join(root, ".cache", "web-ui");
const firstPage = await readFile(join(work, "site", "index.html"));
const site = await openSite(
  await serveFiles({
    folders: { "/": join(work, "site") },
    handle: (request, response) =>
      request.url.startsWith("/c/") && response.writeHead(200, { "content-type": "text/html" }).end(firstPage),
  }),
);

const deployment = "/apis/apps/v1/namespaces/default/deployments/shop";
const widgets = "/apis/example.com/v1/namespaces/default/widgets";
const widget = (name, size) => ({ apiVersion: "example.com/v1", kind: "Widget", metadata: { name }, spec: { size } });

test("Headlamp", async (t) => {
  const context = await site.newProfile(t, { viewport: { width: 1500, height: 900 } });
  const escaped = [];
  await context.route(
    (url) => url.origin !== new URL(site.url).origin,
    (route) => escaped.push(route.request().url()) && route.abort(),
  );
  const page = await context.newPage();
  page.on("websocket", (socket) => escaped.push(socket.url()));

  const cluster = (method, ...args) =>
    page.evaluate(([method, args]) => window.cluster[method](...args), [method, args]);
  const read = (path) => page.evaluate(async (path) => (await window.cluster.fetch(path)).json(), path);
  const click = (name) => page.getByRole("button", { name, exact: true }).last().click();
  const rows = (text) => page.getByRole("main").getByRole("row").filter({ hasText: text });
  const untilRows = (text, count) =>
    until(`${count} rows show ${text}`, async () => (await rows(text).count()) === count);
  const untilTerminalShows = (text) => page.locator(".xterm-rows", { hasText: text }).waitFor();

  async function step(name, path, act) {
    await t.test(name, async () => {
      // Each step loads the page anew, and finds the cluster as the one before has left it.
      await page.goto(`${site.url}c/kubepen/${path}`);
      await page.getByRole("main").waitFor();
      await act().finally(() => page.screenshot({ path: join(work, "screenshots", `${name}.png`) }));
    });
  }

  async function openPod(action) {
    await rows(/shop-.*Running/)
      .first()
      .getByRole("link")
      .first()
      .click();
    await click(action);
  }

  /** Replaces text in the editor, whose page has one model. */
  async function edit(from, to) {
    await page.locator(".monaco-editor", { hasText: "apiVersion" }).waitFor();
    await page.evaluate(
      ([from, to]) => {
        const [model] = window.monaco.editor.getModels();
        model.setValue(model.getValue().replace(from, to));
      },
      [from, to],
    );
  }

  await step("overview", "", async () => {
    await page.getByText("2 / 2 Requested").waitFor();
    await page.getByText("1 / 1 Ready").waitFor();
  });

  await step("nodes", "nodes", async () => {
    await untilRows("node-1", 1);
    await cluster("apply", {
      apiVersion: "v1",
      kind: "Node",
      metadata: { name: "spare" },
      spec: { unschedulable: true },
    });
    await untilRows("spare", 1);
  });

  await step("custom resources", "customresources/widgets.example.com", async () => {
    await untilRows(/first.*small/, 1);
    await cluster("apply", [widget("first", "large"), widget("second", "large")]);
    await untilRows("large", 2);
  });

  await step("scale", "deployments/default/shop", async () => {
    await untilRows(/shop-.*Running/, 2);
    await click("Scale");
    await click("Increment");
    await click("Apply");
    await untilRows(/shop-.*Running/, 3);
    assert.equal((await read(deployment)).spec.replicas, 3);
  });

  await step("edit", "deployments", async () => {
    await rows(/shop.*3\/3/)
      .getByRole("link", { name: "shop" })
      .click();
    await click("Edit");
    await edit("value: blue", "value: green");
    await click("Save & Apply");
    await until("the rollout is over", async () => {
      const { items } = await read("/api/v1/namespaces/default/pods");
      return items.length === 3 && items.every(({ spec }) => spec.containers[0].env[0].value === "green");
    });
  });

  await step("documentation", "deployments/default/shop", async () => {
    await click("Edit");
    await page.getByRole("tab", { name: "Documentation" }).click();
    await page.getByRole("treeitem", { name: /^spec/ }).waitFor();
  });

  await step("logs", "pods", async () => {
    await openPod("Show Logs");
    await untilTerminalShows("serving green");
    const { items } = await read("/api/v1/namespaces/default/pods");
    for (const { metadata } of items) await cluster("appendLog", { pod: metadata.name }, "GET /cart 500");
    await untilTerminalShows("GET /cart 500");
  });

  await step("shell", "pods", async () => {
    await openPod("Terminal / Exec");
    await untilTerminalShows("/ #");
    await page.keyboard.type("echo it is $COLOUR\n");
    await untilTerminalShows("it is green");
  });

  await step("evict", "pods", async () => {
    await untilRows(/shop-.*Running/, 3);
    const name = await rows(/shop-/).first().getByRole("link").first().innerText();
    await openPod("Evict");
    await click("confirm-button");
    await untilRows(name, 0);
    await untilRows(/shop-.*Running/, 3);
  });

  await step("delete", "customresources/widgets.example.com", async () => {
    await rows("second").getByRole("link", { name: "second" }).click();
    await click("Delete");
    await click("confirm-button");
    await until("it is deleted", async () => (await read(`${widgets}/second`)).code === 404);
    await untilRows("second", 0);
  });

  await stopWorkers(page);
  await step("after the worker was stopped", "deployments", async () => {
    await untilRows(/shop.*3\/3/, 1);
    const headers = { "content-type": "application/merge-patch+json" };
    await cluster("fetch", deployment, { method: "PATCH", headers, body: '{"spec": {"replicas": 1}}' });
    await untilRows(/shop.*1\/1/, 1);
  });

  await t.test("nothing went past the cluster", () => {
    const toServer = site.requests.filter((request) => request.includes(" /clusters/"));
    assert.deepEqual([...escaped, ...toServer], []);
  });
});
