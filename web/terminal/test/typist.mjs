// What a reader does in a terminal, and sees there.

import assert from "node:assert/strict";
import { until } from "../../test/browser.mjs";

export class Typist {
  constructor(page) {
    this.page = page;
    this.keyboard = page.keyboard;
    this.frame = page.locator(".kp-terminal");
    this.input = this.frame.getByRole("textbox", { name: "Terminal input" });
  }

  /** The rows in view, without the empty ones at the end. */
  async text() {
    const rows = await this.frame.locator(".xterm-rows > div").allTextContents();
    const trimmed = rows.map((row) => row.replaceAll("\u00a0", " ").trimEnd());
    return trimmed.join("\n").trimEnd();
  }

  /** Waits until the screen matches a pattern, or is a text. */
  async sees(wanted) {
    let text;
    const fits = () => (typeof wanted === "string" ? text === wanted : wanted.test(text));
    const look = async () => {
      text = await this.text();
      return fits();
    };
    await until("the terminal shows it", look).catch(() => assert.fail(`Wanted\n${wanted}\nand saw\n${text}`));
    return text;
  }

  async press(...keys) {
    for (const key of keys) await this.keyboard.press(key);
  }

  async paste(text) {
    await this.page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await this.press("Control+v");
  }

  /** Leaves an empty prompt alone on the screen. */
  async clear() {
    await this.frame.and(this.page.locator(":not([data-running])")).waitFor();
    await this.input.focus();
    await this.press("Control+c", "Control+l");
    await this.sees(/^\S+ \$$/);
  }

  async enter(command) {
    await this.keyboard.insertText(command);
    await this.press("Enter");
  }

  /** Runs a command that fits one row on an empty screen, and gives what it prints. */
  async run(command) {
    await this.clear();
    await this.enter(command);
    const text = await this.sees(/\n\S+ \$$/);
    return text.split("\n").slice(1, -1).join("\n");
  }
}
