// Holds the README and docs/ to the product: every link leads somewhere, and every code block is run or says why it is not.
// docs/check.md has the rules. PAGES="docs/go.md docs/shell.md" tests only those pages.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { format } from "node:util";
import { createCluster } from "kubepen";
import { kubepen, patience, root } from "./browser.mjs";
import { holds, readPage } from "./markdown.mjs";

const docs = fs.readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"));
const manual = ["README.md", ...docs.map((name) => `docs/${name}`)];
const chosen = process.env.PAGES?.split(" ") ?? manual;

// The README is always among the pages, since a check that finds no example fails.
const check = spawnSync(kubepen, ["check", "--verbose", ...new Set(["README.md", ...chosen])], {
  cwd: root,
  encoding: "utf8",
});
/** What kubepen check ran and what it compared, each as "PAGE:LINE". */
const [checked, compared] = [new Set(), new Set()];
for (const [, page, line, output] of check.stdout.matchAll(/^(\S+):(\d+): example: .*?(?:with line (\d+))?$/gm)) {
  checked.add(`${page}:${line}`);
  compared.add(`${page}:${output}`);
}
const hasKubectl = spawnSync("sh", ["-c", "command -v kubectl"]).status === 0;

/** A folder that looks like the checkout to a page's commands, and that they may change. */
function scratchCheckout(t) {
  const folder = fs.mkdtempSync(join(tmpdir(), "kubepen-manual-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const filter = (path) => basename(path) !== "node_modules";
  fs.cpSync(join(root, "examples"), join(folder, "examples"), { recursive: true, filter });
  fs.symlinkSync(dirname(kubepen), join(folder, "bin"));
  return folder;
}

function runInBash(script, cwd) {
  // A child must not take itself for a part of this test run.
  const { NODE_TEST_CONTEXT, ...env } = process.env;
  env.SHELL = "bash";
  env.PATH = dirname(kubepen) + delimiter + env.PATH;
  const options = { cwd, env, encoding: "utf8", timeout: patience };
  const { status, stdout } = spawnSync("bash", ["-e", "-o", "pipefail", "-c", `exec 2>&1\n${script}`], options);
  assert.equal(status, 0, stdout);
  return stdout;
}

async function runInNode(t, source, name) {
  // Only a file inside the package can import it by its name.
  const file = join(root, ".cache", "manual", `${name.replace(/\W/g, "-")}.mjs`);
  fs.mkdirSync(dirname(file), { recursive: true });
  fs.writeFileSync(file, source);
  const cluster = await createCluster({ controllers: "all", seed: 1, clock: "2026-01-01T00:00:00Z" });
  t.after(() => cluster.close());
  Object.assign(globalThis, { assert, createCluster, cluster });
  const log = t.mock.method(console, "log", () => {});
  await import(pathToFileURL(file).href);
  return log.mock.calls.map((call) => `${format(...call.arguments)}\n`).join("");
}

function assertShown(printed, output) {
  if (!output) return;
  if (/^\s*\.\.\.$/m.test(output.text)) assert.ok(holds(printed, output.text), `the output is:\n${printed}`);
  else assert.equal(printed.replace(/ +$/gm, "").trim(), output.text.trim());
}

function assertLeadsSomewhere(name, link) {
  const [path, anchor] = link.split("#");
  const target = path ? join(dirname(name), path) : name;
  assert.ok(fs.existsSync(join(root, target)), `${link}: there is no such file`);
  if (anchor) assert.ok(readPage(target).anchors.includes(anchor), `${link}: there is no such heading`);
}

/** Says how a block is held to the product. */
function treatmentOf(block, place, examples) {
  if (checked.has(place)) return "run by kubepen check";
  if (compared.has(place)) return "output compared by kubepen check";
  if (block.skip === "run in Bash") return "run in Bash";
  if (block.skip) return block.skip.startsWith("tested by ") ? "run by another test" : "not run";
  if (block.language !== "text" && examples.some((text) => holds(text, block.text))) return "part of an example";
  return block.language === "js" ? "run in Node" : "unchecked";
}

test("kubepen check passes", () => assert.equal(check.status, 0, check.stdout.replace(/^.*: example: .*\n/gm, "")));

test("the README lists every page", () => {
  const listed = readPage("README.md").links;
  assert.deepEqual(
    manual.slice(1).filter((name) => !listed.includes(name)),
    [],
  );
});

const counts = {};
for (const name of chosen) {
  test(name, async (page) => {
    const { blocks, links } = readPage(name);
    const relative = links.filter((link) => !/^https?:/.test(link));
    await page.test("its links lead somewhere", () => {
      for (const link of relative) assertLeadsSomewhere(name, link);
    });
    const examples = relative
      .map((link) => join(root, dirname(name), link))
      .filter((path) => path.startsWith(join(root, "examples")) && fs.statSync(path).isFile())
      .map((path) => fs.readFileSync(path, "utf8"));
    const outputs = new Set();
    let folder;
    for (const block of blocks) {
      const place = `${name}:${block.line}`;
      const treatment = outputs.has(block) ? "output compared here" : treatmentOf(block, place, examples);
      counts[treatment] = (counts[treatment] ?? 0) + 1;
      if (treatment === "run in Bash" || treatment === "run in Node") outputs.add(block.output);
      await page.test(`${place}: ${treatment}`, async (t) => {
        assert.notEqual(
          treatment,
          "unchecked",
          "nothing runs this block, it is in no example that the page links to, and it gives no reason",
        );
        if (treatment === "not run") {
          assert.doesNotMatch(block.text, /^[ $]*(kubectl|helm|curl) +[!-~]/m, "kubectl, helm and curl must be run");
        } else if (treatment === "run by another test") {
          assert.ok(fs.existsSync(join(root, block.skip.split(" ")[2])), `there is no such test: ${block.skip}`);
        } else if (treatment === "run in Node") {
          if (!hasKubectl && block.text.includes('("kubectl",')) return t.skip("kubectl is not on the path");
          assertShown(await runInNode(t, block.text, place), block.output);
        } else if (treatment === "run in Bash") {
          if (!hasKubectl && /\bkubectl /.test(block.text)) return t.skip("kubectl is not on the path");
          folder ??= scratchCheckout(page);
          assertShown(runInBash(block.text, folder), block.output);
        }
      });
    }
    if (name === chosen.at(-1)) page.diagnostic(`code blocks of all pages: ${JSON.stringify(counts)}`);
  });
}
