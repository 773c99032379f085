// The view alone, in a shadow root, on a shell that the test plays. The playground's tests have the real one.

import assert from "node:assert/strict";
import { after, beforeEach, test } from "node:test";
import { build } from "esbuild";
import { openSite, patience, root, serveFiles, until } from "../../test/browser.mjs";
import { Typist } from "./typist.mjs";

const { outputFiles } = await build({
  entryPoints: [`${root}web/terminal/view.ts`],
  bundle: true,
  format: "esm",
  write: false,
});
const pages = { "/": '<!doctype html><meta charset="utf-8"><body>', "/view.js": outputFiles[0].text };
const site = await openSite(await serveFiles({ folders: {}, pages }));
const context = await site.browser.newContext({ permissions: ["clipboard-read", "clipboard-write"] });
context.setDefaultTimeout(patience);
const errors = [];
context.on("weberror", (event) => errors.push(event.error().stack));
after(() => assert.deepEqual(errors, []));
const page = await context.newPage();
const typist = new Typist(page);

/** A script ends at once, except `hold`, which waits for `job.end`. */
async function openView() {
  const { openTerminal } = await import("/view.js");
  const shadow = document.body.appendChild(document.createElement("div")).attachShadow({ mode: "open" });
  shadow.innerHTML = '<button>Before</button><div style="width: 400px; height: 200px"></div><button>After</button>';
  const names = ["apple ", "apply ", "banana "];
  const shell = {
    ready: async () => {},
    isUnfinished: async (script) => script.includes("<<EOF") && !script.includes("\nEOF"),
    async complete(line) {
      const replaces = line.split(" ").at(-1);
      const words = names.filter((name) => name.startsWith(replaces));
      return { replaces, words: words.map((text) => ({ text, description: `about \x1b]8;;x\x07${text}` })) };
    },
    start(script, { terminal, onOutput }) {
      const job = { keys: "", size: terminal, input: (keys) => Object.assign(job, { keys: job.keys + keys }) };
      job.print = (bytes) => onOutput(new Uint8Array(bytes), "stdout");
      job.resize = (size) => Object.assign(job, { size });
      job.ended = new Promise((resolve) => {
        job.end = (ending) => resolve({ exitCode: 0, missing: [], folder: "/home/user", unread: job.keys, ...ending });
      });
      job.interrupt = () => job.end({ exitCode: 130, unread: "" });
      window.job = job;
      window.scripts.push(script);
      if (script !== "hold") queueMicrotask(job.end);
      return job;
    },
  };
  Object.assign(window, { scripts: [], box: shadow.querySelector("div") });
  window.view = openTerminal(window.box, shell, { historyKey: "history" });
}

async function open() {
  await page.goto(site.url);
  await page.evaluate(openView);
  await typist.clear();
}

beforeEach(open);

const scripts = () => page.evaluate(() => window.scripts);
const print = (text) => page.evaluate((bytes) => window.job.print(bytes), [...Buffer.from(text)]);
const resize = (style) => page.evaluate((style) => Object.assign(window.box.style, style), style);

async function ran(...wanted) {
  await until("the scripts have run", async () => (await scripts()).length >= wanted.length);
  assert.deepEqual(await page.evaluate(() => window.scripts.splice(0)), wanted);
}

async function hold() {
  await typist.enter("hold");
  await ran("hold");
}

/** The row and the text before the cursor there. Each drawing replaces the cursor, so one task both finds and reads it. */
const cursor = () =>
  typist.frame.evaluate((frame) => {
    const cursor = frame.querySelector(".xterm-cursor");
    if (!cursor) return undefined;
    const range = new Range();
    range.setStart(cursor.parentElement, 0);
    range.setEndBefore(cursor);
    return `${[...cursor.parentElement.parentElement.children].indexOf(cursor.parentElement)}:${range}`;
  });
const cursorIs = (wanted) => until(`the cursor is at ${wanted}`, async () => (await cursor()) === wanted);

async function columns() {
  await hold();
  await page.evaluate(() => window.job.end());
  await typist.clear();
  return page.evaluate(() => window.job.size.columns);
}

test("the keys of a shell edit the line", async () => {
  const cases = [
    ["one two", ["Home", "x", "End", "y"], "xone twoy"],
    ["one two", ["Control+a", "ArrowRight", "Delete", "Control+d", "Control+e", "Backspace"], "o tw"],
    ["one two", ["ArrowLeft", "Control+u", "End", "Control+y"], "oone tw"],
    ["one two", ["Control+ArrowLeft", "Control+k", "x"], "one x"],
    ["one a/b  ", ["Control+w", "x"], "one x"],
    ["one a/b", ["Alt+Backspace", "x"], "one a/x"],
    ["one twö three", ["Home", "Alt+f", "Control+ArrowRight", "x", "Alt+b", "Alt+ArrowLeft", "Alt+d"], " twöx three"],
    ["a👩‍👩‍👧e\u0301語", ["ArrowLeft", "Backspace", "Backspace", "F5", "Escape", "x"], "ax語"],
  ];
  for (const [text, keys, wanted] of cases) {
    await typist.keyboard.insertText(text);
    await typist.press(...keys, "Enter");
    await ran(wanted);
  }
});

test("a line that wraps is drawn whole, with wide characters and after a resize", async () => {
  const width = await columns();
  const row = "a".repeat(width - 4);
  await typist.keyboard.insertText(row);
  await cursorIs("1:");
  await typist.keyboard.insertText("語🙂b");
  await typist.press("ArrowLeft");
  await cursorIs("1:語🙂");
  await typist.press("Home", "Delete");
  // One cell is left in the first row, and the wide character does not fit it.
  await typist.sees(`~ $ ${row.slice(1)}\n語🙂b`);
  await cursorIs("0:~ $ ");
  await resize({ width: "800px" });
  await typist.sees(`~ $ ${row.slice(1)}語🙂b`);
  await resize({ width: "400px" });
  await typist.sees(`~ $ ${row.slice(1)}\n語🙂b`);
  await typist.press("Control+k");
  await typist.sees("~ $");
});

test("a here-document goes on over lines, and one taller than the screen can be recalled and edited", async () => {
  await typist.enter("cat <<EOF");
  await typist.enter("one");
  await typist.sees("~ $ cat <<EOF\n> one\n>");
  await typist.press("ArrowUp", "x", "ArrowDown");
  await typist.enter("EOF");
  await ran("cat <<EOF\nxone\nEOF");

  const tall = `cat <<EOF\n${Array.from({ length: 40 }, (_, index) => `line ${index}`).join("\n")}\nEOF`;
  await typist.paste(`${tall}\n`);
  await ran(tall);
  await typist.clear();
  await typist.press("ArrowUp");
  await typist.sees(/> line 39\n> EOF$/);
  await typist.press(...Array(41).fill("ArrowUp"), "End", "x");
  await typist.sees(/^~ \$ cat <<EOFx\n> line 0\n/);
  await typist.press("Backspace", "Enter");
  await ran(tall);
});

test("a paste is one script, with its tabs and without its control characters, and Enter runs it", async () => {
  await typist.paste("# note\r\na\tb\x1b[201~\x03\r\nc");
  await typist.sees("~ $ # note\n> a    b[201~\n> c");
  assert.deepEqual(await scripts(), []);
  await typist.press("Enter");
  await ran("# note\na\tb[201~\nc");
});

test("a running command gets the keys and the size, and what it leaves comes back to the prompt", async () => {
  await hold();
  await typist.paste("a\nb");
  await resize({ height: "100px" });
  await page.waitForFunction(() => window.job.keys === "a\rb" && window.job.size.rows < 7);
  await print("no line end");
  await page.evaluate(() => window.job.end({ unread: "next\nhalf", folder: "/home/user/chart" }));
  await ran("next");
  await typist.sees("~ $ hold\nno line end\n~/chart $ next\n~ $ half");
});

test("the page's own script ends a command, and spares what the reader was writing, as late output does", async () => {
  await hold();
  assert.equal(await page.evaluate(async () => (await window.view.run("first")).exitCode), 0);
  await typist.keyboard.insertText("mine");
  await page.evaluate(() => window.view.run("second"));
  await print("la");
  await print("te\n");
  await typist.sees("~ $ hold\n~ $ first\n~ $ second\nlate\n~ $ mine");
  await ran("first", "second");
  await typist.press("Control+c");
  await hold();
  await page.getByRole("button", { name: "Stop" }).click();
  await typist.sees(/mine\^C\n~ \$ hold\n~ \$$/);
});

test("the history is kept, can be searched, and leaves out a command that starts with a space", async () => {
  await page.evaluate(() => localStorage.setItem("history", "[]"));
  for (const command of ["get pods", "other", "other", " secret"]) await typist.enter(command);
  await ran("get pods", "other", "other", " secret");
  await open();
  await typist.keyboard.insertText("pod");
  for (const [key, shown] of [
    ["ArrowUp", "other"],
    ["ArrowUp", "get pods"],
    ["ArrowDown", "other"],
    ["ArrowDown", "pod"],
    ["Control+r", "get pods"],
  ]) {
    await typist.press(key);
    await typist.sees(`~ $ ${shown}`);
  }
});

test("Tab completes what the choices share, and then lists them", async () => {
  await typist.keyboard.insertText("x a");
  await typist.press("Tab", "Tab");
  await typist.sees("~ $ x appl\napple  about ]8;;xapple\napply  about ]8;;xapply\n~ $ x appl");
  await typist.press("y", "Tab", "b", "Tab", "Enter");
  await ran("x apply banana ");
});

test("output cannot use the clipboard, make a link, type, or change a mode", async () => {
  await page.evaluate(() => navigator.clipboard.writeText("mine"));
  await hold();
  const reports = "\x1b[c\x1b[>c\x1b[6n\x1b[?1$p\x1b[18t\x9b6n\x05";
  const modes = "\x1b[?1049h\x1b[?1000h\x1b[?1004h\x1b[?25l\x1b[?2004l\x1b[?1h\x1b[4h\x1b[?7l\x1b[2;3r\x0e";
  const text = `${reports}${modes}\x1b]52;c;eA==\x07\n\x1b]8;;/x\x1b\\link\n\x1b]11;?\x07\x1bP$qm\x1b(0q\n\x1b[31mré\x1b[8m\x1b[`;
  // A byte at a time, so that every sequence is split.
  for (const byte of Buffer.from(text)) await print([byte]);
  await typist.sees("~ $ hold\n6n^[]52;c;eA==\n^[]8;;/x^[\\link\n^[]11;?^[P$qm^[(0q\nré");
  assert.equal(await typist.frame.locator(".xterm-fg-1").textContent(), "ré");
  await typist.frame.getByText("link").click({ force: true });
  assert.equal(await page.evaluate(() => window.job.keys), "");
  await page.evaluate(() => window.job.end());
  await typist.sees(/\nré\n~ \$$/);
  await typist.press("b", "ArrowLeft", "a");
  await typist.sees(/\n~ \$ ab$/);
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "mine");
  assert.equal(context.pages().length, 1);
});

test("Ctrl+C copies a selection and then interrupts, and Ctrl+Shift+C only copies", async () => {
  await hold();
  await print("first\nsecond\n");
  for (const [word, key] of [
    ["first", "Control+c"],
    ["second", "Control+Shift+c"],
  ]) {
    await typist.frame.getByText(word).dblclick({ force: true });
    await typist.press(key);
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), word);
  }
  await typist.press("Control+Shift+c", "Control+c");
  assert.equal(await page.evaluate(() => window.job.keys), "\x03");
});

test("the keyboard can leave, and can turn on the screen-reader mode, which is kept", async () => {
  const focused = (name) => page.getByRole("button", { name }).and(page.locator(":focus")).waitFor();
  await typist.press("Tab");
  await focused("After");
  await typist.press("Shift+Tab", "x", "Escape", "Tab");
  await focused("After");
  await typist.press("Shift+Tab", "Shift+Tab");
  await focused("Turn on the terminal's screen-reader mode");
  await typist.press("Enter");
  await page.goto(site.url);
  await page.evaluate(openView);
  await page.evaluate(() => void window.view.run("hold"));
  await ran("hold");
  await print("spoken\n");
  await page.getByRole("listitem").getByText("spoken").waitFor();
  await page.locator("[aria-live]").getByText("spoken").waitFor({ state: "attached" });
  await page.getByRole("button", { name: "Turn off" }).press("Enter");
  await page.getByRole("listitem").first().waitFor({ state: "detached" });
});

test("a finger scrolls back", async () => {
  await hold();
  await print(Array.from({ length: 30 }, (_, index) => `row ${index}\n`).join(""));
  await typist.sees(/row 29$/);
  const devTools = await context.newCDPSession(page);
  const touch = (type, y) => devTools.send("Input.dispatchTouchEvent", { type, touchPoints: y ? [{ x: 100, y }] : [] });
  await touch("touchStart", 60);
  for (const y of [90, 120, 150]) await touch("touchMove", y);
  await touch("touchEnd");
  await typist.sees(/row 2[4-6]$/);
});

test("the colours follow the page's scheme", async () => {
  const colour = () => typist.frame.locator(".xterm-rows").evaluate((rows) => getComputedStyle(rows).color);
  assert.equal(await colour(), "rgb(23, 26, 33)");
  await page.evaluate(() => document.body.style.setProperty("color-scheme", "dark"));
  await until("the text is light", async () => (await colour()) === "rgb(233, 235, 240)");
});
