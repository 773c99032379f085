// What including the script costs a site, and the places where it has to work.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { dist, openSite, root, serveFiles, until } from "../test/browser.mjs";
import { answerOf, exampleAt, press, run, runCommands, typeInTerminal } from "./reader.mjs";

const other = await serveFiles({ headers: { "access-control-allow-origin": "*" } });
after(other.close);

// The policies are taken from the guide, so that it cannot state one that does not work.
const guide = await readFile(join(root, "docs/authoring.md"), "utf8");
const [ownPolicy, otherPolicy] = [...guide.matchAll(/^Content-Security-Policy: (.*)$/gm)].map(([, policy]) =>
  policy.replaceAll("https://static.example", other.url.slice(0, -1)),
);

const page = (head) => `<!doctype html><title>Page</title>${head}
  <p>Text</p>
  <kubepen-example show="kind"><pre>GET /api/v1/namespaces/default</pre>
  <pre># Recorded answer v1: 200 OK\nkind: Namespace</pre></kubepen-example>`;
const script = '<script src="kubepen/kubepen-example.js"></script>';
const policies = { "/project/strict.html": ownPolicy, "/project/other.html": otherPolicy };
const [, terminalPolicy] = /also needs `(style-src [^`]*)`/.exec(
  await readFile(join(root, "docs/tutorials.md"), "utf8"),
);
policies["/project/commands.html"] = otherPolicy;
policies["/project/terminal.html"] = `${otherPolicy}; ${terminalPolicy}`;
const tutorial = `<!doctype html><title>Page</title><script src="${other.url}kubepen-example.js" data-shell></script>
  <pre><code class="language-sh">kubectl get namespace default -o name</code></pre>`;
let refuse = () => false;
let cut = () => false;
let engineGate;

const site = await openSite(
  await serveFiles({
    folders: { "/project/kubepen/": dist },
    pages: {
      "/project/plain.html": page(script),
      "/project/strict.html": page(script),
      "/project/other.html": page(`<script type="module" src="${other.url}kubepen-example.js"></script>`),
      "/project/commands.html": tutorial,
      "/project/terminal.html": tutorial,
      "/api/v1/namespaces/default": "the site's own page",
      "/own-worker.js": `oninstall = () => skipWaiting();
        onactivate = (event) => event.waitUntil(clients.claim());
        onfetch = (event) => event.respondWith(event.request.url.endsWith("/mine") ? new Response("mine") : fetch(event.request));`,
    },
    async handle(request, response) {
      if (policies[request.url]) response.setHeader("content-security-policy", policies[request.url]);
      if (cut(request.url)) return response.destroy();
      if (refuse(request.url)) return response.writeHead(503).end();
      if (!isEngine(request.url) || !engineGate) return false;
      const engine = await readFile(join(dist, request.url.replace("/project/kubepen/", "")));
      response.write(engine.subarray(0, engine.length / 2));
      await engineGate;
      return response.end(engine.subarray(engine.length / 2));
    },
  }),
);

function isEngine(path) {
  return path.includes(".wasm");
}

async function assertRuns(page) {
  const example = exampleAt(page, 0);
  await run(example);
  const { source, documents, note } = await answerOf(example);
  assert.deepEqual([source, documents], ["Live answer", [{ kind: "Namespace" }]], note);
}

async function visitUnderPolicy(t, path) {
  const page = await (await site.newProfile(t)).newPage();
  const complaints = [];
  page.on("console", (message) => {
    // The browser asks for an icon by itself, and the policy allows no image.
    if (/^(?!.*favicon).*Content.Security.Policy/i.test(message.text())) complaints.push(message.text());
  });
  const response = await page.goto(site.url + path);
  assert.match(response.headers()["content-security-policy"], /default-src 'none'/);
  return { page, complaints };
}

test("the script is at most 12 kB gzipped", async () => {
  const size = gzipSync(await readFile(join(dist, "kubepen-example.js"))).length;
  assert.ok(size <= 12_000, `it is ${size} bytes`);
});

test("with no script, the page reads and says that its answer is recorded", async (t) => {
  const page = await site.visit(t, "project/plain.html", { javaScriptEnabled: false });
  assert.match(await page.innerText("body"), /GET \/api\/v1\/namespaces\/default\s+# Recorded answer v1: 200 OK/);
});

test("under the stated policy, the engine comes on intent, with progress, and once for two pages", async (t) => {
  site.requests.length = 0;
  const { page, complaints } = await visitUnderPolicy(t, "project/strict.html");
  const example = exampleAt(page, 0);
  await example.getByText("Recorded answer", { exact: true }).hover();
  await press(example, "Reset");
  await page.waitForLoadState("networkidle");
  assert.deepEqual(
    site.requests.filter((request) => request.includes("/kubepen/")),
    ["GET /project/kubepen/kubepen-example.js"],
  );

  let open;
  engineGate = new Promise((resolve) => {
    open = resolve;
  });
  await example.getByRole("button", { name: "Run" }).hover();
  const progress = example.getByRole("progressbar");
  await until("half of the engine shows", async () => (await progress.evaluate((bar) => bar.position)) > 0.3);
  open();
  await assertRuns(page);
  assert.equal(await progress.isVisible(), false);
  assert.equal(await example.locator(".panel").evaluate((panel) => getComputedStyle(panel).borderTopWidth), "1px");

  // Storing the engine goes on behind the first answer.
  const engine = site.requests.find(isEngine).replace("GET ", "");
  await until("the engine is stored", () => page.evaluate(async (path) => !!(await caches.match(path)), engine));
  await page.goto(`${site.url}project/plain.html`);
  await assertRuns(page);
  assert.equal(site.requests.filter(isEngine).length, 1);
  assert.deepEqual(complaints, []);
});

test("Reset cancels a run while the engine loads, and Run works at once", async (t) => {
  const page = await site.visit(t, "project/plain.html");
  const example = exampleAt(page, 0);
  let open;
  engineGate = new Promise((resolve) => {
    open = resolve;
  });
  await press(example, "Run");
  await example.getByRole("progressbar").waitFor();
  await press(example, "Reset");
  assert.equal(await example.locator(".run[aria-disabled]").count(), 0);
  assert.equal((await answerOf(example)).note, "");

  // Another example's answer shows that the engine has come, and that the cancelled run has had its chance.
  await page.evaluate(() =>
    document.body.insertAdjacentHTML("beforeend", "<kubepen-example><pre>GET /api</pre></kubepen-example>"),
  );
  open();
  await run(exampleAt(page, 1));
  const { source, note } = await answerOf(example);
  assert.deepEqual([source, note], ["Recorded answer", ""]);
  await assertRuns(page);
});

test("a download that is cut off gets a plain message", async (t) => {
  t.after(() => {
    cut = () => false;
  });
  const example = exampleAt(await site.visit(t, "project/plain.html"), 0);
  for (cut of [(path) => path.includes("-live.js"), (path) => path.includes("worker"), isEngine]) {
    await run(example);
    const { note } = await answerOf(example);
    assert.match(note, /^The cluster did not start\. .* could not .*[Cc]heck the connection/);
    assert.doesNotMatch(note, /Failed to fetch|TypeError|network error|undefined/);
  }
});

test("it runs from another origin, as a module, under the stated policy", async (t) => {
  const { page, complaints } = await visitUnderPolicy(t, "project/other.html");
  await assertRuns(page);
  assert.deepEqual(complaints, []);
});

test("commands and the terminal run from another origin, under the stated policies", async (t) => {
  const { page, complaints } = await visitUnderPolicy(t, "project/commands.html");
  const { output, note } = await runCommands(exampleAt(page, 0));
  assert.equal(output, "namespace/default\n", note);
  await page.goto(`${site.url}project/terminal.html`);
  await press(exampleAt(page, 0), "Terminal");
  await typeInTerminal(page, "echo $((6 * 7))", "42");
  assert.deepEqual(complaints, []);
});

test("it recovers from failed downloads, beside a site's own service worker and /api/ pages", async (t) => {
  const page = await site.visit(t, "project/plain.html");
  await page.evaluate(() => navigator.serviceWorker.register("/own-worker.js"));
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  const example = exampleAt(page, 0);
  for (refuse of [(path) => path.includes("-live.js"), isEngine]) {
    await run(example);
    const { source, note } = await answerOf(example);
    assert.equal(source, "Recorded answer");
    assert.match(note, /^The cluster did not start/);
  }
  refuse = () => false;
  await assertRuns(page);

  const seen = await page.evaluate(async () => [
    await (await fetch("/api/v1/namespaces/default")).text(),
    await (await fetch("/mine")).text(),
    (await navigator.serviceWorker.getRegistrations()).length,
  ]);
  assert.deepEqual(seen, ["the site's own page", "mine", 1]);
});
