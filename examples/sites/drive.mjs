// Drives the site that each generator has built, as a reader does. `make test-sites` builds them and runs this.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { endingOf, press, runCommands, terminalOf, typeInTerminal, violationsIn } from "../../web/example/reader.mjs";
import { dist, kubepen, openSite, root, serveFiles, until } from "../../web/test/browser.mjs";

/** How each theme marks its parts. Hugo has no theme here, so it has no copy button, and it loads each page anew. */
const generators = {
  vitepress: { tab: "label", copy: "button.copy", dark: "button.VPSwitchAppearance" },
  docusaurus: { tab: "[role=tab]", copy: "button[title=Copy]", dark: "button[class*=toggleButton]" },
  starlight: { tab: "[role=tab]", copy: ".copy button", dark: "starlight-theme-select select" },
  mkdocs: { tab: "label", copy: "button[data-clipboard-target]", dark: "label[title=Dark]" },
  hugo: { tab: "summary" },
};

const chosen = Object.entries(generators).filter(([name]) => process.env.SITES?.includes(name) ?? true);
const builtSite = (name) => join(root, ".cache", "sites", name, "built");
const { newProfile } = await openSite();

async function serve(name) {
  const pages = {};
  const server = await serveFiles({ folders: { "/kubepen/": dist, "/": builtSite(name) }, pages });
  // Material changes a page in place only if the sitemap has its address, port and all.
  if (name === "mkdocs") {
    const sitemap = await readFile(join(builtSite(name), "sitemap.xml"), "utf8");
    pages["/sitemap.xml"] = sitemap.replaceAll("https://project.example/", server.url);
  }
  return server;
}

const isDark = (example) =>
  example.locator(".panel").evaluate((panel) => Number(/\d+/.exec(getComputedStyle(panel).backgroundColor)) < 128);

async function turnDark(page, control) {
  if (!control) return page.emulateMedia({ colorScheme: "dark" });
  const visible = page.locator(`${control}:visible`).first();
  if (control.endsWith("select")) return visible.selectOption("dark");
  // One switch goes from the system's scheme to light, and only then to dark.
  for (let presses = 0; presses < 2 && !(await isDark(page.locator("kubepen-example").first())); presses++) {
    await visible.click();
  }
}

for (const [name, { tab, copy, dark }] of chosen) {
  test(`${name}: a reader follows the tutorial`, async (t) => {
    const server = await serve(name);
    t.after(server.close);
    const profile = await newProfile(t, { permissions: ["clipboard-read", "clipboard-write"] });
    const page = await profile.newPage();
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.location().url.includes("favicon")) complaints.push(message.text());
    });
    await page.goto(server.url, { waitUntil: "networkidle" });
    const [file, apply, firstTab, secondTab, mirrored, check] = await page.locator("kubepen-example").all();
    assert.equal(await page.locator("kubepen-example").count(), 7);
    assert.deepEqual(
      server.requests.filter((request) => request.includes("/kubepen/")),
      ["GET /kubepen/kubepen-example.js"],
    );

    const code = page.locator("pre", { hasText: "kind: ConfigMap" });
    const colours = await code
      .locator("span")
      .evaluateAll((spans) => spans.map((span) => getComputedStyle(span).color));
    assert.ok(new Set(colours).size > 1, "the block keeps its highlighting");
    if (copy) {
      await code.hover();
      await page.locator(copy).first().click();
      await until("the block is copied", async () =>
        /text: hello\s*$/.test(await page.evaluate(() => navigator.clipboard.readText())),
      );
    }

    await press(file, "Edit");
    await file.getByRole("textbox").fill((await file.getByRole("textbox").inputValue()).replace("hello", "edited"));
    assert.equal(await secondTab.isVisible(), false);
    await page.locator(tab, { hasText: "jq" }).click();
    assert.equal((await runCommands(secondTab)).output, '{\n  "text": "edited"\n}\n');
    assert.equal(await firstTab.isVisible(), false);
    assert.equal((await endingOf(apply)).output, "configmap/greeting created\n");

    assert.equal((await runCommands(check, "Check")).status, "Not yet");
    assert.equal((await endingOf(mirrored)).output, "namespace/shop created\n");
    await press(check, "Terminal");
    // These themes take keys such as "s", "n" and "/" for their own shortcuts.
    await typeInTerminal(page, "kubectl label ns/shop team=blue", "namespace/shop labeled");
    assert.equal((await runCommands(check, "Check")).status, "Done");

    assert.equal(await isDark(check), false);
    await turnDark(page, dark);
    await until("the controls are dark", async () => (await isDark(check)) && isDark(page.locator("kubepen-dock")));
    assert.deepEqual(await violationsIn(page, page.locator(".panel:visible")), []);

    await page.evaluate(() => Object.assign(window, { isSameDocument: true }));
    await page.evaluate(() => scrollTo(0, document.documentElement.scrollHeight));
    await page.getByRole("link", { name: "a new cluster", exact: true }).click();
    await page.getByRole("heading", { name: "A new cluster" }).waitFor();
    await page.waitForLoadState("networkidle");
    assert.equal(await page.evaluate(() => "isSameDocument" in window), name !== "hugo");
    await terminalOf(page).waitFor({ state: "detached" });
    await until("the old shell has ended", () => !page.workers().some((worker) => worker.url().includes("terminal")));
    assert.equal((await runCommands(page.locator("kubepen-example"))).output, "configmap/kube-root-ca.crt\n");
    assert.deepEqual(complaints, []);
  });

  test(`${name}: kubepen check reads the built site as the browser does`, () => {
    const report = execFileSync(kubepen, ["check", "--root", builtSite(name), builtSite(name)], { encoding: "utf8" });
    assert.match(report, /^ok: 8 examples in 2 pages/m);
  });
}
