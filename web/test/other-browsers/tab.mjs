// A tab in a browser that takes WebDriver's commands. Playwright drives only its own builds of WebKit and Firefox.

import { patience, until } from "../browser.mjs";

/** Runs in the page: the elements in view that match a selector and hold a text, also those in shadow roots. */
function findAll(selector, text) {
  const within = (root) =>
    [...root.querySelectorAll("*")].flatMap((each) => [each, ...(each.shadowRoot ? within(each.shadowRoot) : [])]);
  const holds = (each) => each.textContent.replaceAll("\u00a0", " ").includes(text);
  return within(document).filter((each) => each.matches(selector) && holds(each) && each.getClientRects().length);
}

export const capabilities = { timeouts: { script: patience, pageLoad: patience } };

export class Tab {
  #command;
  #handle;

  /** `command(name, parameters)` sends a command to the browser, by Firefox's name for it, and gives its value. */
  static async open(command, url) {
    const tab = new Tab();
    tab.#command = command;
    tab.#handle = (await command("NewWindow", { type: "window" })).handle;
    await tab.goto(url);
    return tab;
  }

  async send(name, parameters = {}) {
    await this.#command("SwitchToWindow", { handle: this.#handle });
    return this.#command(name, parameters);
  }

  goto(url) {
    return this.send("Navigate", { url });
  }

  /** As Playwright's, for an argument and a result that are JSON. */
  async evaluate(work, argument) {
    const source = `(async () => (${work})(${JSON.stringify(argument)}))()
      .then((value) => ({ value }), (error) => ({ error: error + "\\n" + error?.stack })).then(JSON.stringify)`;
    const script = "window.eval(arguments[0]).then(arguments[1])";
    const { value, error } = JSON.parse(await this.send("ExecuteAsyncScript", { script, args: [source] }));
    if (error) throw new Error(error);
    return value;
  }

  /** Waits for an element that holds a text, and gives it. A failure tells what the page shows instead. */
  async sees(selector, text = "") {
    const ask = (how, ...args) =>
      this.send("ExecuteScript", { script: `return (${findAll})(...arguments)${how}`, args });
    return until(`${selector} shows “${text}”`, () => ask("[0]", selector, text)).catch(async (error) => {
      throw new Error(`${error.message} There is: ${await ask(".map((each) => each.textContent)", selector, "")}`);
    });
  }

  async click(selector, text) {
    const origin = await this.sees(selector, text);
    await this.send("ExecuteScript", { script: 'arguments[0].scrollIntoView({ block: "center" })', args: [origin] });
    const press = ["pointerDown", "pointerUp"].map((type) => ({ type, button: 0 }));
    const actions = [{ type: "pointerMove", origin, x: 0, y: 0 }, ...press];
    await this.send("PerformActions", { actions: [{ type: "pointer", id: "mouse", actions }] });
  }

  /** Presses the keys of a text, in whatever has the focus. */
  type(text) {
    const keys = [...text.replaceAll("\n", "\ue006")];
    const actions = keys.flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value })));
    return this.send("PerformActions", { actions: [{ type: "key", id: "keyboard", actions }] });
  }
}
