// The packed tarball in JavaScript projects as people set them up: under their test runners, and through their
// bundlers. `make test-projects` runs it.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { on, once } from "node:events";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test, { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { configMap, configMaps, start } from "../../hosts/test/pages.mjs";
import { openSite, patience, root, serveFiles } from "../browser.mjs";

const project = await mkdtemp(join(tmpdir(), "kubepen-project-"));
after(() => rm(project, { recursive: true, force: true }));
const require = createRequire(join(project, "package.json"));
// The app is a package of a workspace, whose dependencies lie above it.
const app = join(project, "packages", "app");

// A child must not take itself for a part of this test run.
const { NODE_TEST_CONTEXT, ...env } = process.env;
async function run(program, ...args) {
  const options = { cwd: project, env, timeout: 5 * patience };
  const { stdout, stderr } = await promisify(execFile)(program, args, options).catch((error) =>
    assert.fail(`${error.message}\n${error.stdout}`),
  );
  return stdout + stderr;
}
const bin = (name) => join(project, "node_modules", ".bin", name);

const { version } = JSON.parse(await readFile(join(root, "package.json"), "utf8"));
await cp(fileURLToPath(new URL(".", import.meta.url)), project, { recursive: true });
await cp(join(project, "app"), app, { recursive: true });
await writeFile(join(app, "package.json"), '{"type": "module"}');
const quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"];
await run("npm", "install", ...quietly, join(root, "bin", `kubepen-${version}.tgz`));
await run(bin("kubepen-sw"), join(app, "public"));
const vite = await import(pathToFileURL(require.resolve("vite")));
const site = await openSite();

for (const environment of ["node", "jsdom"]) {
  test(`Vitest 3 with ${environment}`, async () => {
    const flags = [`--environment=${environment}`, `--testTimeout=${patience}`, "--reporter=tap-flat"];
    assert.match(await run(bin("vitest"), "run", "vitest.spec", ...flags), /^ok 5 /m);
  });

  test(`Jest 29 with ${environment}`, async () => {
    const flags = [`--env=${environment}`, `--testTimeout=${patience}`, "--no-cache", "--no-watchman", "--no-color"];
    const output = await run(bin("jest"), "jest.spec", ...flags);
    assert.match(output, /Tests: +5 passed/);
    assert.doesNotMatch(output, /did not exit/);
  });
}

test("TypeScript finds the types from a CommonJS file", async () => {
  const source = `import { createCluster } from "kubepen";
    // @ts-expect-error: an untyped package would accept this.
    createCluster({ controllers: "some" });`;
  await writeFile(join(project, "typed.cts"), source);
  const flags = ["--noEmit", "--strict", "--module", "node16", "--target", "es2022"];
  await run(join(root, "node_modules", ".bin", "tsc"), ...flags, "typed.cts");
});

test("a port serves a watch over a WebSocket, to the holder of its token", async (t) => {
  const { createCluster } = require("kubepen");
  const { WebSocket } = require("ws");
  const cluster = await createCluster({ controllers: "none", manifests: configMap("given") });
  t.after(cluster.close);
  const { url, token, certificate } = await cluster.listen();
  const open = (protocols, headers) =>
    new WebSocket(`${url + configMaps}?watch=true`, protocols, { ca: certificate, origin: url, headers });
  const bearer = (token) => `base64url.bearer.authorization.k8s.io.${Buffer.from(token).toString("base64url")}`;
  for (const protocols of [[], [bearer("admin"), "v1"]]) await assert.rejects(once(open(protocols), "open"), /401/);

  async function watching(socket) {
    const messages = on(socket, "message");
    const next = async () => JSON.parse((await messages.next()).value[0]).object.metadata.name;
    assert.equal(await next(), "given");
    return { socket, next };
  }
  const leaving = await watching(open([], { authorization: `Bearer ${token}` }));
  const staying = await watching(open([bearer(token), "v1"]));
  assert.equal(staying.socket.protocol, "v1");
  leaving.socket.ping();
  await once(leaving.socket, "pong");
  leaving.socket.close();
  assert.equal((await once(leaving.socket, "close"))[0], 1000);

  await cluster.apply(configMap("large", { text: "x".repeat(200_000) }));
  assert.equal(await staying.next(), "large");
  await Promise.all([once(staying.socket, "close"), cluster.close()]);
});

async function checkApp(t, url) {
  const page = await site.visit(t, url);
  assert.deepEqual(await page.evaluate(() => window.outcome), { shared: true, statuses: [200, 200] });
}

async function checkBuilt(t, folder) {
  const server = await serveFiles({ folders: { "/": folder } });
  t.after(server.close);
  await checkApp(t, server.url);
}

test("Vite's dev server, in a workspace and with a cacheDir of its own", async (t) => {
  const listening = { host: "127.0.0.1", port: 0 };
  const server = await vite.createServer({ root: app, cacheDir: "cache", logLevel: "warn", server: listening });
  t.after(() => server.close());
  await server.listen();
  await checkApp(t, server.resolvedUrls.local[0]);
});

test("Vite's build", async (t) => {
  await vite.build({ root: app, logLevel: "warn" });
  await checkBuilt(t, join(app, "dist"));
});

test("intercept with a prefix, on a site whose own worker is /sw.js", async (t) => {
  const folders = { "/kubepen/": join(project, "node_modules", "kubepen", "dist") };
  const server = await serveFiles({ folders, pages: { "/": "<title>Own</title>", "/sw.js": "onfetch = () => {};" } });
  t.after(server.close);
  const page = await site.visit(t, server.url);
  await page.evaluate(() => navigator.serviceWorker.register("/sw.js").then(() => navigator.serviceWorker.ready));
  const { shared, fallback } = await start(page, "intercept", { prefix: "/k8s" }, "/kubepen/kubepen.js");
  assert.equal(shared, false);
  assert.match(fallback.message, /sw\.js cannot be used: that file is the site's own/);
});

for (const mode of ["development", "production"]) {
  test(`webpack in ${mode}`, async (t) => {
    const path = join(app, mode);
    const config = { mode, context: app, entry: "./main.js", output: { path, publicPath: "/" }, performance: false };
    const stats = await promisify(require("webpack"))(config);
    assert.equal(stats.hasErrors() || stats.hasWarnings(), false, stats.toString());
    await cp(join(app, "public"), path, { recursive: true });
    await cp(join(app, "index.html"), join(path, "index.html"));
    await checkBuilt(t, path);
  });
}
