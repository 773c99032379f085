// The playground, a live example, the terminal and a dying worker, in WebKit and in Firefox: `make test-browsers`.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { announceStart, writeThroughDeaths } from "../../hosts/test/deaths.mjs";
import { arrivedNames, configMaps, sentNames, serveWithEmptyPage, start, whoArrives } from "../../hosts/test/pages.mjs";
import { report, reportMemory } from "../../hosts/test/worker-report.mjs";
import * as sandbox from "../../playground/test/sandbox.mjs";
import { becomes, pageFetch, patience } from "../browser.mjs";
import { checkDepth } from "../depth.mjs";
import * as firefox from "./marionette.mjs";
import * as webkit from "./webkit.mjs";

const docs = `<!doctype html><html lang="en"><title>Docs</title><script src="/kubepen-example.js" data-shell></script>
<kubepen-example id="request" cluster="page" setup="setup.yaml"><pre>POST ${configMaps}

metadata: {name: from-example}</pre></kubepen-example>
<kubepen-example id="commands" cluster="page"><pre><code class="language-sh">kubectl get configmaps -o name</code></pre></kubepen-example>`;

const manifest = (name) => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}`;

const pages = { "/docs.html": docs, "/setup.yaml": manifest("from-setup"), ...sandbox.pages };
const site = await serveWithEmptyPage({ prelude: [announceStart, reportMemory], pages });
after(site.close);

/** Starts a browser on a new profile, for one test. */
async function launch(t, { name, programs, launch }) {
  for (const [program, debian] of Object.entries(programs)) {
    const isThere = spawnSync("sh", ["-c", 'command -v "$0"', program]).status === 0;
    assert.ok(isThere, `The tests in ${name} need ${program}. In Debian: apt-get install ${debian}`);
  }
  site.requests.length = 0;
  const home = await mkdtemp(join(tmpdir(), "kubepen-profile-"));
  // The browser's last processes may still be writing.
  const endings = [() => rm(home, { recursive: true, force: true, maxRetries: 10 })];
  t.after(async () => {
    for (const end of endings) await end();
  });
  return launch(home, (end) => endings.unshift(end));
}

/** Runs in the page: opens a watch before it has anything to tell, and writes. Gives the events, and the warnings. */
async function watchOwnWrites(path) {
  const send = (method, path, type, body) =>
    fetch(path, { method, body: JSON.stringify(body), headers: { "content-type": `application/${type}` } });
  const watch = await fetch(`${path}?watch=true&fieldSelector=metadata.name=watched`);
  const reader = watch.body.pipeThrough(new TextDecoderStream()).getReader();
  const created = await send("POST", path, "json", { metadata: { name: "watched" }, é: 1, other: 1 });
  await send("PATCH", `${path}/watched`, "merge-patch+json", { data: { a: "b" } });
  let text = "";
  while (text.split("\n").length < 3) {
    const { done, value } = await reader.read();
    if (done) throw new Error(`The watch ended after: ${text}`);
    text += value;
  }
  await reader.cancel();
  const bytes = Uint8Array.from(created.headers.get("warning"), (byte) => byte.charCodeAt(0));
  return [...text.split("\n", 2).map((line) => JSON.parse(line).type), new TextDecoder().decode(bytes)];
}

async function playground(t, browser) {
  const tab = await browser.open(site.url);
  await tab.send("SetWindowRect", { width: 1280, height: 900 });

  await t.test("one click makes a Pod, and its row comes to say Running", async () => {
    await tab.click("button", "Create a Pod");
    await tab.sees('kp-console .status[data-code="201"]');
    await tab.sees(".engine", "Cluster ready");
    await tab.click("a.nav-link[href$='/Pod']");
    await tab.sees("main", "Pod is a collection of containers");
    await tab.click("main a", "Objects");
    await tab.sees("main tr", "Running");
  });

  await t.test("plain fetch is answered, with watches, warnings and users' names", async () => {
    assert.deepEqual(await tab.evaluate(watchOwnWrites, configMaps), [
      "ADDED",
      "MODIFIED",
      '299 - "unknown field \\"é\\"", 299 - "unknown field \\"other\\""',
    ]);
    const names = await tab.evaluate(`(names) => (${whoArrives})((...args) => fetch(...args), names)`, sentNames);
    assert.deepEqual(names, arrivedNames);
  });

  await t.test("a body is written in the editor, and a button opens a watch", async () => {
    await tab.goto(`${site.url}#/kinds/core/v1/ConfigMap`);
    await tab.click('.index [aria-label="Try: Create"]');
    await tab.sees(".cm-content", "kind: ConfigMap");
    await tab.click(".cm-line:last-child");
    await tab.type("immutable: true");
    await tab.click(".address button:enabled");
    await tab.sees(".answer", "immutable: true");
    await tab.click(".index button", "Watch");
    await tab.click(".address:has([data-text*=watch]) button:enabled");
    await tab.sees(".watch", "default/watched");
    await tab.click('[aria-label="Close the watch"]');
  });

  await t.test("a file that is dropped is applied", async () => {
    await tab.evaluate((text) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], "dropped.yaml"));
      document.querySelector("main").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }, manifest("dropped"));
    await tab.sees("main", "Applied 1 object.");
  });

  await t.test("the terminal runs Helm and exec, and follows a watch", async () => {
    await tab.click("button", "Terminal");
    await tab.sees(".xterm-rows", "$");
    await tab.click(".xterm-screen");
    await tab.type("helm create a && helm install b ./a | grep STATUS\n");
    await tab.sees(".xterm-rows", "STATUS: deployed");
    await tab.type(
      "echo abc | kubectl exec -i $(kubectl get po -o name | grep hello) -- cat | wc -c | sed s/^/bytes=/\n",
    );
    await tab.sees(".xterm-rows", "bytes=4");
    await tab.type("kubectl get cm -o name -w\n");
    await tab.sees(".xterm-rows", "configmap/watched");
    await pageFetch(tab, "POST", configMaps, { metadata: { name: "later" } });
    await tab.sees(".xterm-rows", "configmap/later");
  });

  await t.test("a reload with a new worker finds the objects", async () => {
    await tab.goto(`${site.url}empty.html`);
    await browser.endWorker();
    await tab.goto(`${site.url}#/kinds/core/v1/ConfigMap/objects`);
    await tab.sees("main tr", "later");
  });

  await t.test("a share link opens a copy", async () => {
    await tab.click("button.share");
    await tab.sees('[aria-label="Share link"]');
    const copy = await browser.open(`${site.url}empty.html`);
    await copy.goto(await tab.evaluate(() => document.querySelector('[aria-label="Share link"]').value));
    await copy.sees(".engine", "Private cluster");
    await copy.sees("main tr", "dropped");
  });

  assert.deepEqual(
    site.requests.filter((request) => / \/(api|version|openapi|_kubepen)/.test(request)),
    [],
  );
}

async function examples(t, browser) {
  const tab = await browser.open(`${site.url}docs.html`);
  const tellMemory = (when) => browser.peakMemory && t.diagnostic(`peak memory ${when}: ${browser.peakMemory()} MB`);
  tellMemory("of the page alone");
  await tab.click("button.run", "Run");
  await tab.sees(".status", "201 Created");
  tellMemory("after a request");
  await tab.evaluate(() => document.querySelector("#commands").shadowRoot.querySelector(".run").focus());
  await tab.type("\n");
  await tab.sees(".body", "configmap/from-example\nconfigmap/from-setup");
  tellMemory("after a command");
}

async function ownController(_, browser) {
  const tab = await browser.open(`${site.url}?controllers=none`);
  sandbox.check(await tab.evaluate(`() => ${sandbox.script}`), site.requests);
}

async function abandonedWatches(_, browser) {
  const tab = await browser.open(`${site.url}empty.html`);
  await start(tab, "intercept", { controllers: "none" });
  await tab.evaluate(async (path) => {
    window.giveUp = new AbortController();
    const { signal } = window.giveUp;
    window.watches = await Promise.all([fetch(path), fetch(path, { signal }), window.cluster.fetch(path), fetch(path)]);
  }, `${configMaps}?watch=true`);
  const open = async () => {
    // Firefox tells the worker of a cancelled body only when that has more to send.
    await pageFetch(tab, "POST", configMaps, { metadata: { generateName: "a-" } });
    return (await report(tab)).streams;
  };
  assert.equal(await open(), 4);
  await tab.evaluate(() => window.watches[0].body.cancel());
  await becomes(open, 3);
  await tab.evaluate(() => window.giveUp.abort());
  await becomes(open, 2);
  await tab.evaluate(() => window.cluster.close());
  await becomes(open, 1);
  await tab.goto(`${site.url}empty.html?next`);
  await becomes(open, 0);
}

async function deaths(t, browser) {
  const tabs = [];
  while (tabs.length < 3) tabs.push(await browser.open(`${site.url}empty.html`));
  const written = await writeThroughDeaths(tabs, Number(process.env.KUBEPEN_ROUNDS ?? 8), browser.endWorker);
  const strayed = site.requests.filter((request) => request.includes(configMaps));
  t.diagnostic(`${written} writes were acknowledged, and ${strayed.length} requests went to the host`);
}

const journeys = {
  "the playground and its terminal": playground,
  "a live request and a live command share a cluster": examples,
  "a reader's controller runs, and reaches nothing else": ownController,
  "a watch that a page gives up ends in the worker": abandonedWatches,
  "the worker dies during writes from three tabs, and nothing is lost": deaths,
  "the limits on nesting fit the worker's stack": async (_, browser) =>
    checkDepth(await browser.open(`${site.url}empty.html`)),
};

for (const browser of [webkit, firefox]) {
  for (const [name, journey] of Object.entries(journeys)) {
    test(`${browser.name}: ${name}`, { timeout: 10 * patience }, async (t) => journey(t, await launch(t, browser)));
  }
}
