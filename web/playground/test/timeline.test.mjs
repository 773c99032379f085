// The cluster's timeline: the tree that a command sets off, an object's versions, the slider and the rewind.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Typist } from "../../terminal/test/typist.mjs";
import { openSite, pageFetch, stopWorkers, until } from "../../test/browser.mjs";
import { faults } from "./faults.mjs";
import { configMap, configMaps, counts, sees, User } from "./user.mjs";

const user = await User.forFile(await openSite(), "?controllers=all");
const { page, main, dialog } = user;
const slider = main.getByRole("slider", { name: "Revision" });
const time = main.getByRole("region", { name: "Time" });
const tree = (text) => main.locator(".trees > li", { has: page.locator("summary", { hasText: text }) }).first();
const stored = async (name) => (await pageFetch(page, "GET", `${configMaps}/${name}`)).body.data?.a;
const isCurrent = () =>
  until("the slider has the latest revision", async () => {
    await pageFetch(page, "GET", "/_kubepen/settled");
    const { revision } = (await pageFetch(page, "GET", "/_kubepen/history?limit=0")).body;
    return (await slider.getAttribute("max")) === `${revision}`;
  });

test("one kubectl apply is one tree, down to its Pods", async () => {
  await user.go("#/timeline");
  await user.press("Terminal");
  const typist = new Typist(page);
  await typist.sees(/\$$/);
  await typist.run(
    "{ kubectl create deploy web --image nginx --replicas 2 --dry-run=client -o yaml; echo ---; kubectl create service clusterip web --tcp 80 --dry-run=client -o yaml; } | kubectl apply -f -",
  );
  await typist.run("kubectl wait deploy/web --for condition=Available");
  await user.press("Terminal");
  const applied = tree("kubectl apply");
  await sees(applied, "Deployment web and 1 more");
  const pods = applied.locator("kp-tree > ul > li > ul > li > ul > li > details > summary", { hasText: /Pod web-/ });
  await counts(pods.filter({ hasText: "by replicaset-controller, default-scheduler, kubelet" }), 2);
  await pods.first().click();
  await applied.locator(".timeline summary", { hasText: "default-scheduler" }).click();
  await sees(applied, /default-scheduler did this because of revision \d+/);
  await sees(applied.locator("ins"), "nodeName:");
  await applied
    .getByRole("link", { name: /^revision/ })
    .last()
    .click();
  await sees(applied.locator("ins"), "kind: Pod");
  await counts(applied.getByText(/^Event web/), 0);
  await main.getByLabel("Show Events").check();
  await sees(applied, /^Event web/);
  await main.getByLabel("Show Events").uncheck();

  await user.press("Terminal");
  await typist.run("helm create shop && helm install shop ./shop --set replicaCount=0");
  await user.press("Terminal");
  await sees(tree("helm"), /^Secret sh.helm.release/);
});

test("an object shows its versions after the worker was stopped, and after it has gone", async () => {
  await user.apply(configMap("kept", { a: "one" }));
  await user.write("PATCH", `${configMaps}/kept`, "data: {a: two}");
  await user.send();
  await stopWorkers(page);
  await page.reload();
  await user.go("#/kinds/core/v1/ConfigMap/objects/default/kept");
  await user.seesChanges(main.locator("kp-versions"), ["- a: one", "+ a: two"]);
  await sees(main, `admin sent patch ${configMaps}/kept`);
  await pageFetch(page, "DELETE", `${configMaps}/kept`);
  await sees(main, "There is no ConfigMap “kept”");
  await counts(main.locator(".timeline > li"), 3);
  await main.locator(".timeline summary", { hasText: "ADDED" }).click();
  await main.getByRole("link", { name: "See it in the timeline" }).last().click();
  await sees(main.locator("[aria-current] ins"), "a: one");
});

test("the keyboard alone looks at the past, rewinds to it, and undoes that", async () => {
  await user.go("#/timeline");
  await isCurrent();
  await slider.focus();
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("ArrowLeft");
  await sees(time, "The past");
  await sees(time, /ConfigMap kept was added/);
  // The table of the revision in between may still be shown, and has the same object.
  await sees(time, `As it was at revision ${await slider.inputValue()}`);
  await sees(time, "A rewind to here adds 1 object.");
  await time.getByRole("button", { name: "kept" }).press("Enter");
  await sees(dialog, "a: one");
  await page.keyboard.press("Escape");
  assert.equal(await stored("kept"), undefined);

  await slider.focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.locator("button:focus", { hasText: "Undo" }).waitFor();
  assert.equal(await stored("kept"), "one");
  await sees(time, "Now");
  await page.keyboard.press("Enter");
  await sees(main, "The rewind is undone.");
  assert.equal(await stored("kept"), undefined);

  await page.reload();
  await user.press("Undo this rewind");
  await sees(main, "The rewind is undone.");
  assert.equal(await stored("kept"), "one");
});

test("it says which Secret a rewind cannot bring back, and looks right at each width", async () => {
  await user.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "gone" }, stringData: { a: "b" } });
  await pageFetch(page, "DELETE", "/api/v1/namespaces/default/secrets/gone");
  await stopWorkers(page);
  await isCurrent();
  await user.press("See the cluster before this", tree("Secret gone"));
  await sees(time, "does not bring back default/gone");

  await time.getByLabel("Kind").selectOption("pods");
  await counts(time.getByRole("row", { name: "Running" }), 2);
  await tree("kubectl apply").locator("summary").first().click();
  await tree("kubectl apply")
    .locator("summary", { hasText: /ReplicaSet web/ })
    .click();
  await sees(main, "deployment-controller · version");
  const found = [];
  for (const width of [1280, 375]) {
    await page.setViewportSize({ width, height: 850 });
    found.push(...(await faults(page, `the timeline at ${width} px`)));
  }
  assert.deepEqual(found, []);
  await page.setViewportSize({ width: 1280, height: 850 });
  await user.go("#/cluster");
  await user.press("Reset cluster");
  await user.press("Reset", dialog);
  await sees(main, "The cluster is as new.");
  await user.go("#/timeline");
  await main.locator(".empty, .trees").waitFor();
  await counts(main.getByText("kubectl apply"), 0);
});
