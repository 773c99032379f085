// The console sends what it shows, once, and a watch misses nothing.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pageFetch, stopWorkers } from "../../test/browser.mjs";
import { configMap, configMaps, counts, sees } from "./user.mjs";

export function testSending(user) {
  const { page, answer } = user;
  const watch = page.getByRole("region", { name: "Watch" });
  const events = watch.locator(".timeline .method");
  const button = (name, within) => within.getByRole("button", { name, exact: true }).first();
  const refusal = async (text) => {
    await user.press("Send");
    await sees(answer.getByRole("alert"), text);
  };

  test("a name arrives as it is, or is refused", async () => {
    await user.write("GET", configMaps);
    await user.control("Send as").selectOption({ label: "A user" });
    for (const name of ["maria", "josé", "李明"]) {
      await user.control("User").fill(name);
      assert.equal(await user.send(), 403);
      await sees(answer, `User "${name}" cannot list`);
    }
    await user.press("Copy as");
    await user.press("fetch");
    const call = await user.console.getByRole("group", { name: "The request for fetch" }).innerText();
    assert.match(await page.evaluate(`(async () => { const answer = ${call} return answer.text(); })()`), /李明/);
    await user.press("Request", user.console);
    await user.control("Group").fill("system:masters");
    assert.equal(await user.send(), 200);
    await user.control("User").fill("");
    await refusal("Give the name");
    await user.control("User").fill(" ");
    await refusal("starts or ends with a space");
    await user.control("Send as").selectOption({ label: "A bearer token" });
    await refusal("Give the token");
    await user.control("Token").fill("wrong");
    assert.equal(await user.send(), 401);
    await user.control("Send as").selectOption({ label: "Administrator" });
    assert.equal(await user.send(), 200);
  });

  test("a double click is one press, however quick the answer", async () => {
    await user.write("POST", configMaps, JSON.stringify(configMap("twice")));
    await button("Send", user.console).evaluate((send) => [send.click(), send.click()]);
    assert.equal(await user.code(), 201);
    // The second click of a double click, which comes after the answer.
    await page.mouse.move(...(await user.centre(button("Send", user.console))));
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    assert.equal(await user.code(), 201);

    await button("Share", page).dblclick();
    await user.press("Done", user.dialog);
    await user.write("GET", `${configMaps}?watch=true`);
    await user.send();
    await button("Stop", watch).dblclick();
    await button("Resume", watch).dblclick();
    await sees(watch, "Watching");
    await user.press("Close the watch");
  });

  test("a body with a second document is not sent", async () => {
    const [first, second] = ["first", "second"].map((name) => JSON.stringify(configMap(name)));
    for (const [between, line] of [
      ["\n---\n", 3],
      ["\n", 2],
    ]) {
      await user.write("POST", configMaps, first + between + second);
      await refusal(`The body has a second document, on line ${line}.`);
      assert.deepEqual(await user.marked(), [second]);
    }
    assert.equal(await user.exists(`${configMaps}/first`), false);
    await user.write("POST", configMaps, `# One.\n---\n${first}\n---\n# None.\n`);
    assert.equal(await user.send(), 201);
  });

  test("Edit and Send keep every value as it is", async () => {
    const data = { next: "a\u0085b", line: "a \u2028 b", control: "\u009f\ufeff", octal: "0o17", no: "no" };
    await user.apply(configMap("odd", data));
    await user.go("#/kinds/core/v1/ConfigMap/objects/default/odd");
    await user.tryOperation(button("Edit", user.main));
    assert.equal(await user.send(), 200);
    assert.deepEqual((await pageFetch(page, "GET", `${configMaps}/odd`)).body.data, data);
  });

  test("an apply of a Scale is copied as a command that kubectl has", async () => {
    const scale = "apiVersion: autoscaling/v1\nkind: Scale\nmetadata: {name: web}\nspec: {replicas: 4}";
    await user.write("PATCH", "/apis/apps/v1/namespaces/a/deployments/web/scale", scale);
    await user.control("Patch type").selectOption({ label: "Server-side apply" });
    await user.press("Copy as");
    await user.press("kubectl");
    await sees(user.console, /kubectl patch deployments.v1.apps\/web --type=merge .*--subresource=scale/);
    await sees(user.console, `--patch='{"spec":{"replicas":4}}'`);
    await sees(user.console, "kubectl cannot apply a Scale");
  });

  test("a resumed watch adds what it missed and nothing else, and leaves the open request alone", async () => {
    const leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    const lease = (name, spec) => ({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name }, spec });
    const start = async () => {
      await user.write("GET", `${leases}?watch=true`);
      assert.equal(await user.send(), 200);
    };
    await start();
    await user.press("Stop", watch);
    await user.apply(lease("a"), lease("b"));
    await user.apply(lease("a", { holderIdentity: "one" }));
    await pageFetch(page, "DELETE", `${leases}/b`);
    await user.write("POST", configMaps, "half: written");
    await user.press("Resume", watch);
    await counts(events, 4);
    assert.deepEqual(await events.allInnerTexts(), ["DELETED", "MODIFIED", "ADDED", "ADDED"]);
    assert.deepEqual([await user.path.inputValue(), await user.body.innerText()], [configMaps, "half: written"]);

    // The only object is older than the deletion, which must not be told again.
    await start();
    await counts(events, 1);
    await user.press("Stop", watch);
    await user.apply(lease("a", { holderIdentity: "two" }));
    await user.press("Resume", watch);
    await user.seesChanges(watch, ["- holderIdentity: one", "+ holderIdentity: two"]);
    assert.deepEqual(await events.allInnerTexts(), ["MODIFIED", "ADDED"]);

    // A new worker has no history.
    await user.press("Stop", watch);
    await user.apply(lease("c"));
    await stopWorkers(page);
    await user.press("Resume", watch);
    await sees(watch, "410");
    await user.press("Start again", watch);
    await sees(watch, "default/c");
    await user.press("Close the watch");
  });
}
