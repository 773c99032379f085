// The engine's own faults: a download that fails, a panic, and a new release.

import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import test from "node:test";
import { gzipSync } from "node:zlib";
import { dist, openSite, pageFetch, serveFiles, stopWorkers, until, untilIntercepted } from "../../test/browser.mjs";
import { configMap, configMaps, newTab, openWatch, serveWithEmptyPage, start, watchEnd, watched } from "./pages.mjs";

/**
 * Runs in the service worker. After the message "panic", the next property that Go reads is not the value that it must
 * be, and that happens outside any handler.
 */
function panicOnRequest() {
  let armed = false;
  addEventListener("message", ({ data, ports }) => {
    armed ||= data === "panic";
    if (data === "panic") ports[0].postMessage("armed");
  });
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = (module, imports) => {
    if (!imports.gojs) return instantiate(module, imports);
    const get = imports.gojs["syscall/js.valueGet"];
    imports.gojs["syscall/js.valueGet"] = (stack) => {
      if (!armed) return get(stack);
      armed = false;
      imports.gojs["syscall/js.stringVal"](stack + 8);
    };
    return instantiate(module, imports);
  };
}

let spoilEngine;
const site = await openSite(
  await serveWithEmptyPage({
    prelude: panicOnRequest,
    async handle(request, response) {
      if (!spoilEngine || !request.url.includes("/engine-")) return false;
      spoilEngine(response, await readFile(join(dist, request.url)));
      return true;
    },
  }),
);

const spoilers = {
  "is refused": [(response) => response.writeHead(503).end(), /answered 503/],
  "gets no answer": [
    (response) => response.destroy(),
    /Kubepen's engine could not be downloaded from \S+\. Check the connection and try again\./,
  ],
  "is cut off": [
    (response, bytes) => {
      response.writeHead(200, { "content-length": bytes.length });
      response.write(bytes.subarray(0, 300_000), () => response.destroy());
    },
    /engine could not be loaded from \S+ the download was cut off or damaged/,
  ],
  "ends early with no error": [(response, bytes) => response.end(bytes.subarray(0, 300_000)), /could not be loaded/],
  "has a wrong byte": [
    (response, bytes) => response.end(bytes.fill(~bytes[200_000], 200_000, 200_001)),
    /could not be loaded/,
  ],
  "is empty": [(response) => response.end(), /could not be loaded/],
  "is another page, which may be cached for a year": [
    (response) => response.writeHead(200, { "cache-control": "max-age=31536000, immutable" }).end("<!doctype html>"),
    /could not be loaded/,
  ],
};

for (const how of ["intercept", "createCluster"]) {
  test(`${how} names a download that fails, and works when it is called again`, async (t) => {
    const page = await site.visit(t, "empty.html");
    for (const [what, [spoil, message]] of Object.entries(spoilers)) {
      spoilEngine = spoil;
      await assert.rejects(start(page, how), message, what);
    }
    if (how === "intercept") {
      const { status, body } = await pageFetch(page, "GET", "/version");
      assert.deepEqual([status, body.kind], [503, "Status"]);
    }
    // Some hosts compress every file, even one that is packed already.
    spoilEngine =
      how === "createCluster" &&
      ((to, bytes) => to.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(bytes)));
    assert.equal((await start(page, how)).shared, how === "intercept");
    assert.equal(await page.evaluate(async () => (await window.cluster.fetch("/version")).status), 200);
    spoilEngine = undefined;
  });
}

test("after a panic, open watches fail and the next request finds the objects", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { controllers: "none" });
  await pageFetch(page, "POST", configMaps, configMap("kept"));
  // The engine that panics is then one that a request started, with no page's greeting.
  await stopWorkers(page);
  await openWatch(page, `${configMaps}?watch=true`);
  await page.evaluate(() => {
    const { port1, port2 } = new MessageChannel();
    navigator.serviceWorker.controller.postMessage("panic", [port2]);
    return new Promise((resolve) => Object.assign(port1, { onmessage: () => resolve() }));
  });

  const { status, body } = await pageFetch(page, "GET", "/version");
  assert.equal(status, 500);
  assert.match(body.message, /engine stopped \(panic: /);
  assert.equal(await watchEnd(page), "with an error");
  assert.equal((await pageFetch(page, "GET", `${configMaps}/kept`)).status, 200);
  assert.equal((await pageFetch(page, "POST", configMaps, configMap("later"))).status, 201);
});

/** The built site as the next release would be: every digest in it is another. */
async function nextRelease() {
  const names = ["index.html", "sw.js", ...(await readdir(join(dist, "assets"))).map((name) => `assets/${name}`)];
  const digests = new Set(names.flatMap((name) => name.match(/(?<=-)[A-Z2-7]{8}(?=\.)/) ?? []));
  const worker = await readFile(join(dist, "sw.js"), "utf8");
  for (const [digest] of worker.matchAll(/(?<=")[A-Z2-7]{8}(?=")/g)) digests.add(digest);
  const renew = (text) => text.replace(new RegExp([...digests].join("|"), "g"), (digest) => `NEXT${digest.slice(4)}`);
  const files = {};
  for (const name of names) {
    const content = await readFile(join(dist, name));
    files[`/${renew(name)}`] = /\.(html|js|css)$/.test(name) ? renew(content.toString()) : content;
  }
  return { ...files, "/": files["/index.html"] };
}

test("a new release installs while a watch is open, and each page keeps to its own files", async (t) => {
  const folders = { "/": dist };
  const pages = {};
  const server = await serveFiles({ folders, pages });
  t.after(server.close);
  const old = await site.visit(t, `${server.url}?controllers=none`);
  await untilIntercepted(old);
  const { body: kept } = await pageFetch(old, "POST", configMaps, configMap("kept"));
  await openWatch(old, `${configMaps}?watch=true`);
  await until("the first release is cached", () => old.evaluate(async () => Boolean(await caches.match("/"))));
  await old.evaluate(() => {
    window.firstWorker = navigator.serviceWorker.controller;
  });

  delete folders["/"];
  Object.assign(pages, await nextRelease());
  const young = await newTab(old);
  await old.waitForFunction(() => navigator.serviceWorker.controller !== window.firstWorker, undefined, {
    polling: 50,
  });
  assert.equal(await watchEnd(old), "cleanly");

  await openWatch(old, `${configMaps}?watch=true&resourceVersion=${kept.metadata.resourceVersion}`);
  assert.equal((await pageFetch(young, "POST", configMaps, configMap("later"))).status, 201);
  assert.deepEqual(await watched(old, 1), ["ADDED later"]);
  assert.equal(young.workers().length, 0, "the new page fell back to a private cluster");

  const assetsOf = (page) =>
    page.evaluate(() => performance.getEntriesByType("resource").flatMap(({ name }) => name.match(/assets\/.*/) ?? []));
  const ofNext = async (page) => [...new Set((await assetsOf(page)).map((name) => name.includes("-NEXT")))];
  assert.deepEqual([await ofNext(old), await ofNext(young)], [[false], [true]]);
  // The host has dropped the first release, whose page may yet want a script that it loads late.
  for (const name of await readdir(join(dist, "assets"))) {
    if (/^playground-.*\.js$/.test(name)) assert.equal((await pageFetch(old, "GET", `/assets/${name}`)).status, 200);
  }
});
