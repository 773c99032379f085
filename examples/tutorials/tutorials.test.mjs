// The tutorials pass `kubepen check`, and a reader of them gets the recorded answers from a plain file server.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { answerOf, assertAsRecorded, exampleAt, press, run, runCommands } from "../../web/example/reader.mjs";
import { dist, kubepen, openSite, serveFiles } from "../../web/test/browser.mjs";

const here = fileURLToPath(new URL(".", import.meta.url));
const site = await openSite(await serveFiles({ folders: { "/project/kubepen/": dist, "/project/": here } }));

test("the tutorials pass kubepen check", () => {
  const { status, stdout } = spawnSync(kubepen, ["check", "."], {
    cwd: here,
    encoding: "utf8",
  });
  assert.equal(status, 0, stdout);
  assert.match(stdout, /^ok: \d+ examples in 3 pages/);
});

for (const [name, count] of Object.entries({ "clusterversionoperator.html": 8, "core.html": 7 })) {
  test(`${name} runs under /project/ as recorded`, async (t) => {
    const page = await site.visit(t, `project/${name}`);
    const examples = await page.locator("kubepen-example").all();
    assert.equal(examples.length, count);
    const recorded = await Promise.all(examples.map(answerOf));
    for (const example of examples) await run(example);
    for (const [index, example] of examples.entries()) await assertAsRecorded(example, recorded[index]);
    assert.deepEqual(
      site.requests.filter((request) => !request.startsWith("GET /project/")),
      [],
    );
  });
}

test("kubectl.html prints what it shows, and its exercise is met by the solution", async (t) => {
  const page = await site.visit(t, "project/kubectl.html");
  const [deploy, mistake, check, solution] = [2, 4, 5, 6].map((index) => exampleAt(page, index));
  const [deployed, refused, solved] = await page.locator("code.language-text").allTextContents();
  const printed = async (example) => (await runCommands(example)).output.trim();
  assert.equal(await printed(deploy), deployed);
  assert.equal(await printed(mistake), refused);
  assert.equal((await runCommands(check, "Check")).status, "Not yet");
  await press(solution, "Show solution");
  assert.equal(await printed(solution), solved);
  assert.equal((await runCommands(check, "Check")).status, "Done");
  assert.deepEqual(
    site.requests.filter((request) => !request.startsWith("GET /project/")),
    [],
  );
});
