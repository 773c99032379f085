// What a reader does with examples, for the tests of the element, the tutorials and the reference.
import assert from "node:assert/strict";
import axe from "axe-core";
import { parseAllDocuments } from "yaml";
import { until } from "../test/browser.mjs";

export const exampleAt = (page, index) => page.locator("kubepen-example").nth(index);
export const press = (example, name) => example.getByRole("button", { name, exact: true }).click();

/** Presses Run, and waits until the run is over. */
export async function run(example) {
  await press(example, "Run");
  await example.locator(".run:not([aria-disabled])").waitFor();
}

function shownBy({ shadowRoot }) {
  const texts = (selector) => [...shadowRoot.querySelectorAll(selector)].map((node) => node.textContent);
  const [[source], [status], [note], [body = ""]] = [".source", ".status", ".note", ".body"].map(texts);
  return { source, status, note, body, warnings: texts(".warning"), changes: texts("li") };
}

/** The answer that an example shows. */
export async function answerOf(example) {
  const shown = await example.evaluate(shownBy);
  return { ...shown, documents: [...parseAllDocuments(shown.body)].map((document) => document.toJS()) };
}

/** Asserts that an example's live answer is the one that was recorded for it. A watch is given time to catch up. */
export async function assertAsRecorded(example, recorded) {
  const enough = async () => {
    const live = await answerOf(example);
    return (live.source !== "Live answer" || live.documents.length >= recorded.documents.length) && live;
  };
  const live = await until("the answer is whole", enough);
  const essence = ({ status, warnings, documents }) => ({ status, warnings, documents });
  assert.equal(recorded.source, "Recorded answer");
  assert.equal(live.source, "Live answer", live.note);
  assert.deepEqual(essence(live), essence(recorded));
}

/** Waits until a block of commands has ended, and gives what it shows. */
export async function endingOf(example) {
  await example.locator(".run:not([aria-disabled])", { hasNotText: "Stop" }).waitFor();
  const { status, body, note, warnings } = await example.evaluate(shownBy);
  return { status, output: body, note, warnings };
}

export async function runCommands(example, button = "Run") {
  await press(example, button);
  return endingOf(example);
}

export const terminalOf = (page) => page.getByRole("region", { name: "Terminal", exact: true });

/** Types a line into the open terminal, and waits until the screen shows `expected`. */
export async function typeInTerminal(page, line, expected) {
  await terminalOf(page).getByRole("textbox").focus();
  await page.keyboard.type(`${line}\n`);
  await terminalOf(page).locator(".xterm-rows", { hasText: expected }).waitFor();
}

/** The serious findings of axe in these parts of a page. */
export async function violationsIn(page, ...parts) {
  await page.evaluate(axe.source);
  const include = await Promise.all(parts.map((part) => part.elementHandles()));
  const { violations } = await page.evaluate((nodes) => axe.run(nodes), include.flat());
  return violations.filter(({ impact }) => /serious|critical/.test(impact)).map(({ id, nodes }) => [id, nodes[0].html]);
}
