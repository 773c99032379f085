// cluster.run in other people's pages: what it fetches, and what a browser's Fetch would spoil.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import test from "node:test";
import { dist, openSite } from "../../test/browser.mjs";
import { serveWithEmptyPage, start } from "./pages.mjs";

/** How the host sends the terminal's program: "plain", or "cut" short. */
let sending = "plain";
const site = await openSite(
  await serveWithEmptyPage({
    async handle({ url }, response) {
      if (!url.endsWith(".wasm.xz") || sending === "plain") return false;
      return response.end((await readFile(join(dist, url))).subarray(0, 100_000));
    },
  }),
);

const run = (page, script) => page.evaluate((script) => window.cluster.run(script), script);
const fetched = (pattern) => site.requests.filter((request) => pattern.test(request)).length;

test("the shared cluster's shell", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { controllers: "all" });
  assert.equal(fetched(/terminal/), 0);

  await t.test("says that a download was cut off, and tries again at the next call", async () => {
    sending = "cut";
    await assert.rejects(run(page, "true"), /Kubepen's terminal could not be loaded from .*cut off or damaged/);
    sending = "plain";
    assert.equal((await run(page, "kubectl run web --image nginx")).stdout, "pod/web created\n");
  });

  await t.test("execs through the service worker", async () => {
    const script = "kubectl wait --for condition=Ready pod/web >/dev/null; echo größe | kubectl exec -i web -- cat";
    assert.deepEqual(await run(page, script), { stdout: "größe\n", stderr: "", exitCode: 0 });
  });

  await t.test("is kubectl to the cluster, not the browser", async () => {
    const script = `kubectl cordon node-1 >/dev/null
      kubectl get node node-1 --show-managed-fields -o json |
        jq -r '.metadata.managedFields[] | select(.fieldsV1["f:spec"]["f:unschedulable"]) | .manager'`;
    assert.equal((await run(page, script)).stdout, "kubectl\n");
  });

  await t.test("is downloaded once, and leaves the engine's copy", async () => {
    const before = fetched(/\.wasm\./);
    await page.reload();
    await start(page, "createCluster");
    assert.equal((await run(page, "kubectl get namespace default -o name")).stdout, "namespace/default\n");
    assert.equal(fetched(/\.wasm\./), before);
  });
});
