// Holds the scripts and styles to what the oldest browsers of docs/browser.md have, by MDN's compatibility data.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { transformSync } from "esbuild";
import { dist, root } from "./browser.mjs";

const data = createRequire(import.meta.url)("@mdn/browser-compat-data");
const oldest = { safari: 16.4, safari_ios: 16.4, chrome: 111, firefox: 125 };

/** Whether one of the oldest browsers lacks a feature, or has it only behind a flag or a prefix. */
const isTooNew = ({ support }) =>
  Object.entries(oldest).some(([browser, version]) =>
    [support[browser]].flat().every(({ version_added: added, flags, prefix, alternative_name: otherName }) => {
      return flags || prefix || otherName || !(Number(`${added}`.replace("≤", "")) <= version);
    }),
  );

const read = (...path) => readFileSync(join(...path), "utf8");

/** TypeScript's declarations of the browser's APIs, in which those that are too new have lost their names. */
function oldDeclarations() {
  const features = Object.values(data.api).flatMap((api) => Object.values(api).map((part) => part.__compat ?? part));
  const pages = new Set(features.filter(isTooNew).map((feature) => feature.mdn_url));
  for (const feature of features) if (!isTooNew(feature)) pages.delete(feature.mdn_url);
  // A Response and an ordinary reader share these members' declarations, and have long had them.
  for (const page of pages) if (/\/(Request\/body$|ReadableStreamBYOBReader\/)/.test(page)) pages.delete(page);
  const documented = /(\[MDN Reference\]\((\S+)\)\s+\*\/\s+(?:[a-z]+ )*)(\w+)/g;
  const gone = new Set();
  return read(root, "node_modules/@typescript", `typescript-${process.platform}-${process.arch}`, "lib/lib.dom.d.ts")
    .replace(documented, (all, before, page, name) => {
      if (!pages.has(page)) return all;
      if (!before.endsWith("interface ")) return `${before}tooNew_${name}`;
      gone.add(name);
      return all;
    })
    .replace(/^declare var (\w+):/gm, (all, name) => (gone.has(name) ? `declare var tooNew_${name}:` : all))
    .replace(/^ *(\[Symbol\.asyncIterator\]|values)\(options\?: ReadableStreamIteratorOptions\).*/gm, "");
}

test("the scripts use no API that one of the oldest browsers lacks", () => {
  const folder = join(root, ".cache", "oldest-browsers");
  const library = join(folder, "node_modules/@typescript/lib-dom");
  mkdirSync(library, { recursive: true });
  writeFileSync(join(library, "index.d.ts"), oldDeclarations());
  const settings = { compilerOptions: { libReplacement: true }, include: ["../../web/**/*.ts", "newer.ts"] };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ extends: "../../web/tsconfig.json", ...settings }));
  // Each of these lines must be found, or the check has stopped working.
  const newer = [
    'URL.parse("");',
    "AbortSignal.any([]);",
    "document.body.checkVisibility();",
    "new Highlight();",
    "Promise.withResolvers();",
    "for await (const _ of new ReadableStream());",
  ];
  writeFileSync(join(folder, "newer.ts"), [...newer, "export {};"].join("\n"));

  const { stdout } = spawnSync(join(root, "node_modules/.bin/tsc"), ["-p", "."], { cwd: folder, encoding: "utf8" });
  const errors = stdout.match(/^\S.*/gm) ?? [];
  assert.deepEqual(
    errors.map((error) => /^newer\.ts\((\d+)/.exec(error)?.[1] ?? error),
    newer.map((_, index) => `${index + 1}`),
  );
});

test("the styles use nothing newer, except what a page can do without", () => {
  const { properties, selectors, types, "at-rules": rules } = data.css;
  const functions = { ...types, ...types.color, ...types.image };
  const uses = [
    [/[{;]\s*([a-z][a-z-]*):/g, properties],
    [/[^\s{;]:+([a-z][a-z-]*)(?=[^;{}]*\{)/g, selectors],
    [/[\s(]([a-z-]+)\((?=[^{}]*[;}])/g, functions],
    [/@([a-z-]+)/g, rules],
    [/\d([a-z]+)\b/g, types.length],
    [/(&)/g, { "&": selectors.nesting }],
  ];
  const found = new Set();
  for (const name of readdirSync(join(root, "web"), { recursive: true })) {
    if (!name.endsWith(".css") || name.includes("node_modules")) continue;
    const text = read(root, "web", name).replace(/\/\*.*?\*\//gs, "");
    for (const [pattern, features] of uses) {
      for (const [, word] of text.matchAll(pattern)) {
        // tokens.css has other colours for a browser without this function.
        if (word === "light-dark" && name.endsWith("tokens.css")) continue;
        if (features[word] && isTooNew(features[word].__compat)) found.add(word);
      }
    }
  }
  assert.deepEqual([...found].sort(), ["field-sizing", "resize", "scrollbar-color", "scrollbar-width"]);
});

test("the scripts that tell a browser that it is too old have old syntax", () => {
  const supported = { "import-meta": true, "dynamic-import": true };
  const inPage = /<script>(.*?)<\/script>/s.exec(read(dist, "index.html"))[1];
  for (const [script, target] of [
    [inPage, "es5"],
    [read(dist, "kubepen.js"), "es2019"],
    [read(dist, "kubepen-example.js"), "es2019"],
  ]) {
    const lowered = transformSync(script, { target, supported }).code;
    assert.ok(lowered === transformSync(script).code, `${script.slice(0, 60)}… is newer than ${target}`);
  }
});
