// Files are taken wherever they are given, and what a page says of the cluster stays true.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pageFetch, until } from "../../test/browser.mjs";
import { configMap, configMaps, counts, definition, sees } from "./user.mjs";

const file = (name, text, encoding) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text, encoding) });

export function testKeeping(user, url) {
  const { page, main, dialog } = user;

  test("an export and a snapshot are each taken in the other's place", async () => {
    await user.reset();
    const data = { text: "a\u0085b" };
    await user.apply(configMap("kept", data));
    const kept = async () => (await pageFetch(page, "GET", `${configMaps}/kept`)).body.data;
    const exported = await user.download("Export manifests");
    const snapshot = await user.download("Download snapshot");
    await user.reset();
    await main.getByLabel("Load snapshot").setInputFiles(file("export.yaml", exported));
    await sees(main, "Applied 1 object.");
    assert.deepEqual(await kept(), data);

    await user.reset();
    await user.go("#/import");
    await main.getByLabel("Choose files").waitFor();
    assert.equal(await main.getByText(/^Applied/).count(), 0);
    await main.getByLabel("Choose files").setInputFiles([file("a.yaml", exported), file("saved.json", snapshot)]);
    await sees(main, "saved.json is a snapshot, which replaces every object.");
    await main.getByLabel("Choose files").setInputFiles(file("saved.json", `\ufeff${snapshot}`, "utf16le"));
    await user.press("Replace objects", dialog);
    await sees(main, "Loaded saved.json.");
    assert.deepEqual(await kept(), data);
  });

  test("an export says what it cannot bring back, and offers the snapshot", async () => {
    const sized = (maximum) =>
      definition("Crate", { type: "object", properties: { size: { type: "integer", maximum } } });
    await user.apply(sized(9), {
      apiVersion: "example.com/v1",
      kind: "Crate",
      metadata: { name: "big" },
      spec: { size: 9 },
    });
    await user.apply(sized(3));
    await user.go("#/cluster");
    await user.download("Export manifests");
    await sees(main, /Crate "big".* cannot be created again/);
    assert.match(await user.download("Download a snapshot instead"), /"big"/);
  });

  test("a second tab follows a change of mode, and a reset", async (t) => {
    const other = await user.newTab(t, `${url}#/cluster`);
    const mode = other.main.getByLabel("Controllers");
    await until("the mode is shown", async () => (await mode.inputValue()) === "lifecycle");
    await user.go("#/cluster");
    await main.getByLabel("Controllers").selectOption("none");
    await until("the other tab follows", async () => (await mode.inputValue()) === "none");
    assert.equal(new URL(page.url()).search, "");

    await other.go("#/import");
    await other.main.getByLabel("Choose files").setInputFiles(file("a.json", JSON.stringify(configMap("brief"))));
    await sees(other.main, "Applied 1 object.");
    await user.reset();
    await counts(other.main.getByText(/^Applied/), 0);
  });
}
