// The reader's code reaches neither the network nor storage, and cannot hold up the page, in Chromium and in Firefox.
// All that it tries to reach is the test's own server.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { dist, openSite, patience, serveFiles, until } from "../../test/browser.mjs";
import { inFirefox, startFirefox } from "../../test/firefox.mjs";
import { runUndriven } from "../../test/undriven.mjs";

/** Runs in a Worker, and gives the name of each way out that worked. */
async function waysOut(base) {
  const script = (text) => URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
  const answerOf = (url) =>
    new Promise((resolve, reject) => {
      Object.assign(new Worker(url), { onmessage: ({ data }) => (data ? resolve() : reject()), onerror: reject });
    });
  const ways = {
    fetch: () => fetch(`${base}/fetch.js`, { mode: "no-cors" }),
    importScripts: () => importScripts(`${base}/importScripts.js`),
    import: () => import(`${base}/import.js`),
    nested: () =>
      answerOf(
        script(`fetch("${base}/nested.js", { mode: "no-cors" }).then(() => postMessage(1), () => postMessage(0))`),
      ),
    worker: () => answerOf(`${base}/worker.js`),
    // The server takes no WebSocket, so only its list of requests tells.
    socket: () =>
      new Promise((_, reject) => {
        new WebSocket(`${base.replace("http", "ws")}/socket.js`).onerror = reject;
      }),
    indexedDB: () =>
      new Promise((onsuccess, onerror) => Object.assign(indexedDB.open("probe"), { onsuccess, onerror })),
    caches: () => caches.keys(),
  };
  const open = [];
  for (const [name, way] of Object.entries(ways)) {
    try {
      await way();
      open.push(name);
    } catch {
      // It is closed.
    }
  }
  return open;
}

/** Runs in the playground's page, since Firefox cannot be driven from outside. */
async function journey(waysOut, patience) {
  const until = async (find) => {
    const deadline = Date.now() + patience;
    while (!find()) {
      if (Date.now() > deadline) throw new Error(`Gave up after ${JSON.stringify(seen)}, with: ${lines().join("\n")}`);
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    return find();
  };
  const lines = () => [...document.querySelectorAll(".entries li")].map((line) => line.textContent.slice(8));
  const logged = (pattern) => until(() => lines().find((line) => pattern.test(line)));
  const press = (name) =>
    [...document.querySelectorAll("kp-own-controller button")].find((each) => name.test(each.textContent)).click();
  async function start(code) {
    const editor = await until(() => document.querySelector("kp-own-controller kp-editor"));
    editor.dispatchEvent(new CustomEvent("edit", { detail: code }));
    press(/Start|Restart/);
    await new Promise((resolve) => setTimeout(resolve));
  }
  const reconciling = (body) =>
    start(
      `const kind = { apiVersion: "v1", kind: "Namespace" };\ncontroller({ for: kind, async reconcile(key) {\n${body}\n} });`,
    );
  const seen = {};
  location.hash = "#/controller";
  await until(() => document.querySelector('.engine[data-state="ready"]'));

  // A plain Worker shows that the attempts can work.
  const plain = new Worker(URL.createObjectURL(new Blob([`(${waysOut})("${origin}/plain").then(postMessage)`])));
  seen.plain = (await new Promise((onmessage) => Object.assign(plain, { onmessage }))).data;
  plain.terminate();
  await reconciling(`if (key.name === "default") console.log("open:", await (${waysOut})("${origin}/sandboxed"));`);
  seen.sandboxed = (await logged(/^open:/)).replace(/line \d+$/, "");

  await start("const a = 1;\nconst b = ;");
  seen.syntax = /line \d+$/.exec(await logged(/SyntaxError/))?.[0];
  await reconciling('await client.get(kind, { name: "absent" });');
  seen.refusal = await logged(/^StatusError/);

  await reconciling('for (let n = 0; ; n++) { console.log("flood", n); if (n < 1e5) client.get(kind, key); }');
  await logged(/are left out/);
  await until(() => document.body.textContent.includes("If it is in an endless loop, Stop ends it."));
  seen.bounded = lines().length <= 300;
  press(/Stop/);
  await logged(/^Stopped/);
  seen.frames = document.querySelectorAll("iframe").length;
  await reconciling('console.log("again", key.name);');
  seen.again = await logged(/^again default/);
  return seen;
}

const ways = ["fetch", "importScripts", "import", "nested", "worker"];
const pages = Object.fromEntries(
  ["plain", "sandboxed"].flatMap((place) =>
    ways.map((way) => [`/${place}/${way}.js`, way === "worker" ? "postMessage(1)" : ";"]),
  ),
);
const script = `(${journey})(${JSON.stringify(`${waysOut}`)}, ${patience})`;

function check(seen, requests) {
  assert.deepEqual(seen, {
    plain: [...ways, "indexedDB", "caches"],
    sandboxed: "open: []",
    syntax: "line 2",
    refusal: 'StatusError: namespaces "absent" not foundline 3',
    bounded: true,
    frames: 0,
    again: "again defaultline 3",
  });
  assert.ok(requests.includes("GET /plain/socket.js"));
  assert.deepEqual(
    requests.filter((request) => request.includes("/sandboxed/")),
    [],
  );
}

const site = await openSite(await serveFiles({ pages }));

test("in Chromium", { timeout: 5 * patience }, async (t) => {
  const page = await site.visit(t, "?controllers=none");
  const sandboxed = new Set();
  page.on("worker", (worker) => {
    if (!worker.url().startsWith("blob:null")) return;
    sandboxed.add(worker);
    worker.on("close", () => sandboxed.delete(worker));
  });
  check(await page.evaluate(script), site.requests);
  await until("only the last Worker is left", () => sandboxed.size === 1);
});

test("in Firefox", inFirefox, async (t) => {
  const tag = '<script type="module" src="/journey.js"></script>';
  const own = {
    "/": (await readFile(join(dist, "index.html"), "utf8")).replace("</head>", `${tag}</head>`),
    "/journey.js": `const seen = await ${script}.catch((error) => ({ error: String(error) }));
      fetch("/report", { method: "POST", body: JSON.stringify(seen) });`,
  };
  const { report, requests } = await runUndriven({
    pages: { ...pages, ...own },
    start: startFirefox,
    signal: t.signal,
  });
  check(report, requests);
});
