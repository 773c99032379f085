// What a browser is told if it is too old, or has no WebAssembly. Chromium plays both, with features taken away.

import assert from "node:assert/strict";
import { test } from "node:test";
import { sees } from "../playground/test/user.mjs";
import { openSite, serveFiles } from "./browser.mjs";

const pages = {
  "/docs.html": `<!doctype html><title>Docs</title><script src="/kubepen-example.js" data-shell></script>
    <main><pre>make</pre><pre><code class="language-sh">kubectl get pods</code></pre>
    <kubepen-example><pre>GET /version</pre></kubepen-example></main>`,
};
const site = await openSite(await serveFiles({ pages }));

const tooOld =
  "This browser is too old for Kubepen, which needs Safari or iOS 16.4, Chrome or Edge 111, Firefox 125, or a later one.";
const noWebAssembly = /needs WebAssembly, which is turned off in this browser.*Lockdown Mode/;

function likeSafari14() {
  for (const name of ["CompressionStream", "DecompressionStream", "BroadcastChannel", "structuredClone"]) {
    delete window[name];
  }
  for (const name of ["at", "findLast", "findLastIndex", "toSorted"]) delete Array.prototype[name];
  delete Object.hasOwn;
  window.CSSStyleSheet = undefined;
  window.RegExp = new Proxy(RegExp, {
    construct: (Class, [source, flags]) => new Class(/\(\?<[=!]/.test(source) ? "(" : source, flags),
  });
}

function likeLockdownMode() {
  for (const name of ["WebAssembly", "indexedDB", "caches", "FileReader"]) delete window[name];
  for (const name of ["serviceWorker", "locks"]) delete Navigator.prototype[name];
}

async function visit(t, path, change) {
  const page = await (await site.newProfile(t)).newPage();
  await page.addInitScript(change);
  await page.goto(site.url + path);
  return page;
}

async function refusals(page) {
  return page.evaluate(async () => {
    const { createCluster, intercept, UnsupportedBrowserError } = await import("/kubepen.js");
    const describe = (error) => [error instanceof UnsupportedBrowserError && error.name, error.message];
    return [await createCluster().catch(describe), await intercept().catch(describe)];
  });
}

const older = {
  Safari: likeSafari14,
  Chrome: () => delete String.prototype.isWellFormed,
  Firefox: () => delete Intl.Segmenter,
};
for (const [name, change] of Object.entries(older)) {
  test(`an old ${name} is told so by an example, by the library and by the playground`, async (t) => {
    const page = await visit(t, "docs.html", change);
    assert.deepEqual(await page.locator("main > *").allInnerTexts(), [
      "make",
      `The examples on this page cannot be run. ${tooOld}`,
      "kubectl get pods",
      "GET /version",
    ]);
    assert.equal(await page.getByRole("button").count(), 0);
    assert.deepEqual(await refusals(page), Array(2).fill(["UnsupportedBrowserError", tooOld]));

    await page.route("**/playground-main-*.js", (route) =>
      route.fulfill({ contentType: "text/javascript", body: "(" }),
    );
    await page.goto(site.url);
    assert.equal(await page.locator("body").innerText(), tooOld);
  });
}

test("without WebAssembly an example, the library and the playground say why nothing runs", async (t) => {
  const page = await visit(t, "docs.html", likeLockdownMode);
  await page.getByRole("button", { name: "Run" }).last().click();
  await sees(page, noWebAssembly);
  for (const [name, message] of await refusals(page)) {
    assert.equal(name, "UnsupportedBrowserError");
    assert.match(message, noWebAssembly);
  }
  await page.goto(`${site.url}#/kinds/apps/v1/Deployment`);
  await sees(page, /The cluster did not start. Kubepen needs WebAssembly/);
  await sees(page, /The reference did not load: Kubepen needs WebAssembly/);
  assert.equal(await page.getByText("can still be read").count(), 0);
  assert.equal(await page.getByText(tooOld).isVisible(), false);
});
