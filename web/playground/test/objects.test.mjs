// The live views of objects, and bringing, keeping and sharing them.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { becomes, openSite, pageFetch, stopWorkers } from "../../test/browser.mjs";
import { testKeeping } from "./keeping.mjs";
import { configMap, configMaps, counts, definition, sees, User } from "./user.mjs";

const site = await openSite();
const user = await User.forFile(site, "?controllers=lifecycle");
const { page, main, dialog } = user;
const manifests = page.locator('.cm-content[aria-label="Manifests"]');

const elsewhere = [];
page
  .context()
  .on(
    "request",
    (request) => new URL(request.url()).origin === new URL(site.url).origin || elsewhere.push(request.url()),
  );

test("a change in one tab shows in another's table and timeline, also after the worker was stopped", async (t) => {
  await user.go("#/kinds/core/v1/ConfigMap/objects");
  await main.locator(".empty, table").waitFor();
  const other = await user.newTab(t, site.url);
  await other.write("POST", configMaps, JSON.stringify(configMap("live", { a: "one" })));
  assert.equal(await other.send(), 201);
  await main.getByRole("row", { name: "live default 1" }).waitFor();
  assert.deepEqual(await main.getByRole("columnheader").allInnerTexts(), ["Name", "Namespace", "Data", "Age"]);

  await stopWorkers(page);
  await other.write("PATCH", `${configMaps}/live`, "data: {a: two, b: new}");
  assert.equal(await other.send(), 200);
  await main.getByRole("row", { name: "live default 2" }).waitFor();
  await main.getByRole("link", { name: "Timeline" }).click();
  await user.seesChanges(main, ["- a: one", "+ a: two", "+ b: new"]);
});

test("the picture shows owners and dependents as they come and go, and survives a cycle", async () => {
  const ownedBy = ({ kind, apiVersion, metadata: { name, uid } }) => ({
    ownerReferences: [{ apiVersion, kind, name, uid }],
  });
  const [top] = await user.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "top" } });
  const [middle] = await user.apply(configMap("middle", {}, ownedBy(top)));
  await user.go("#/kinds/core/v1/ConfigMap/objects/default/middle");
  const members = main.getByRole("group", { name: "Owners and dependents" }).locator("strong");
  await counts(members, 2);
  const [bottom] = await user.apply(configMap("bottom", {}, ownedBy(middle)));
  await becomes(() => members.allInnerTexts(), ["top", "middle", "bottom"]);

  await user.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "top", ...ownedBy(bottom) } });
  // The owners and the dependents are followed apart, so the picture takes more than one step to get here.
  await becomes(() => members.allInnerTexts(), ["middle", "bottom", "top", "middle"]);
  await pageFetch(page, "DELETE", "/api/v1/namespaces/default/secrets/top");
  await sees(main, "There is no ConfigMap “middle”");
});

const markup = `<img src="http://127.0.0.1:9/x" onerror="window.ran = true"><script>window.ran = true</script>`;

test("pasted manifests apply in any order, and a definition gets all that a built-in kind has", async () => {
  const spec = {
    type: "object",
    description: `${markup} [link](javascript:alert(1))`,
    required: ["size"],
    properties: { size: { type: "string", enum: ["small", markup] } },
  };
  const columns = { additionalPrinterColumns: [{ name: "<b>Size</b>", type: "string", jsonPath: ".spec.size" }] };
  const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "first" }, spec: { size: markup } };
  await user.go("#/import");
  await user.type(
    manifests,
    [widget, definition("Widget", spec, columns)].map((each) => JSON.stringify(each)).join("\n---\n"),
  );
  await user.press("Apply");
  await sees(main, "Applied 2 objects.");
  await main.getByRole("link", { name: "Reference of Widget" }).click();
  await sees(main, `${markup} [link](javascript:alert(1))`);
  await user.press("Try: Create");
  assert.equal(await user.send(), 201);
  await main.getByRole("link", { name: "Objects" }).click();
  await main.getByRole("columnheader", { name: "<b>Size</b>" }).waitFor();
  await main.getByRole("cell", { name: markup }).waitFor();
  await main.getByRole("link", { name: "first" }).click();
  await sees(main.getByRole("group", { name: "Stored object" }), "<script>");
});

test("markup in names, labels and links stays text", async () => {
  const name = `<img src=x onerror="window.ran = true">#?`;
  await user.apply({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: { name } });
  await user.go("#/kinds/rbac.authorization.k8s.io/v1/Role/objects");
  await main.getByRole("link", { name }).click();
  await main.locator(".member", { hasText: name }).waitFor();
  await user.write("POST", configMaps, JSON.stringify(configMap("labelled", {}, { labels: { a: markup } })));
  assert.equal(await user.send(), 422);
  await sees(user.body.locator(".remark"), "<script>");
  await user.go(`#/kinds/core/v1/${encodeURIComponent(markup)}`);
  await sees(main, `This cluster has no ${markup}`);
  assert.equal(await page.locator("img, body script, a[href^=javascript]").count(), 0);
  assert.equal(await page.evaluate(() => window.ran), undefined);
});

test("an error names its document and line, and nothing is applied", async () => {
  await user.go("#/import");
  await user.type(
    manifests,
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: good}\n---\napiVersion: v1\nkind: Nonsense\nmetadata: {name: bad}\n",
  );
  await user.press("Apply");
  await sees(main.getByRole("alert"), /Nothing was applied\. document 2 \(line [56]\)/);
  await sees(manifests.locator(".remark"), "Nonsense");
  assert.equal(await user.exists(`${configMaps}/good`), false);
});

test("files are dropped anywhere or picked, in the encoding that they have", async () => {
  const list = JSON.stringify(
    { apiVersion: "v1", kind: "List", items: [configMap("dropped", { word: "café" })] },
    null,
    2,
  );
  const bytes = [...Buffer.from(`\ufeff${list.replaceAll("\n", "\r\n")}`, "utf16le")];
  await user.go("#/");
  const dataTransfer = await page.evaluateHandle((bytes) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(bytes)], "list.json"));
    return transfer;
  }, bytes);
  await main.dispatchEvent("drop", { dataTransfer });
  await main.getByRole("link", { name: "dropped" }).waitFor();
  assert.equal((await pageFetch(page, "GET", `${configMaps}/dropped`)).body.data.word, "café");

  const file = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  await main
    .getByLabel("Choose files")
    .setInputFiles([file("a.yaml", JSON.stringify(configMap("picked"))), file("b.yaml", "a:\n\tb: c")]);
  await sees(main.getByRole("alert"), "b.yaml: document 1");
  assert.equal(await user.exists(`${configMaps}/picked`), false);
});

test("manifests are exported clean, and a snapshot brings the objects back after a reset", async () => {
  await user.go("#/cluster");
  const exported = await user.download("Export manifests");
  assert.match(exported, /name: dropped/);
  assert.doesNotMatch(exported, /resourceVersion|managedFields|uid:/);
  const snapshot = await user.download("Download snapshot");

  await user.press("Reset cluster");
  await user.press("Cancel", dialog);
  assert.ok(await user.exists(`${configMaps}/dropped`));
  await user.reset();
  assert.equal(await user.exists(`${configMaps}/dropped`), false);
  await counts(page.getByRole("link", { name: "Widget" }), 0);

  const load = async (text) => {
    await main
      .getByLabel("Load snapshot")
      .setInputFiles({ name: "saved.json", mimeType: "application/json", buffer: Buffer.from(text) });
    await user.press("Replace objects", dialog);
  };
  await load("not a snapshot");
  await sees(main, "Nothing was changed.");
  await load(snapshot);
  await page.getByRole("link", { name: "Widget" }).click();
  await sees(main, markup);
  assert.ok(await user.exists(`${configMaps}/dropped`));
  assert.deepEqual([await page.evaluate(() => window.ran), elsewhere], [undefined, []]);
});

test("a share link opens a private copy with the open request, and leaves the visitor's cluster alone", async (t) => {
  await user.go("#/kinds/example.com/v1/Widget/objects");
  await user.write("DELETE", `${configMaps}/dropped`);
  await user.press("Share");
  const link = await dialog.getByLabel("Share link").inputValue();
  await user.press("Done");
  await user.apply(configMap("only-mine"));

  const guest = await user.newTab(t, link);
  await guest.main.getByRole("cell", { name: markup }).waitFor();
  await sees(guest.main, "This is a copy from a share link.");
  assert.equal(await guest.path.inputValue(), `${configMaps}/dropped`);
  assert.equal(await guest.send(), 200);
  await guest.write("GET", `${configMaps}/only-mine`);
  assert.equal(await guest.send(), 404);
  assert.ok((await user.exists(`${configMaps}/dropped`)) && (await user.exists(`${configMaps}/only-mine`)));
  assert.deepEqual([await guest.page.evaluate(() => window.ran), elsewhere], [undefined, []]);

  await guest.go("#/cluster");
  await guest.press("Reset cluster");
  await sees(guest.dialog, "is deleted, in this tab's private cluster.");
  await guest.page.reload();
  await guest.press("Open my own cluster");
  await guest.ready();
});

test("the sample link of version 1 opens", async (t) => {
  const fragment = readFileSync(new URL("testdata/share-v1.txt", import.meta.url), "utf8").trim();
  const guest = await user.newTab(t, site.url + fragment);
  await guest.main.getByRole("link", { name: "greeting" }).waitFor();
  assert.equal(await guest.send(), 200);
  await sees(guest.answer, "message: hello");

  for (const path of ["//127.0.0.1:9/api", "http://127.0.0.1:9/api", "/\\127.0.0.1:9/api", "/.//127.0.0.1:9/api"]) {
    await guest.write("GET", path);
    await guest.press("Send");
    await sees(guest.answer, "Nothing is sent to another host.");
  }
  assert.deepEqual(elsewhere, []);
});

test("a link that is damaged, newer or too large is refused with the reason", async (t) => {
  const pack = (text) => `#share=1.${gzipSync(text).toString("base64url")}`;
  const request = { method: "GET", path: "/api", headers: {}, body: "" };
  const links = [
    [pack(JSON.stringify({ snapshot: {}, request })).slice(0, -12), "damaged or was cut short"],
    [pack(JSON.stringify({ snapshot: {}, request: { ...request, method: "GET; id" } })), "damaged or was cut short"],
    ["#share=3.AAAA", "format version 3"],
    [pack(JSON.stringify({ snapshot: {}, code: 7 })).replace("=1.", "=2."), "damaged or was cut short"],
    [pack(" ".repeat(40 << 20)), "more than the limit of 8 MiB"],
    [`#share=1.${"A".repeat(70_000)}`, "longer than the limit of 65,536 characters"],
  ];
  for (const [fragment, reason] of links) {
    await t.test(reason, async (t) => sees((await user.newTab(t, site.url + fragment)).main, reason));
  }
});

test("a cluster too large for a link says so, and offers the file", async () => {
  await user.apply(configMap("large", { noise: randomBytes(80_000).toString("base64") }));
  await user.press("Share");
  await sees(dialog, "too large for a link");
  assert.equal(JSON.parse(await user.download("Download snapshot", dialog)).format, "kubepen-snapshot");
  await user.press("Done");
});

testKeeping(user, site.url);
