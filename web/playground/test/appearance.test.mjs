// Every view, wide and narrow, light and dark: axe-core finds nothing serious, and nothing overflows.

import assert from "node:assert/strict";
import { test } from "node:test";
import { becomes, openSite } from "../../test/browser.mjs";
import { faults } from "./faults.mjs";
import { configMap, configMaps, counts, sees, User } from "./user.mjs";

const user = await User.forFile(await openSite());
const { page, main } = user;

for (const width of [1440, 390]) {
  test(`at ${width} px`, async () => {
    await page.setViewportSize({ width, height: 850 });
    const pane = (name) => width < 800 && user.press(name, page.getByRole("navigation", { name: "Panes" }));
    const name = `shown-${width}`;
    const found = [];
    const check = async (view, text, within = main) => {
      await sees(within, text);
      found.push(...(await faults(page, view)));
    };
    const open = (fragment, text) => user.go(fragment).then(() => check(fragment, text));

    await open("#/", "Guided tours");
    await open("#/kinds/operator.openshift.io/v1alpha1/ClusterVersionOperator", "self >= oldSelf");
    await open("#/import", "Or paste manifests here");
    await open("#/cluster", "Snapshot");
    await open("#/tours/rollout", "The picture appears");
    await user.apply(configMap(name, { a: "one" }));
    await open("#/kinds/core/v1/ConfigMap/objects", name);
    await open(`#/kinds/core/v1/ConfigMap/objects/default/${name}`, "It has no owner");
    await user.go("#/kinds/core/v1/ConfigMap/timeline");

    await pane("Console");
    await user.write("GET", `${configMaps}?watch=true&fieldSelector=metadata.name=${name}`);
    await user.send();
    await user.write("PATCH", `${configMaps}/${name}`, "data: {a: two}\nunknown: field");
    await user.send();
    await check("a diff and a watch", "MODIFIED", user.console);
    await user.press("Close the watch");
    await user.write("PATCH", `${configMaps}/${name}`, "data: {a b: c}");
    await user.send();
    await check("a refusal", "a valid config key", user.body);
    await user.press("History");
    await check("the history", "Run again", user.console);
    await pane("Page");
    await check("the timeline", "data.a");

    await user.press("Search kinds and fields");
    await check("search", "ConfigMap", user.dialog);
    await page.keyboard.press("Escape");
    if (width < 800) await user.press("Menu");
    await page.getByRole("link", { name: "Start and tours" }).click();
    await sees(main, "Guided tours");
    assert.deepEqual(found, []);
  });
}

test("the keyboard alone sends a request, leaves the editor, and walks a tour", async () => {
  await page.setViewportSize({ width: 1440, height: 850 });
  await page.reload();
  await user.ready();
  const tabTo = async (target) => {
    await target.waitFor();
    for (let presses = 0; presses < 60; presses++) {
      if (await target.evaluate((element) => element === document.activeElement)) return;
      await page.keyboard.press("Tab");
    }
    assert.fail(`Tab does not reach ${target}`);
  };
  const enter = (role, name) => tabTo(page.getByRole(role, { name })).then(() => page.keyboard.press("Enter"));
  await enter("button", "Skip to the page");
  await enter("link", "Finalizers");
  await enter("button", "Run step 1");
  await page.locator("button:focus", { hasText: "Run step 2" }).waitFor();
  await tabTo(user.body);
  await page.keyboard.press("Control+Enter");
  await sees(user.answer, "already exists");
  await enter("button", "Headers");
  await sees(user.answer, "content-type");
});

test("the keyboard keeps its place, and has Create at hand after a search", async () => {
  const focused = (selector) => page.locator(`${selector}:focus-within`).waitFor();
  for (const width of [1280, 360]) {
    await page.setViewportSize({ width, height: 800 });
    await user.go("#/");
    await user.press("Search kinds and fields");
    await page.keyboard.insertText("pod image");
    await page.getByRole("option", { name: "Pod spec.containers.image string", selected: true }).waitFor();
    await page.keyboard.press("Enter");
    await focused(".field.target");
    // The description has a link.
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await focused("kp-console");
    await sees(user.body, "kind: Pod");
    await user.type(
      user.body,
      JSON.stringify({ metadata: { generateName: "a" }, spec: { containers: [{ name: "a", image: "a" }] } }),
    );
    await user.send();
    await user.press("History");
    await page.getByRole("button", { name: "Run again" }).first().press("Enter");
    await user.code();
    await focused("kp-console");
    await user.answer.getByRole("link", { name: "Open the object" }).press("Enter");
    await sees(main, "Stored object");
    await focused("main");
  }
});

test("the rollout's picture is whole and in view at each step, and so is each tab of an answer", async () => {
  /** The text of each element that another covers, or that reaches out of the box which scrolls it. */
  const cutOff = (selector) =>
    page.evaluate((selector) => {
      const isWhole = (element) => {
        const { left, right, top, bottom } = element.getBoundingClientRect();
        return [left + 3, right - 3].every((x) => element.contains(document.elementFromPoint(x, (top + bottom) / 2)));
      };
      const elements = [...document.querySelectorAll(selector)];
      return elements.filter((element) => !isWhole(element)).map((element) => element.textContent);
    }, selector);
  for (const viewport of [
    { width: 1280, height: 800 },
    { width: 360, height: 640 },
  ]) {
    await page.setViewportSize(viewport);
    await user.go("#/tours/rollout");
    for (const step of [1, 2]) {
      await user.press(`Run step ${step}`);
      await main.getByRole("button", { name: `Run step ${step + 1}` }).waitFor();
      await sees(main.locator(".member", { hasText: "ReplicaSet" }), step === 1 ? "3/3 ready" : "0/0 ready");
      // The picture follows each kind with a watch of its own, so the old Pods may leave it a little later.
      await becomes(() => cutOff(".member, .current .primary"), []);
    }
    await user.go("#/kinds/apps/v1/Deployment/objects/default/tour-web");
    await sees(main.locator(".family"), "Running");
    assert.ok(await main.locator(".family").evaluate((box) => box.scrollWidth <= box.clientWidth));
    await user.tryOperation(main.getByRole("button", { name: "Patch" }));
    await user.control("Patch type").selectOption({ label: "Server-side apply" });
    await user.send();
    await user.answer.locator(".tabs").scrollIntoViewIfNeeded();
    await counts(user.answer.locator(".tabs button"), 6);
    assert.deepEqual(await cutOff(".answer .tabs button"), []);
    await user.reset();
  }
});

test("the theme can be switched, and the choice is kept", async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.emulateMedia({ colorScheme: "dark" });
  const dark = await background();
  await user.press("Switch between light and dark");
  await page.reload();
  await user.ready();
  assert.notEqual(dark, "rgb(255, 255, 255)");
  assert.equal(await background(), "rgb(255, 255, 255)");
});
