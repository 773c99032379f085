// What a user does on the playground, for the tests and the screenshot.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after } from "node:test";
import { becomes, pageFetch, patience, until } from "../../test/browser.mjs";

export const desktop = { viewport: { width: 1440, height: 900 }, reducedMotion: "reduce" };

export class User {
  constructor(page) {
    this.page = page;
    this.main = page.locator("main");
    this.console = page.locator("kp-console");
    this.answer = this.console.getByRole("region", { name: "Answer" });
    this.dialog = page.getByRole("dialog");
    this.path = this.control("Path");
    this.body = page.locator('.cm-content[aria-label="Request body"]');
  }

  /** A profile for a whole file of tests, so that the engine is loaded once. No script error may occur in it. */
  static async forFile(site, path = "") {
    const context = await site.browser.newContext({ ...desktop, permissions: ["clipboard-read", "clipboard-write"] });
    context.setDefaultTimeout(patience);
    const errors = [];
    context.on("weberror", (event) => errors.push(event.error().stack));
    after(() => assert.deepEqual(errors, []));
    const user = new User(await context.newPage());
    await user.page.goto(site.url + path);
    await user.ready();
    return user;
  }

  /** Another tab of the same profile, closed after the test. */
  async newTab(t, url) {
    const page = await this.page.context().newPage();
    t.after(() => page.close());
    await page.goto(url);
    return new User(page);
  }

  ready(state = "Cluster ready") {
    return this.page.getByText(state, { exact: true }).waitFor({ state: "attached" });
  }

  /** Follows a link within the page. */
  go(fragment) {
    return this.page.evaluate(async (fragment) => {
      if (location.hash === fragment) return;
      location.hash = fragment;
      await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
    }, fragment);
  }

  press(name, within = this.page) {
    return within.getByRole("button", { name, exact: true }).first().click();
  }

  control(label) {
    return this.console.getByLabel(label, { exact: true });
  }

  /** Writes a request in the console. */
  async write(method, path, body) {
    await this.press("Request", this.console);
    await this.control("Method").selectOption(method);
    await this.path.fill(path);
    if (body !== undefined) await this.type(this.body, body);
  }

  /** Replaces all of an editor's text. */
  async type(editor, text) {
    await editor.focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.press("Delete");
    if (text) await this.page.keyboard.insertText(text);
  }

  /** Opens an operation with its button, and creates the object that it needs if the console offers to. */
  async tryOperation(button) {
    await button.click();
    await this.console.getByRole("button", { name: "Send", disabled: false }).waitFor();
    const create = this.console.getByText("Create it from the sample");
    if (await create.count()) await create.click();
    await create.waitFor({ state: "detached" });
  }

  /** Presses Send, which waits until the request is prepared, and gives the answer's code. */
  async send() {
    await this.press("Send", this.console);
    return this.code();
  }

  async code() {
    return Number(await this.answer.locator(".verdict .status").getAttribute("data-code"));
  }

  /** The marked lines of the first diff in a place, such as "+ replicas: 2", once there is one. */
  changes(within) {
    const read = (place) => {
      const lines = place.querySelector(".diff")?.querySelectorAll("ins, del");
      return lines && [...lines].map((line) => `${line.tagName === "INS" ? "+" : "-"} ${line.textContent.trim()}`);
    };
    return until("there is a diff", () => within.evaluate(read));
  }

  /** Waits until that diff has these lines. An earlier diff may be there first. */
  async seesChanges(within, wanted) {
    const found = async () => {
      const lines = await this.changes(within);
      return wanted.every((line) => lines.includes(line)) ? wanted : lines;
    };
    await becomes(found, wanted);
  }

  /** The lines of the body that are marked, once there are any. The editor replaces a line as it draws it. */
  marked() {
    const read = (body) => {
      const lines = [...body.querySelectorAll(".remarked")].map((line) => line.textContent.trim());
      return lines.length > 0 && lines;
    };
    return until("a line is marked", () => this.body.evaluate(read));
  }

  async centre(target) {
    const { x, y, width, height } = await target.boundingBox();
    return [x + width / 2, y + height / 2];
  }

  async reset() {
    await this.go("#/cluster");
    await this.press("Reset cluster");
    await this.press("Reset", this.dialog);
    await sees(this.main, "The cluster is as new.");
  }

  async download(button, within) {
    const [file] = await Promise.all([this.page.waitForEvent("download"), this.press(button, within)]);
    return readFile(await file.path(), "utf8");
  }

  /** Sets the scene with the page's plain fetch. A list is applied as one file of manifests. */
  async apply(...objects) {
    const { status, body } = await pageFetch(this.page, "POST", "/_kubepen/manifests", {
      apiVersion: "v1",
      kind: "List",
      items: objects,
    });
    assert.equal(status, 200, body.message);
    return body.items;
  }

  async exists(path) {
    return (await pageFetch(this.page, "GET", path)).status === 200;
  }
}

export const sees = (within, text) => within.getByText(text).first().waitFor();

export const counts = (locator, count) =>
  until(`there are ${count} of ${locator}`, async () => (await locator.count()) === count);

export function includesAll(list, wanted) {
  assert.deepEqual(
    wanted.filter((item) => !list.includes(item)),
    [],
    `missing from:\n${[list].flat().join("\n")}`,
  );
}

export const configMaps = "/api/v1/namespaces/default/configmaps";

export const configMap = (name, data = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
  data,
});

export function definition(kind, spec, version = {}) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", description: spec.description, properties: { spec } } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.example.com` },
    spec: {
      group: "example.com",
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema, ...version }],
    },
  };
}
