// What a reader does with examples, for the tests of the element, the tutorials and the reference.
import assert from "node:assert/strict";
import { parseAllDocuments } from "yaml";
import { until } from "../test/browser.mjs";

export const exampleAt = (page, index) => page.locator("kubepen-example").nth(index);
export const press = (example, name) => example.getByRole("button", { name, exact: true }).click();

/** Presses Run, and waits until the run is over. */
export async function run(example) {
  await press(example, "Run");
  await example.locator(".run:not([aria-disabled])").waitFor();
}

/** The answer that an example shows. */
export async function answerOf(example) {
  const shown = await example.evaluate(({ shadowRoot }) => {
    const texts = (selector) => [...shadowRoot.querySelectorAll(selector)].map((node) => node.textContent);
    const [[source], [status], [note], [body = ""]] = [".source", ".status", ".note", ".body"].map(texts);
    return { source, status, note, body, warnings: texts(".warning"), changes: texts("li") };
  });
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
