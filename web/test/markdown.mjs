// Reads the code blocks, links and headings of a page of the manual.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./browser.mjs";

const fence = /^(?: *<!-- @skip: ([^\n]*) -->\n+)?( *)(`{3,})(\w*)[^\n]*\n(.*?)^\2\3$/gms;

/** The anchor that GitHub gives a heading. */
const anchorOf = (heading) =>
  heading
    .replace(/\]\([^)]*\)/g, "")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");

/** @param {string} name is the page's path in the checkout. */
export function readPage(name) {
  const source = readFileSync(join(root, name), "utf8");
  const blocks = [];
  let end = 0;
  for (const { 0: whole, 1: skip, 2: indent, 3: marks, 4: language, 5: body, index } of source.matchAll(fence)) {
    const line = source.slice(0, index + whole.indexOf(`${marks}${language}`)).split("\n").length;
    const block = { line, language, skip, text: body.replace(new RegExp(`^${indent}`, "gm"), "") };
    // As for kubepen check, a block of plain text that no heading separates from the block before may be its output.
    if (blocks.length > 0 && language === "text" && !skip && !/^#/m.test(source.slice(end, index))) {
      blocks.at(-1).output = block;
    }
    blocks.push(block);
    end = index + whole.length;
  }
  const prose = source.replace(fence, "");
  const links = [...prose.replace(/`[^`\n]*`/g, "").matchAll(/(?:\]\(|<img src=")([^)"]+)/g)].map(
    ([, target]) => target,
  );
  const anchors = [...prose.matchAll(/^#+ (.*)$/gm)].map(([, heading]) => anchorOf(heading));
  return { blocks, links, anchors };
}

/** Says whether a text holds an excerpt, with any spacing. A line `...` or `// ...` stands for the lines left out. */
export function holds(text, excerpt) {
  const spaced = (lines) => ` ${lines.trim().split(/\s+/).join(" ")} `;
  let rest = spaced(text);
  for (const part of excerpt.split(/^\s*(?:\/\/ )?\.\.\.$/m).filter((lines) => lines.trim())) {
    const at = rest.indexOf(spaced(part));
    if (at < 0) return false;
    rest = rest.slice(at + spaced(part).length - 1);
  }
  return true;
}
