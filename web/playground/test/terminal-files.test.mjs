// The terminal's files: how they get in, how they are kept, and whom they are kept from.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdir, mkdtemp, readFile, rm, truncate, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { Typist } from "../../terminal/test/typist.mjs";
import { openSite, pageFetch, serveFiles, until } from "../../test/browser.mjs";
import { configMaps, desktop, sees, User } from "./user.mjs";

let offline = false;
const site = await openSite(await serveFiles({ handle: (request) => offline && request.destroy() }));
const user = await User.forFile(site);
const { page } = user;
const typist = new Typist(page);
const dock = page.getByRole("region", { name: "Terminal", exact: true });
const devTools = await page.context().newCDPSession(page);

const disk = await mkdtemp(join(tmpdir(), "kubepen-"));
after(() => rm(disk, { recursive: true }));
const manifest = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
for (const [path, content] of Object.entries({
  "shop/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
  "shop/templates/map.yaml": manifest("{{ .Release.Name }}-map"),
  "shop/.git/HEAD": "left out",
  "picked/a b/é.txt": "picked\n",
  "windows.yaml": Buffer.from(`\ufeff${manifest("windows").replaceAll("\n", "\r\n")}`, "utf16le"),
  large: "",
})) {
  await mkdir(dirname(join(disk, path)), { recursive: true });
  await writeFile(join(disk, path), content);
}
await truncate(join(disk, "large"), 65 << 20);

/** Drags from the disk, as the operating system does. */
async function drop(target, name) {
  const [x, y] = await user.centre(target);
  const data = { items: [], files: [join(disk, name)], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await devTools.send("Input.dispatchDragEvent", { type, x, y, data });
}

const storedPaths = (tab = page) =>
  tab.evaluate(async () => {
    const result = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const database = await result(indexedDB.open("kubepen-files:/"));
    return result(database.transaction("files").objectStore("files").getAllKeys()).finally(() => database.close());
  });
const isStored = (name) => until(`${name} is stored`, async () => (await storedPaths()).includes(`/home/user/${name}`));

const storeAs = (version, files) =>
  page.evaluate(
    async ([version, files]) => {
      const request = indexedDB.open("kubepen-files:/", version);
      request.onupgradeneeded = ({ oldVersion }) => {
        if (oldVersion) return;
        const store = request.result.createObjectStore("files", { keyPath: "path" });
        for (const { text, ...file } of files) store.put({ ...file, data: text && new TextEncoder().encode(text) });
      };
      await new Promise((resolve) => request.addEventListener("success", resolve));
      request.result.close();
    },
    [version, files],
  );

test("the files of version 1 open, and a chart that is dropped anywhere installs", async () => {
  await storeAs(1, JSON.parse(await readFile(new URL("testdata/files-v1.json", import.meta.url), "utf8")));
  await drop(page.getByRole("heading", { level: 1 }), "shop");
  await typist.sees(/Added 2 files: shop\//);
  assert.equal(await typist.run("tools/greet; cd empty; cd"), "hello from version 1");
  assert.match(await typist.run("helm install mine ./shop"), /STATUS: deployed/);
  assert.ok(await user.exists(`${configMaps}/mine-map`));
});

test("a file that is dropped on the terminal keeps its bytes and is not applied, and a folder can be picked", async () => {
  await typist.run("cd empty");
  await drop(typist.frame, "windows.yaml");
  await typist.sees(/Added 1 file: windows.yaml/);
  assert.equal(await typist.run("kubectl apply -f ~/empty/windows.yaml; cd"), "configmap/windows created");
  await dock.getByLabel("Add a folder").setInputFiles(join(disk, "picked"));
  await typist.sees(/Added 1 file: picked\//);
  assert.equal(await typist.run("cat picked/a*/*"), "picked");
  await dock.getByLabel("Add files").setInputFiles(join(disk, "large"));
  await typist.sees(/Not all of the files.*64 MiB/s);
});

test("after one use it works offline, with its files, its history and its height, also after a reset", async (t) => {
  await typist.run("rm -r picked; echo file >picked; mv shop moved; echo gone >/tmp/gone");
  await dock.getByRole("separator").press("ArrowUp");
  await user.reset();
  await isStored("moved/Chart.yaml");
  offline = true;
  t.after(() => {
    offline = false;
  });
  await devTools.send("Network.clearBrowserCache");
  await page.reload();
  await typist.clear();
  await typist.press("ArrowUp");
  await typist.sees(/^~ \$ rm -r picked/);
  assert.equal((await dock.boundingBox()).height, 310);
  assert.equal(await typist.run("echo * /tmp/gon*; cat picked"), "empty moved picked tools /tmp/gon*\nfile");
  assert.match(await typist.run("helm install again ./moved"), /STATUS: deployed/);
});

test("a share link runs nothing, and neither sees nor changes the visitor's files", async (t) => {
  const script = btoa("kubectl create configmap ran\n");
  const files = [".bashrc", ".profile", "script"].map((name) => ({ path: `/home/user/${name}`, data: script }));
  const snapshot = (await pageFetch(page, "GET", "/_kubepen/snapshot")).body;
  const link = gzipSync(JSON.stringify({ snapshot, page: "#/tours/kubectl", files })).toString("base64url");
  // Files are stored in order, a little after a command has written them.
  await typist.run("echo >~/last");
  await isStored("last");
  const before = await storedPaths();
  const other = await user.newTab(t, `${site.url}#share=1.${link}`);
  const visitor = new Typist(other.page);
  await visitor.sees(/Added 3 files/);
  assert.equal(await visitor.run("echo *; kubectl get cm -o name | grep -c -e ran -e tour"), "script\n0");
  await sees(other.main, "Run step 1");
  assert.deepEqual(await storedPaths(), before);
  assert.doesNotMatch(await page.evaluate(() => localStorage.getItem("kubepen-commands-v1")), /grep/);
});

test("two tabs share the files, and erasing them starts both terminals again", async (t) => {
  const other = await user.newTab(t, `${site.url}#/cluster`);
  const second = new Typist(other.page);
  const shows = (who, command, wanted) =>
    until(`${command} gives ${wanted}`, async () => (await who.run(command)) === wanted);
  await second.run("rm -r moved; mkdir moved; echo second >moved/note");
  await shows(typist, "cat moved/*", "second");
  await typist.run("echo first >moved/note; rm picked");
  await shows(second, "cat moved/* picked 2>/dev/null", "first");

  await typist.clear();
  await typist.enter("kubectl get configmaps -w");
  await typist.sees(/NAME/);
  await other.press("Erase terminal");
  await other.press("Erase", other.dialog);
  await sees(other.main, "The terminal is as new.");
  for (const who of [typist, second]) await who.sees(/^The real kubectl.*\n~ \$$/);
  await typist.input.press("ArrowUp");
  await typist.enter("echo *");
  await typist.sees(/\n~ \$ echo \*\n\*\n/);
});

test("a newer release's files are left as they are, and the terminal works without them", async () => {
  const before = await storedPaths();
  await storeAs(2, []);
  await sees(dock, "a newer release has stored its own");
  assert.equal(await typist.run("echo new >new; echo *"), "new");
  assert.deepEqual(await storedPaths(), before);
});

test("full storage is reported, and the files are stored once there is room", async (t) => {
  // Chromium remembers how much room there was, so the quota comes before the first write. With no service worker,
  // the copy of the page takes none of it.
  const page = await (await site.newProfile(t, { ...desktop, serviceWorkers: "block" })).newPage();
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Storage.overrideQuotaForOrigin", { origin: new URL(site.url).origin, quotaSize: 2 << 20 });
  await page.goto(site.url);
  await new User(page).press("Terminal");
  await page.getByLabel("Add files").setInputFiles({ name: "big", mimeType: "", buffer: randomBytes(3 << 20) });
  const warning = page.getByText("the browser's storage is full");
  await warning.waitFor();
  const typist = new Typist(page);
  assert.equal(await typist.run("wc -c <big | tee early"), `${3 << 20}`);
  await typist.run("rm big");
  await warning.waitFor({ state: "detached" });
  assert.ok((await storedPaths(page)).includes("/home/user/early"));
});
