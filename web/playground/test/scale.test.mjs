// Large clusters and large definitions. The page stays responsive because it draws a bounded part of either, which is
// what is asserted. The longest task is only reported, since it depends on the machine.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openSite } from "../../test/browser.mjs";
import { configMap, configMaps, counts, definition, sees, User } from "./user.mjs";

const user = await User.forFile(await openSite(), "?controllers=none");
const { page, main } = user;

async function measuring(t) {
  await page.evaluate(() => {
    window.tasks = [];
    new PerformanceObserver((list) => window.tasks.push(...list.getEntries().map((task) => task.duration))).observe({
      type: "longtask",
    });
  });
  t.after(async () =>
    t.diagnostic(`longest task of the page: ${await page.evaluate(() => Math.max(50, ...window.tasks))} ms`),
  );
}

async function assertBounded() {
  const elements = await page.evaluate(() => document.querySelectorAll("*").length);
  assert.ok(elements < 6000, `${elements} elements`);
}

test("5,000 objects arrive live, and can be paged, filtered and listed", async (t) => {
  await user.go("#/kinds/core/v1/ConfigMap/objects");
  await main.locator(".empty, table").waitFor();
  await measuring(t);
  for (let batch = 0; batch < 5; batch++) {
    await user.apply(
      ...Array.from({ length: 1000 }, (_, index) => configMap(`item-${batch}${`${index}`.padStart(3, "0")}`)),
    );
  }
  await main.getByLabel("Filter objects").fill("item-");
  await sees(main, "5,000 objects, page 1 of 100");
  await user.press("Next");
  await main.getByRole("link", { name: "item-0050" }).waitFor();
  await assertBounded();
  await main.getByLabel("Filter objects").fill("item-4999");
  await counts(main.getByRole("row"), 2);

  await main.getByRole("link", { name: "Timeline" }).click();
  await user.press("Show earlier changes");
  await counts(main.locator(".timeline > li"), 40);
  await user.go("#/timeline");
  await sees(main, "980 more objects");
  await assertBounded();
  await user.write("GET", configMaps);
  assert.equal(await user.send(), 200);
  assert.match(await user.download("Download all of it"), /item-4999/);
  await assertBounded();
});

test("a definition of 1 MB can be imported, read and searched", async (t) => {
  const fields = (count, make) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`field${index}`, make(index)]));
  const leaf = (index) => ({
    type: "string",
    description: `Setting ${index}. ${"It says at some length what it is for. ".repeat(4)}`,
  });
  const large = definition("Giant", {
    type: "object",
    properties: fields(500, () => ({ type: "object", properties: fields(10, leaf) })),
  });
  const buffer = Buffer.from(JSON.stringify(large));
  assert.ok(buffer.length > 1_000_000);
  await user.go("#/import");
  await measuring(t);
  await main.getByLabel("Choose files").setInputFiles({ name: "giant.json", mimeType: "application/json", buffer });
  await main.getByRole("link", { name: "Reference of Giant" }).click();
  await main.getByText("500 fields of spec").click();
  await user.press("Show more of 500 fields");

  await page.keyboard.press("/");
  await page.getByRole("combobox", { name: "Search kinds and fields" }).fill("giant field499.field9");
  await page.getByRole("option", { name: "Giant spec.field499.field9" }).click();
  await sees(main.locator(".field.target"), "Setting 9.");
  await assertBounded();
  await user.go("#/kinds/apiextensions.k8s.io/v1/CustomResourceDefinition/objects/giants.example.com");
  await sees(main, "This is only the start.");
  await assertBounded();
});
