// The site that `kubepen docs` writes, on a plain file server. server/internal/reference tests its content.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import axe from "axe-core";
import { kubepen, openSite, serveFiles } from "../test/browser.mjs";
import { answerOf, assertAsRecorded, run } from "./reader.mjs";

const folder = await mkdtemp(join(tmpdir(), "kubepen-reference-"));
after(() => rm(folder, { recursive: true }));
const widgets = fileURLToPath(new URL("testdata/widgets.yaml", import.meta.url));
execFileSync(kubepen, ["docs", "-f", widgets, "--kind", "Widget,ClusterVersionOperator,core/v1", "-o", folder]);
const site = await openSite(await serveFiles({ folders: { "/project/": folder } }));

test("the reference reads with no script", async (t) => {
  const page = await site.visit(t, "project/", { javaScriptEnabled: false });
  await page.getByRole("main").getByRole("link", { name: "ClusterVersionOperator" }).click();
  const text = await page.innerText("main");
  for (const part of ["operatorLogLevel", "TraceAll", "self >= oldSelf", "fieldValidation", "202 Accepted"]) {
    assert.ok(text.includes(part), part);
  }
  assert.equal(await page.locator(".sidebar").evaluate((bar) => getComputedStyle(bar).position), "sticky");
});

test("a page fits a phone, and axe finds nothing serious", async (t) => {
  const page = await site.visit(t, "project/example.com/v1/widget.html", { viewport: { width: 360, height: 800 } });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  const overhangs = await page
    .locator("th > .status")
    .evaluateAll((all) =>
      all.map((one) => one.getBoundingClientRect().right - one.parentNode.getBoundingClientRect().right),
    );
  assert.ok(overhangs.length > 0 && Math.max(...overhangs) < 0, "a status reaches into the next cell");
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => axe.run());
  assert.deepEqual(
    violations.filter(({ impact }) => /serious|critical/.test(impact)).map(({ id, nodes }) => [id, nodes[0].html]),
    [],
  );
});

// Each page starts the engine anew, so by default only three are run. The Go test runs the examples of them all.
const pages = process.env.KUBEPEN_ALL_PAGES
  ? readdirSync(folder, { recursive: true }).filter((name) => /\/.*\.html$/.test(name))
  : ["operator.openshift.io/v1alpha1/clusterversionoperator.html", "example.com/v1/widget.html", "core/v1/pod.html"];

test("each example gives its recorded answer", async (t) => {
  const page = await site.visit(t, "project/");
  for (const name of pages) {
    await t.test(name, async () => {
      await page.goto(`${site.url}project/${name}`);
      const examples = await page.locator("kubepen-example").all();
      assert.equal(examples.length, await page.locator("section.operation").count());
      assert.notEqual(examples.length, 0);
      for (const example of examples) {
        const recorded = await answerOf(example);
        await run(example);
        await assertAsRecorded(example, recorded);
      }
    });
  }
});
