// The reader's code reaches neither the network nor storage, and cannot hold up the page. The playground's page runs
// `script`, and `check` judges what it gives. All that the code tries to reach is the test's own server, with `pages`.

import assert from "node:assert/strict";
import { patience } from "../../test/browser.mjs";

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
    // WebKit gives each sandbox an empty Cache Storage of its own. It is the site's that must be out of reach.
    caches: async () => (await caches.has("kubepen-engine")) || Promise.reject(),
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

/** Runs in the playground's page. */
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
export const pages = Object.fromEntries(
  ["plain", "sandboxed"].flatMap((place) =>
    ways.map((way) => [`/${place}/${way}.js`, way === "worker" ? "postMessage(1)" : ";"]),
  ),
);
export const script = `(${journey})(${JSON.stringify(`${waysOut}`)}, ${patience})`;

export function check(seen, requests) {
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
