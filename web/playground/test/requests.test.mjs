// Trying operations in the console, and seeing what the server did. The tests that it imports share its browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { openSite, pageFetch } from "../../test/browser.mjs";
import { testAnswers } from "./answers.mjs";
import { testReadyWrites } from "./ready-writes.mjs";
import { testSending } from "./sending.mjs";
import { testTours } from "./tours.mjs";
import { configMap, configMaps, sees, User } from "./user.mjs";

const site = await openSite();
const user = await User.forFile(site);
const { page, main, answer } = user;

test("every operation of a kind opens as a request that succeeds", async () => {
  for (const kind of ["operator.openshift.io/v1alpha1/ClusterVersionOperator", "apps/v1/Deployment"]) {
    await user.go(`#/kinds/${kind}`);
    await main.getByRole("heading", { name: "Operations" }).waitFor();
    const buttons = await main.locator('.operation [aria-label^="Try"]').all();
    assert.ok(buttons.length >= 10);
    for (const button of buttons) {
      const title = await button.getAttribute("aria-label");
      await user.tryOperation(button);
      // A controller may write between the reading of an object and its replacement, which is a rightful 409.
      if (title.includes("Replace")) await pageFetch(page, "GET", "/_kubepen/settled").then(() => button.click());
      assert.match(`${await user.send()}`, /^20/, `${kind}, ${title}: ${await answer.innerText()}`);
    }
  }
  await pageFetch(page, "POST", "/_kubepen/reset");
});

testReadyWrites(user);

test("the answer shows warnings, defaults and dropped fields, and a dry run stores nothing", async () => {
  const services = "/api/v1/namespaces/default/services";
  await user.write(
    "POST",
    services,
    "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  colour: red\n  ports: [{port: 80}]",
  );
  await user.control("dryRun").selectOption("All");
  assert.equal(await user.path.inputValue(), `${services}?dryRun=All`);
  assert.equal(await user.send(), 201);
  await sees(answer, 'Warning: unknown field "spec.colour"');
  await user.press("Sent and stored");
  await user.seesChanges(answer, ["- colour: red", "+ protocol: TCP", "+ type: ClusterIP"]);
  await user.press("Before and after");
  await user.seesChanges(answer, ["+ kind: Service"]);
  assert.equal(await user.exists(`${services}/web`), false);
});

test("each patch type has its own sample, with a diff and the managers of the fields", async () => {
  await user.apply(configMap("patched", { a: "1" }));
  await user.go("#/kinds/core/v1/ConfigMap/objects/default/patched");
  await user.press("Patch", main);
  await sees(user.body, "patched-by");
  await user.control("dryRun").selectOption("All");
  const types = {
    "JSON patch": "op: add",
    "Strategic merge patch": /^metadata:/,
    "Server-side apply": "kind: ConfigMap",
  };
  for (const [label, text] of Object.entries(types)) {
    await user.control("Patch type").selectOption({ label });
    await sees(user.body, text);
    assert.equal(await user.send(), 200);
    await user.seesChanges(answer, ["+ patched-by: playground"]);
  }
  await user.press("Managers", answer);
  await answer.getByRole("row", { name: "metadata.labels.patched-by playground Apply" }).waitFor();
});

test("an emptied name does not turn a delete into one of the whole collection", async () => {
  await user.write("DELETE", `${configMaps}/patched`);
  await user.control("name").fill("");
  await user.press("Send");
  await sees(answer, "Fill in the path parameter “name”");
  assert.ok(await user.exists(`${configMaps}/patched`));
});

const pods = "/api/v1/namespaces/default/pods";

test("the editor completes fields and values, and explains a field on hover", async () => {
  const accept = async (typed, option) => {
    await page.keyboard.type(typed);
    if (!typed) await page.keyboard.press("Control+Space");
    await page.getByRole("option", { name: option }).click();
  };
  await user.write("POST", pods, "spec:\n  containers:\n    - name: web\n      ");
  await accept("imagePullP", "imagePullPolicy");
  await page.getByRole("option", { name: "IfNotPresent" }).click();
  await sees(user.body, "imagePullPolicy: IfNotPresent");
  await user.body.getByText("containers").hover();
  await sees(page.locator(".cm-tooltip"), "List of containers belonging to the pod");

  await user.type(user.body, '{"spec": {\n');
  await accept('"hostNet', "hostNetwork");
  await page.getByRole("option", { name: "true" }).click();
  await sees(user.body, '"hostNetwork": true');
});

test("each cause of a 422 is marked at its line, in YAML and in JSON", async () => {
  const pod =
    "apiVersion: v1\nkind: Pod\nmetadata:\n  name: Bad_Name\nspec:\n  containers:\n    - {name: a, image: a}\n    - image: b\n      name: B!\n";
  const marked = async () => {
    assert.equal(await user.send(), 422);
    await sees(user.body, "spec.containers[1].name: Invalid value");
    return user.marked();
  };
  await user.write("POST", pods, pod);
  assert.deepEqual(await marked(), ["name: Bad_Name", "name: B!"]);
  await user.press("JSON", user.console.getByRole("group", { name: "Format of the body" }));
  assert.deepEqual(await marked(), ['"name": "Bad_Name"', '"name": "B!"']);
});

test("a request is copied for curl, kubectl and fetch, with its text intact", async () => {
  const nasty = `it's "$HOME" \`id\` \\n $(false)\nEOF\né`;
  const body = JSON.stringify(configMap("quoted", { nasty }));
  await user.write("POST", `${configMaps}?dryRun=All`, body);
  await user.press("Copy as");
  const copied = async (client) => {
    await user.press(client);
    await user.press("Copy", user.console);
    return page.evaluate(() => navigator.clipboard.readText());
  };
  // A real shell reads the command, and a function in the program's place prints what it was given.
  const given = (program, command) =>
    execFileSync("sh", ["-c", `${program}() { printf '%s\\0' "$@"; cat; }\n${command}`], {
      encoding: "utf8",
      input: "",
    }).split("\0");
  const path = `${configMaps}?dryRun=All&fieldManager=playground`;
  const curl = [
    "-X",
    "POST",
    `http://127.0.0.1:8001${path}`,
    "-H",
    "Content-Type: application/json",
    "--data-raw",
    body,
    "",
  ];
  assert.deepEqual(given("curl", await copied("curl")), curl);
  assert.deepEqual(given("kubectl", await copied("kubectl")), ["create", "--raw", path, "-f", "-", body]);
  const created = await page.evaluate(
    `(async () => { const response = ${await copied("fetch")} return response.json(); })()`,
  );
  assert.equal(created.data.nasty, nasty);

  await user.write("PATCH", "/apis/apps/v1/namespaces/a/deployments/web/scale", "spec: {replicas: 2}");
  await user.control("Patch type").selectOption({ label: "Merge patch" });
  await user.press("Copy as");
  const flags = ["--type=merge", "--namespace=a", "--subresource=scale", "--field-manager=playground"];
  assert.deepEqual(given("kubectl", await copied("kubectl")), [
    "patch",
    "deployments.v1.apps/web",
    ...flags,
    '--patch={"spec":{"replicas":2}}',
    "",
  ]);
});

test("a 64-bit integer keeps its digits", async () => {
  const operators = "/apis/operator.openshift.io/v1alpha1/clusterversionoperators";
  await user.apply({
    apiVersion: "operator.openshift.io/v1alpha1",
    kind: "ClusterVersionOperator",
    metadata: { name: "cluster" },
    spec: {},
  });
  await user.write("PATCH", `${operators}/cluster/status`, "status: {observedGeneration: 9007199254740993}");
  await user.control("Patch type").selectOption({ label: "Merge patch" });
  assert.equal(await user.send(), 200);
  await user.seesChanges(answer, ["+ observedGeneration: 9007199254740993"]);
  await pageFetch(page, "DELETE", `${operators}/cluster`);
});

test("a watch stays open beside other requests, and resumes with what it missed", async () => {
  const watch = page.getByRole("region", { name: "Watch" });
  await user.write("GET", `${configMaps}?watch=true&fieldSelector=metadata.name=watched`);
  assert.equal(await user.send(), 200);
  await user.write("POST", configMaps, JSON.stringify(configMap("watched", { step: "one" })));
  assert.equal(await user.send(), 201);
  await sees(watch, "ADDED");
  await user.press("Stop", watch);
  await sees(watch, "Watch ended");
  await pageFetch(page, "PUT", `${configMaps}/watched`, configMap("watched", { step: "two" }));
  await user.press("Resume", watch);
  await user.seesChanges(watch, ["- step: one", "+ step: two"]);
  await user.press("Close the watch");
});

test("the history outlives the page, and runs a request again", async () => {
  await user.write("POST", configMaps, JSON.stringify(configMap("again")));
  assert.equal(await user.send(), 201);
  await page.reload();
  await user.press("History");
  await user.press("Run again");
  assert.equal(await user.code(), 409);
  await sees(answer, '"again" already exists');
});

testSending(user);
testAnswers(user);
testTours(user);
