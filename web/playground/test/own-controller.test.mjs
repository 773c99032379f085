// A reader's own controller: what wakes it, its client, its errors and requeues, its tour, and keeping and sharing it.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { openSite, pageFetch, stopWorkers, until } from "../../test/browser.mjs";
import { faults } from "./faults.mjs";
import { configMap, configMaps, counts, definition, includesAll, sees, User } from "./user.mjs";

const site = await openSite();
const user = await User.forFile(site, "?controllers=lifecycle#/controller");
const { page, main } = user;
const editorOf = ({ page }) => page.locator('.cm-content[aria-label="Controller code"]');
const editor = editorOf(user);
const log = main.getByRole("group", { name: "Controller log" });
const sign = page.getByRole("link", { name: "Controller running" });
const read = async (name) => (await pageFetch(page, "GET", `${configMaps}/${name}`)).body;
const lines = (tone) => log.locator(`.${tone} > span:first-of-type`).allTextContents();

async function start(code) {
  await user.go("#/controller");
  await user.type(editor, code);
  await page.keyboard.press("ControlOrMeta+Enter");
}

/** The body starts on line 4, and runs only for the ConfigMap of this name. */
const reconciling = (name, body) =>
  start(`const kind = { apiVersion: "v1", kind: "ConfigMap" }; let runs = 0;
controller({ for: kind, async reconcile(key) {
if (key.name !== "${name}") return; runs++;
${body}
} });`);

test("the example runs behind other pages, under its own name, and outlasts a stopped worker and a reset", async () => {
  const copied = (text) => until(`the copy has ${text}`, async () => (await read("hello-loud")).data?.a === text);
  const shout = (a) => user.apply(configMap("hello", { a }, { labels: { shout: "yes" } }));
  await shout("listed");
  await user.press("Start");
  await copied("LISTED");
  assert.equal((await read("hello-loud")).metadata.managedFields[0].manager, "shouter");
  const requests = JSON.stringify((await pageFetch(page, "GET", "/_kubepen/requests")).body);
  assert.match(requests, /"userAgent":"shouter"/);
  await sees(log, "Reconcile default/hello (ConfigMap hello-loud");
  await user.go("#/cluster");
  await pageFetch(page, "DELETE", `${configMaps}/hello-loud`);
  await copied("LISTED");
  await stopWorkers(page);
  await shout("stopped");
  await copied("STOPPED");
  await user.reset();
  await shout("reset");
  await copied("RESET");
  await sign.click();
  await sees(log, "Reconcile default/hello (ConfigMap hello-loud deleted)");
  await user.press("Stop");
  await counts(sign, 0);
});

test("each call of the client gives the server's answer, and none can name another path", async () => {
  await user.apply(configMap("calls"));
  await reconciling(
    "calls",
    `if (runs > 1) return;
const say = (call) => call.then((value) => console.log(value), (error) => console.log(error.code, error.reason ?? error.message));
const made = await client.create({ ...kind, metadata: { namespace: "default", name: "made", labels: { a: "b" } }, data: { a: "1" } });
await say(client.update({ ...made, data: { a: "2" } }).then(({ data }) => data));
await say(client.update(made));
await say(client.patch(made, { data: { b: "3" } }).then(({ data }) => data));
await say(client.patch(made, [{ op: "remove", path: "/data/a" }], { type: "json" }).then(({ data }) => data));
await say(client.apply({ ...kind, metadata: { namespace: "default", name: "made" }, data: { b: "4" } }));
await say(client.list(kind, { labelSelector: "a=b" }).then((items) => items.map((item) => item.kind + item.metadata.name)));
await say(client.delete(made).then(({ status }) => status));
await say(client.get(kind, made.metadata));
await say(client.get(kind, { name: "made" }));
await say(client.get(kind, { namespace: "..", name: "made" }));
await say(client.get(kind, { namespace: "default", name: "../../../../../_kubepen/snapshot" }));
await say(client.patch(made, {}, { subresource: "../../../../../../_kubepen/reset" }));
await say(client.list({ apiVersion: "../_kubepen", kind: "snapshot" }));
await say(client.list(kind, { watch: true }));
console.log("<b>end</b>");`,
  );
  await sees(log, "<b>end</b>");
  includesAll(await lines("request"), ["create ConfigMap default/made", "list ConfigMap"]);
  assert.deepEqual(await lines("said"), [
    '{"a":"2"}',
    "409 Conflict",
    '{"a":"2","b":"3"}',
    '{"b":"3"}',
    "409 Conflict",
    '["ConfigMapmade"]',
    "Success",
    "404 NotFound",
    "undefined The namespace of the ConfigMap is missing.",
    'undefined The namespace of the ConfigMap may not be "." or "..", nor contain "/" or "%".',
    'undefined The name of the ConfigMap may not be "." or "..", nor contain "/" or "%".',
    "undefined The subresource must be one of: status, scale.",
    'undefined no matches for kind "snapshot" in version "../_kubepen"',
    "undefined client.list has no option “watch”. It has: labelSelector, fieldSelector.",
    "<b>end</b>",
  ]);
});

test("an error backs off, a success ends that, and requeueAfter comes back", async () => {
  await reconciling(
    "calls",
    "if (runs < 4 || runs === 5) key.a.b;\nreturn { requeueAfter: runs === 4 ? 20 : 3_600_000 };",
  );
  await sees(log, "Requeue: again in 3600 s.");
  await sees(main.getByRole("list", { name: "Requeues" }), /default\/calls is due at .* \(requeueAfter\)/);
  assert.deepEqual(
    (await lines("note")).filter((line) => line.includes("again")).map((line) => line.replace(": again in", "")),
    ["Back-off 5 ms.", "Back-off 10 ms.", "Back-off 20 ms.", "Requeue 20 ms.", "Back-off 5 ms.", "Requeue 3600 s."],
  );
  assert.match(await log.locator(".error").first().textContent(), /TypeError: .*line 4$/);
});

test("changes during a reconcile make one more", async () => {
  await reconciling(
    "calls",
    `const before = await client.get(kind, key);
if (runs > 1) return console.log("run", runs, before.data.n);
for (const n of "12345") await client.patch(before, { data: { n } });
await client.create({ ...kind, metadata: { namespace: "default", name: "after" } });
console.log("written");
while (!(await client.get(kind, { namespace: "default", name: "go" }).catch(ignoreNotFound)));`,
  );
  await sees(log, "written");
  // One watch brings its events in order, so the five have arrived once "after" has.
  await until("each object was queued once, and one again", async () => {
    const objects = (await pageFetch(page, "GET", "/api/v1/configmaps")).body.items.length;
    const [, done, waiting] = /(\d+) reconciles?, .* (\d+) in the queue/.exec(await main.textContent());
    return Number(done) + Number(waiting) === objects + 1;
  });
  await user.apply(configMap("go"));
  await sees(log, "Reconcile default/go");
  assert.deepEqual(await lines("said"), ["written", "run 2 5"]);
});

test("a kind that is not defined is waited for, also after a reset, and an int64 survives an update", async () => {
  await start(`const kind = { apiVersion: "example.com/v1", kind: "Gauge" };
controller({ for: kind, async reconcile(key) {
  const gauge = await client.get(kind, key);
  gauge.metadata.labels = { seen: "yes" };
  await client.update(gauge);
  console.log(gauge.spec);
} });`);
  for (const n of ["9007199254740993", "1"]) {
    await sees(main, /Gauge is not being watched/);
    await user.apply(definition("Gauge", { type: "object", properties: { n: { type: "integer" } } }));
    const gauge = `{"apiVersion":"example.com/v1","kind":"Gauge","metadata":{"name":"a"},"spec":{"n":${n}}}`;
    await pageFetch(page, "POST", "/apis/example.com/v1/namespaces/default/gauges", gauge);
    await sees(log, `{"n":${n}}`);
    await pageFetch(page, "POST", "/_kubepen/reset");
  }
  includesAll(await lines("warning"), ['Waiting for Gauge: no matches for kind "Gauge" in version "example.com/v1"']);
});

test("the manual's example scales a Deployment down", async () => {
  const manual = await readFile(new URL("../../../docs/own-controller.md", import.meta.url), "utf8");
  await start(/```js\n(.*?)```/s.exec(manual)[1]);
  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "web", image: "nginx" }] } };
  const spec = { replicas: 5, selector: { matchLabels: labels }, template };
  await user.apply({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web" }, spec });
  const path = "/apis/apps/v1/namespaces/default/deployments/web";
  await until("it has 3 replicas", async () => (await pageFetch(page, "GET", path)).body.spec.replicas === 3);
});

test("code that cannot start says why, at its line", async () => {
  for (const [code, reason] of [
    ["// nothing", "The code never calls controller()."],
    ['controller({ name: "a b", for: { apiVersion: "v1", kind: "Pod" }, reconcile() {} })', "name must be 1 to 63"],
    ['\ncontroller({ for: "Pod", reconcile() {} })', "Line 2: TypeError: “for” must be like"],
    ["1;\n2;\nlet let;", "Line 3: SyntaxError"],
  ]) {
    await start(code);
    await sees(main.getByRole("alert"), reason);
  }
  assert.deepEqual(await editor.locator(".remarked").allTextContents(), ["let let;"]);
  assert.equal(await sign.count(), 0);
});

test("it is accessible and fits, wide and narrow, and the keyboard starts and stops it", async () => {
  await user.apply(configMap("calls"));
  await reconciling("calls", 'console.warn("careful"); await client.get(kind, key);\nthrow new Error("no");');
  await sees(editor, "Error: no");
  for (const width of [375, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    assert.deepEqual(await faults(page, `${width} px`), []);
  }
  await editor.focus();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await sees(log, "Stopped.");
  await main.getByRole("button", { name: "Start", exact: true }).press("Enter");
  await sign.waitFor();
});

test("the code is kept over a reload, does not start by itself, and runs offline", async (t) => {
  await reconciling("calls", 'console.log("kept");');
  await sees(log, "kept");
  await page.context().setOffline(true);
  t.after(() => page.context().setOffline(false));
  await page.reload();
  await user.ready();
  await sees(editor, 'console.log("kept")');
  await sees(main, "Not started");
  await user.press("Start");
  await sees(log, "kept");
});

test("a link carries the code, which waits for a click and leaves the visitor's own alone", async (t) => {
  await user.press("Share");
  const link = await user.dialog.getByLabel("Share link").inputValue();
  await user.press("Done");
  const [, version, data] = /#share=(\d+)\.(.*)/.exec(link);
  const content = JSON.parse(gunzipSync(Buffer.from(data, "base64url")));
  assert.equal(version, "2");
  includesAll(content.code, ['console.log("kept");']);

  const sample = await readFile(new URL("testdata/share-v2.txt", import.meta.url), "utf8");
  const guest = await user.newTab(t, site.url + sample.trim());
  await guest.ready("Private cluster");
  await guest.main.getByRole("link", { name: "Read its code" }).click();
  await sees(guest.main, "This code came with the link, and has not been run.");
  await sees(editorOf(guest), "from a link");
  assert.equal(guest.page.frames().length, 1);
  await guest.press("Start");
  await sees(guest.main.getByRole("group", { name: "Controller log" }), "from a link: hello");
  const stored = await page.evaluate(() => localStorage.getItem("kubepen-own-controller-v1"));
  assert.deepEqual(JSON.parse(stored), { code: content.code });
});

test("the tour asks before it replaces the reader's code, and builds a controller with a finalizer", async () => {
  const record = "/api/v1/namespaces/kube-public/configmaps/tour-site.default";
  await user.go("#/tours/controller");
  for (let step = 1; step <= 10; step++) {
    await user.press(`Run step ${step}`);
    if (step === 3) {
      await user.press("Cancel", user.dialog);
      await main.locator('.primary[aria-busy="false"]').click();
      await user.press("Replace it", user.dialog);
    }
    await counts(main.locator(".steps .done"), step);
    if (step === 5) await sees(user.answer, "<h1>Hello</h1>");
    if (step === 7) await sees(user.answer, "tour.example.com/dns");
    if (step === 8) assert.ok((await user.exists(record)) && !(await sign.count()));
    if (step === 9) await until("the controller removes the record", async () => !(await user.exists(record)));
  }
  await sees(main, "That is the whole tour.");
  await sees(log, "removed the record of tour-site");
  assert.deepEqual(await faults(page, "the tour"), []);
  await user.press("Start over");
  await main.getByRole("button", { name: "Run step 1" }).waitFor();
});
