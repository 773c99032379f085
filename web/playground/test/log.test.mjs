// A Pod's log on its page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openSite, pageFetch, stopWorkers, until } from "../../test/browser.mjs";
import { sees, User } from "./user.mjs";

const site = await openSite();
const user = await User.forFile(site, "?controllers=all");
const { page, main } = user;
const log = main.getByRole("group", { name: "Log", exact: true });

const shows = (text) => until(`the log is ${JSON.stringify(text)}`, async () => (await log.textContent()) === text);
const script = (name, text) => ({ name, image: "busybox", command: ["sh", "-c", text] });

async function control(route, body) {
  const { status } = await pageFetch(page, "POST", `/_kubepen/${route}`, body);
  assert.equal(status, 200);
}

async function open(name, ...containers) {
  await control("clock", { frozen: true });
  await user.apply({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec: { containers } });
  await user.go(`#/kinds/core/v1/Pod/objects/default/${name}`);
}

test("a log grows as its script writes, stays text, and outlives the service worker", async () => {
  const counter = script("counter", 'i=0; while true; do echo "<b>$i</b>"; i=$((i+1)); sleep 5; done');
  await open("two", counter, { name: "web", image: "nginx" });
  await shows("<b>0</b>\n");
  await control("clock", { advance: "10s" });
  await shows("<b>0</b>\n<b>1</b>\n<b>2</b>\n");
  assert.equal(await log.locator("b").count(), 0);

  await stopWorkers(page);
  await control("clock", { advance: "5s" });
  await shows("<b>0</b>\n<b>1</b>\n<b>2</b>\n<b>3</b>\n");

  await main.getByLabel("Container", { exact: true }).selectOption("web");
  await sees(log, "was not run");
  await control("logs", { pod: "two", container: "web", lines: ["GET / 200"] });
  await sees(log, "GET / 200");
});

test("the log follows a restart, and the previous run can be chosen", async () => {
  await open("restarting", script("c", "date +%s; sleep 30; echo failing; exit 1"));
  await sees(log, /^\d+\n$/);
  const first = await log.textContent();
  await main.getByLabel("Previous run").check();
  await sees(main, 'previous terminated container "c" in pod "restarting" not found');
  await control("clock", { advance: "45s" });
  await shows(`${first}failing\n`);
  await main.getByLabel("Previous run").uncheck();
  await sees(log, /^\d+\n$/);
  assert.notEqual(await log.textContent(), first);
});
