// What every browser test starts from: Chromium, and a server for the built site.
//
//   const site = await openSite();                     // once for a file; it closes itself after the file's tests
//   test("…", async (t) => {
//     const page = await site.visit(t, "?controllers=none");   // a first visit, in a profile of its own
//   });

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const dist = join(root, "dist");
export const kubepen = join(root, "bin", "kubepen");

/** How long a test waits for anything, in milliseconds. A busy machine takes long to start the engine. */
export const patience = 120_000;

/** $CHROME, or a Chromium on the path, or else Playwright's own, which is installed if need be. */
function chromiumPath() {
  if (process.env.CHROME) return process.env.CHROME;
  const find = "command -v chromium || command -v chromium-browser || command -v google-chrome || true";
  const found = execFileSync("sh", ["-c", find], { encoding: "utf8" }).trim();
  if (found) return found;
  if (!existsSync(chromium.executablePath())) {
    const installer = join(root, "node_modules", ".bin", "playwright-core");
    execFileSync(installer, ["install", "--no-shell", "chromium"], { stdio: ["ignore", 2, 2] });
  }
  return chromium.executablePath();
}

export const launchOptions = () => ({
  executablePath: chromiumPath(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
  timeout: patience,
});

export function launch() {
  return chromium.launch(launchOptions());
}

export const mediaTypes = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".css": "text/css",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

/**
 * A plain file server on a free port, with no caching or compression headers. `folders` maps each URL prefix to a
 * folder, and `pages` maps a path to its text. `handle(request, response)` may answer first, by returning true.
 * `requests` collects "METHOD /path" for all that arrives.
 */
export async function serveFiles({ folders = { "/": dist }, pages = {}, headers = {}, handle } = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://localhost");
    requests.push(`${request.method} ${pathname}`);
    if (await handle?.(request, response)) return;
    const name = pathname.endsWith("/") ? `${pathname}index.html` : pathname;
    let content = pages[pathname];
    for (const [prefix, folder] of Object.entries(folders)) {
      if (name.startsWith(prefix)) content ??= await readFile(join(folder, name.slice(prefix.length))).catch(() => {});
    }
    if (content === undefined) return response.writeHead(404).end("not found");
    const type = mediaTypes[extname(name)] ?? "application/octet-stream";
    response.writeHead(200, { "content-type": type, ...headers }).end(content);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/`, requests, close };
}

/** Runs `kubepen serve` on a free port, with these further arguments. */
export async function serveWithCommand(...args) {
  const child = spawn(kubepen, ["serve", "--listen", "127.0.0.1:0", ...args], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  const url = /http:\S+/.exec(line)?.[0];
  if (!url) throw new Error(`kubepen serve gave no address: ${line}`);
  return { url, close: () => child.kill() && exited };
}

/** Starts Chromium and a server, which is `serveFiles()` of dist/ unless one is given. Call it at a file's top level. */
export async function openSite(server) {
  server ??= await serveFiles();
  const browser = await launch();
  after(async () => {
    await browser.close();
    await server.close();
  });

  /** A profile with empty storage, which is closed after the test. The options are those of Playwright's newContext. */
  async function newProfile(t, options) {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(patience);
    t.after(() => context.close());
    return context;
  }

  /** Opens a path or URL in a new profile. For a second tab, use `page.context().newPage()`. */
  async function visit(t, path = "", options = {}) {
    const page = await (await newProfile(t, options)).newPage();
    await page.goto(new URL(path, server.url).href);
    return page;
  }

  /** As `visit`, in a browser of its own whose storage is on disk. The other profiles are private windows. */
  async function visitOnDisk(t, path) {
    const context = await chromium.launchPersistentContext("", launchOptions());
    context.setDefaultTimeout(patience);
    t.after(() => context.close());
    const [page] = context.pages();
    await page.goto(new URL(path, server.url).href);
    return page;
  }
  return { ...server, browser, newProfile, visit, visitOnDisk };
}

/** Asks until the answer is truthy, and gives it. */
export async function until(what, ask) {
  const deadline = Date.now() + patience;
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
    await sleep(50);
  }
}

/** Waits until `read()` gives `wanted`, for what a page comes to show in several steps. A failure shows the difference. */
export async function becomes(read, wanted) {
  const deadline = Date.now() + patience;
  let found = await read();
  while (!isDeepStrictEqual(found, wanted) && Date.now() < deadline) found = await sleep(50).then(read);
  assert.deepEqual(found, wanted);
}

/** Sends a request with the page's own plain fetch. An object is sent as JSON, and a JSON answer is parsed. */
export function pageFetch(page, method, path, body, headers = {}) {
  const init = {
    method,
    headers: body === undefined ? headers : { "content-type": "application/json", ...headers },
    body: typeof body === "object" ? JSON.stringify(body) : body,
  };
  return page.evaluate(
    async ([path, init]) => {
      const response = await fetch(path, init);
      const isJSON = response.headers.get("content-type")?.includes("json");
      const body = await (isJSON ? response.json() : response.text());
      return { status: response.status, headers: Object.fromEntries(response.headers), body };
    },
    [path, init],
  );
}

/** Waits until the service worker controls the page and its cluster answers. */
export async function untilIntercepted(page) {
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await until("the cluster answers", async () => (await pageFetch(page, "GET", "/version")).status === 200);
}

/** Stops the profile's service workers at once, as a browser may at any time. */
export async function stopWorkers(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("ServiceWorker.enable");
  await session.send("ServiceWorker.stopAllWorkers");
  await session.detach();
}
