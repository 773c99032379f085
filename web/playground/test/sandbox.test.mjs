// The sandbox of a reader's controller, in Chromium and in Firefox.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { dist, openSite, patience, serveFiles, until } from "../../test/browser.mjs";
import { inFirefox, startFirefox } from "../../test/firefox.mjs";
import { runUndriven } from "../../test/undriven.mjs";
import { check, pages, script } from "./sandbox.mjs";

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
