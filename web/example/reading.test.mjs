// The element's half of testdata/readings.yaml, in a real browser. The command's half is in server/internal/pages.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { parse } from "yaml";
import { launch } from "../test/browser.mjs";

const cases = parse(await readFile(new URL("testdata/readings.yaml", import.meta.url), "utf8"));
const contents = ["block", "body", "commands", "page", "request"]
  .map((name) => `export * from "./${name}.ts";`)
  .join("");
const { outputFiles } = await build({
  stdin: { contents, resolveDir: fileURLToPath(new URL(".", import.meta.url)) },
  bundle: true,
  globalName: "reader",
  write: false,
});

const browser = await launch();
after(() => browser.close());
const page = await browser.newPage();
await page.addScriptTag({ content: outputFiles[0].text });

const withoutEmpty = (object) =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value && value.length !== 0));

for (const { name, reads, sends = {}, fails = "", ...given } of cases.blocks) {
  test(`block: ${name}`, async () => {
    const { block, out, failure } = await page.evaluate(({ text, attributes = {}, answers = {} }) => {
      const block = reader.readBlock(reader.tidy(text), attributes);
      try {
        return { block, out: reader.outgoing(block, new Map(Object.entries(answers))), failure: block.error };
      } catch (error) {
        return { block, failure: block.error || error.message };
      }
    }, given);
    assert.equal(failure, fails);
    if (reads) assert.deepEqual(withoutEmpty(block), reads);
    for (const [key, value] of Object.entries(sends)) assert.deepEqual(out[key], value);
  });
}

for (const { name, reads, fails = "", ...given } of cases.scripts) {
  test(`script: ${name}`, async () => {
    const block = await page.evaluate(
      ({ text, attributes = {} }) => reader.readCommands(reader.tidy(text), attributes),
      given,
    );
    assert.equal(block.error, fails);
    if (reads) assert.deepEqual(withoutEmpty(block), reads);
  });
}

for (const { name, shown, ...given } of cases.shows) {
  test(`show: ${name}`, async () => {
    assert.deepEqual(await page.evaluate(({ value, show }) => reader.shown(value, show), given), shown);
  });
}

for (const { name, examples = [], ...given } of [...cases.pages, ...cases.tutorials]) {
  test(`page: ${name}`, async () => {
    const found = await page.evaluate(({ html, selector = "", shell }) => {
      document.body.innerHTML = html;
      return reader.findExamples(document, selector, shell).map((found) => {
        const { request, body, commands, file, cluster, expect } = reader.readExample(found, found.text);
        const [recorded, output] = [found.recorded?.text, found.output?.text];
        const runs = commands?.map(({ script }) => script);
        return { is: request?.target ?? body, runs, file, cluster, expect, recorded, output };
      });
    }, given);
    assert.deepEqual(found.map(withoutEmpty), examples);
  });
}
