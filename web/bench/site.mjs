// What the benchmarks share: the site with its peers, and visits to it.

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { dist, launchOptions, patience, root, serveFiles, stopWorkers, until } from "../test/browser.mjs";
import { pages } from "./pages.mjs";

export const pods = "/api/v1/namespaces/default/pods";
export const pod = (metadata) => ({ metadata, spec: { containers: [{ name: "web", image: "nginx:1.27" }] } });

export const folders = { "/pglite/": join(root, "node_modules/@electric-sql/pglite/dist"), "/": dist };
export const server = await serveFiles({ folders, pages });

/** Runs `use` in a new profile on disk, since one in memory would spare Kubepen's storage its cost. */
export async function inNewProfile(use) {
  const folder = await mkdtemp(join(tmpdir(), "kubepen-bench-"));
  const profile = await chromium.launchPersistentContext(folder, launchOptions());
  profile.setDefaultTimeout(patience);
  try {
    return await use(await profile.newPage());
  } finally {
    await profile.close();
    await rm(folder, { recursive: true, force: true });
  }
}

/** Opens one of `pages`, and gives the milliseconds to its first answer. */
export async function visit(page, path) {
  page.once("pageerror", (error) => {
    throw error;
  });
  await page.goto(new URL(path, server.url).href, { waitUntil: "commit" });
  return (await page.waitForFunction(() => window.ready, null, { polling: 200 })).jsonValue();
}

/** Leaves as a reader does who comes back later, to find the engine's copy stored and the worker stopped. */
export async function leave(page) {
  const locks = () => page.evaluate(() => navigator.locks.query());
  await until("the engine is stored", async () => !(await locks()).held.some(({ name }) => name.includes(".wasm")));
  await page.goto("about:blank");
  await stopWorkers(page);
}
