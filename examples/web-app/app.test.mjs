// Tests an unchanged web app in Chromium. with-cluster.html starts the cluster and opens the app in a frame, whose
// plain fetch the service worker answers. After `make build`:
//
//   node --test examples/web-app/app.test.mjs

import assert from "node:assert/strict";
import test from "node:test";
import { fileURLToPath } from "node:url";
import { dist, openSite, serveFiles } from "../../web/test/browser.mjs";

const folders = { "/": dist, "/examples/": fileURLToPath(new URL("..", import.meta.url)) };
const site = await openSite(await serveFiles({ folders }));

test("the app", async (t) => {
  const page = await site.visit(t, "examples/web-app/with-cluster.html");
  const app = page.frameLocator("iframe");
  const cluster = (method, argument) => page.evaluate(([m, a]) => window.cluster[m](a), [method, argument]);
  const vote = () => app.getByRole("button", { name: "tea" }).click();
  await app.getByText("tea: 0").waitFor();

  await t.test("counts a vote once, after a conflict", async () => {
    await cluster("addFault", { action: "conflict", resource: "configmaps" });
    await vote();
    await app.getByText("tea: 1").waitFor();
    const updates = (await cluster("requests")).filter(({ verb }) => verb === "update");
    assert.deepEqual([updates.length, updates[0].code], [2, 409]);
  });

  await t.test("stays live when its watch expires", async () => {
    await cluster("clearRequests");
    await cluster("addFault", { action: "expire", resource: "configmaps" });
    await vote();
    await app.getByText("tea: 2").waitFor();
    assert.ok((await cluster("requests")).some(({ verb }) => verb === "list"));
  });

  await t.test("says why a vote was refused", async () => {
    await cluster("addFault", { action: "status", verb: "update", code: 403, message: "voting has closed" });
    await vote();
    await app.getByRole("alert").getByText("voting has closed").waitFor();
  });
});
