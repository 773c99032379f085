// <kubepen-example> as a reader uses it. The tests share one page, and so one engine, and each brings its own
// examples, as a single-page site does.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { openSite, serveFiles, until } from "../test/browser.mjs";
import { answerOf, exampleAt, press, run, violationsIn } from "./reader.mjs";

const pages = {
  "/docs/page.html": `<!doctype html><html lang="en"><title>Page</title>
    <script src="/kubepen-example.js" data-selector="code.language-http"></script><main></main>`,
  "/docs/widgets.yaml": await readFile(new URL("testdata/widgets.yaml", import.meta.url)),
};
const site = await openSite(await serveFiles({ pages }));
const page = await site.visit({ after }, "docs/page.html");

async function show(...markup) {
  await page.locator("main").evaluate((main, html) => {
    main.innerHTML = html;
  }, markup.join(""));
  await exampleAt(page, 0).locator(".run").waitFor();
  return page.locator("kubepen-example").all();
}
const element = (attributes, text) => `<kubepen-example ${attributes}><pre>${text}</pre></kubepen-example>`;
const maps = "/api/v1/namespaces/default/configmaps";
const create = (name) => `POST ${maps}\n\nmetadata: {name: ${name}}\ndata: {a: one}`;
const patch = `PATCH ${maps}/m\nContent-Type: application/merge-patch+json\n\n{"data": {"a": "two"}}`;

async function edit(example, from, to) {
  await press(example, "Edit");
  const editor = example.getByRole("textbox");
  await editor.fill((await editor.inputValue()).replace(from, to));
}

test("a live answer has its explanation, which is closed until the reader opens it", async () => {
  const [example] = await show(
    element('setup="widgets.yaml"', "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {}"),
  );
  await run(example);
  const explanation = example.getByRole("group", { name: "Why the server answered so" }).last();
  assert.equal(await example.locator(".explanation").count(), 0);
  await example.getByText("Why the server answered so").press("Enter");
  await explanation.locator(".added", { hasText: "+ spec.size: 1" }).waitFor();
  assert.match(await explanation.innerText(), /Widget w: It is at .*Defaults: .*Widget default\/w is stored/s);
  assert.deepEqual(await violationsIn(page, example), []);
});

test("an answer comes with its warnings and with what the server changed", async () => {
  const widget = (spec) => `apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {${spec}}`;
  const [manifests, request] = await show(
    element('setup="widgets.yaml" show="spec"', widget("serial: 9007199254740993")),
    element('setup="widgets.yaml"', `POST /apis/example.com/v1/namespaces/default/widgets\n\n${widget("colour: red")}`),
  );
  const inSpec = ({ changes }) => changes.filter((line) => line.includes("spec."));
  await run(manifests);
  const applied = await answerOf(manifests);
  assert.deepEqual([applied.source, applied.status], ["Live answer", "200 OK"]);
  assert.equal(applied.body, "spec:\n  serial: 9007199254740993\n  size: 1\n");
  assert.deepEqual(inSpec(applied), ["+ spec.size: 1"]);

  await run(request);
  const created = await answerOf(request);
  assert.deepEqual(created.warnings, ['Warning unknown field "spec.colour"']);
  assert.deepEqual(inSpec(created), ["+ spec.size: 1", '- spec.colour: "red"']);
});

test("an edit runs on a fresh cluster, a surprise shows whole, and Reset undoes both", async () => {
  const recorded = "<pre># Recorded answer v1: 201 Created\n# Warning: old\ndata: {a: one}</pre>";
  const [example] = await show(element('expect="201" show="data"', create("m")), recorded);
  assert.equal(await page.getByText("# Recorded answer").isVisible(), false);
  const before = await answerOf(example);
  assert.deepEqual([before.source, before.warnings], ["Recorded answer", ["Warning old"]]);

  await run(example);
  await edit(example, "one", '"<img src=x>"');
  await example.getByRole("textbox").press("Control+Enter");
  await example.locator(".body", { hasText: "<img src=x>" }).waitFor();
  assert.equal((await answerOf(example)).status, "201 Created");
  assert.equal(await example.locator("img").count(), 0);

  await edit(example, "name: m", "name: M");
  await run(example);
  assert.match((await answerOf(example)).documents[0].message, /metadata.name: Invalid value/);
  assert.ok(await example.getByText("The page expects 201").isVisible());

  await press(example, "Reset");
  await example.getByText("Recorded answer").waitFor();
  assert.deepEqual(await answerOf(example), before);
  assert.equal(await example.getByRole("textbox").isVisible(), false);
});

test("a later step runs the earlier ones first, and a watch streams them until it is stopped", async () => {
  const [watch, creation, other, change, read] = await show(
    element('cluster="a" show="data"', `GET ${maps}?watch=1&fieldSelector=metadata.name=m`),
    element('cluster="a"', create("m")),
    element('cluster="b" expect="404"', `GET ${maps}/m`),
    element('cluster="a"', patch),
    `<div class="highlight"><pre><code class="language-http"># @cluster a\n# @show data\nGET ${maps}/m</code></pre></div>`,
  );
  await run(change);
  const answer = await answerOf(change);
  assert.equal(answer.note, "Ran 2 earlier steps first.");
  assert.ok(answer.changes.includes('~ data.a: "one" → "two"'));
  assert.equal((await answerOf(creation)).status, "201 Created");
  assert.equal((await answerOf(read)).status, undefined);
  const events = async () => (await answerOf(watch)).documents.map(({ type, object }) => `${type} ${object.data.a}`);
  await until("the watch has both events", async () => (await events()).join() === "ADDED one,MODIFIED two");

  await run(other);
  assert.equal((await answerOf(other)).status, "404 Not Found");
  await run(read);
  assert.deepEqual((await answerOf(read)).documents, [{ data: { a: "two" } }]);
  assert.equal(await read.locator(".highlight").count(), 1);

  // Going back to a write takes the cluster back too, and the steps after it.
  await run(creation);
  assert.equal((await answerOf(creation)).status, "201 Created");
  assert.equal((await answerOf(change)).status, undefined);
  await until("the watch has started again", async () => (await events()).join() === "ADDED one");
  await press(watch, "Stop");
  await watch.getByRole("button", { name: "Run" }).waitFor();
  await run(change);
  assert.deepEqual(await events(), ["ADDED one"]);
});

test("a double click starts a watch, and another stops it", async () => {
  const [watch] = await show(element("", "GET /api/v1/namespaces?watch=1"));
  // Each second click comes once the first has had its effect, as it does on a fast machine.
  for (const after of ["Stop", "Run"]) {
    await watch.locator(".run").click();
    await watch.locator(".run:not([aria-disabled])", { hasText: after }).hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await page.evaluate(() => new Promise(requestAnimationFrame));
    assert.equal(await watch.locator(".run:not([aria-disabled])", { hasText: after }).count(), 1);
  }
});

test("an edited example says which fields it hides, and gives the whole answer", async () => {
  const [example, watch] = await show(
    element('show="status.phase"', "GET /api/v1/namespaces/default"),
    element('show="status.phase"', "GET /api/v1/namespaces?watch=1"),
  );
  const notice = "Fields are hidden: this example shows only status.phase.";
  await run(example);
  assert.equal(await example.getByText(notice).count(), 0);
  await edit(example, "/default", "/default/serviceaccounts/default");
  await run(example);
  assert.equal((await answerOf(example)).body, "{}\n");
  await example.getByText(notice).click();
  assert.match(await example.getByRole("group", { name: "The whole answer" }).innerText(), /kind: ServiceAccount/);

  await edit(watch, "namespaces", "serviceaccounts");
  await run(watch);
  assert.ok(await watch.getByText(notice).isVisible());
});

test("a user's name arrives as it is, or is refused", async () => {
  const as = (name) => element('expect="403"', `GET ${maps}\nImpersonate-User: ${name}`);
  const names = ["josé", "李明", "Ã©", "a 🌍"];
  const [nobody, ...examples] = await show(as(""), ...names.map(as));
  for (const [index, example] of examples.entries()) {
    await run(example);
    const { message } = (await answerOf(example)).documents[0];
    assert.ok(message.includes(`User "${names[index]}" cannot list`), message);
  }
  await run(nobody);
  const { status, note } = await answerOf(nobody);
  assert.equal(status, undefined);
  assert.match(note, /names nobody/);
});

test("a step waits until the controllers have settled", async () => {
  const deployment = `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: d}
spec:\n  replicas: 2\n  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}`;
  const list = "GET /api/v1/namespaces/default/pods";
  const [all, none] = await show(
    `<script type="application/yaml" id="d">${deployment}</script>`,
    element('setup="#d" show="items.status.phase"', list),
    element('setup="#d" show="items.status.phase" controllers="none"', list),
  );
  await run(all);
  await run(none);
  assert.deepEqual((await answerOf(all)).documents, [{ items: Array(2).fill({ status: { phase: "Running" } }) }]);
  assert.deepEqual((await answerOf(none)).documents, [{ items: [] }]);
});

test("what keeps an example from running is named", async () => {
  const examples = await show(
    element('cluster="c"', "POST /api/v1/namespaces\nmetadata"),
    element('cluster="c"', "GET /api"),
    element('setup="missing.yaml"', "GET /api"),
    element('setup="page.html"', "GET /api"),
  );
  const notes = [/^"metadata" is not a header/, /^Step 1: "metadata"/, /missing.yaml .*404/, /refused: page.html: doc/];
  for (const [index, example] of examples.entries()) {
    await run(example);
    assert.match((await answerOf(example)).note, notes[index]);
  }
});

test("styles cross the boundary in neither direction, but the theme's variables do", async () => {
  const [example] = await show(
    `<style>main * { letter-spacing: 5px; text-transform: uppercase } button { padding: 40px !important }
      main { --kubepen-accent: rgb(1, 2, 3) }</style>`,
    element("", "GET /api"),
    '<button class="run" id="own">Own</button>',
  );
  const style = (locator, ...names) =>
    locator.evaluate((node, names) => names.map((name) => getComputedStyle(node)[name]), names);
  assert.deepEqual(await style(example.locator(".run"), "paddingTop", "backgroundColor"), ["4px", "rgb(1, 2, 3)"]);
  assert.deepEqual(await style(example.locator(".note"), "letterSpacing", "textTransform"), ["normal", "none"]);
  assert.deepEqual(await style(example.locator("pre"), "letterSpacing"), ["5px"]);
  assert.deepEqual(await style(page.locator("#own"), "minWidth"), ["0px"]);
});

test("axe finds nothing serious, in light and in dark", async () => {
  const [, change] = await show(
    "<style>:root { color-scheme: light dark }</style>",
    element('cluster="a"', `${create("m")}\nunknown: 1`),
    element('cluster="a" expect="404"', patch),
  );
  await press(change, "Edit");
  await run(change);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual(await violationsIn(page, page.locator(".panel")), []);
  }
});
