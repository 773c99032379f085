// What the hosts' browser tests share: an empty page that loads kubepen.js, and a server whose sw.js can be spied on.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { dist, serveFiles } from "../../test/browser.mjs";

export const configMaps = "/api/v1/namespaces/default/configmaps";

export const configMap = (name, data = {}) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });

export const namesIn = (list) => list.items.map((item) => item.metadata.name);

/** The bytes of a text, one to a character, as a header takes them. */
export const utf8 = (text) => Buffer.from(text).toString("latin1");

/** Sends each user's name with `send(path, init)`, which gives a Response, and gives who the cluster took the sender for. */
export async function whoArrives(send, names) {
  const arrived = [];
  for (const name of names) {
    const headers = { "content-type": "application/json", "impersonate-user": name, "impersonate-group": name };
    const response = await send("/apis/authentication.k8s.io/v1/selfsubjectreviews", {
      method: "POST",
      headers,
      body: "{}",
    });
    const { status, code } = await response.json();
    arrived.push(code ?? `${status.userInfo.username} in ${status.userInfo.groups[0]}`);
  }
  return arrived;
}

/** Names as headers, and what `whoArrives` must give for them. */
export const sentNames = [...["josé", "李明", "🙂 à"].map(utf8), "josé", ""];
export const arrivedNames = ["josé in josé", "李明 in 李明", "🙂 à in 🙂 à", 400, 400];

/** Serves dist/ and /empty.html. `prelude` is a function, or a list of them, that the service worker runs before its own code. */
export async function serveWithEmptyPage({ prelude, pages, ...options } = {}) {
  const calls = [prelude].flat().map((work) => `(${work})();\n`);
  const worker = prelude && { "/sw.js": `${calls.join("")}${await readFile(join(dist, "sw.js"), "utf8")}` };
  const empty = '<!doctype html><title>Empty</title><link rel="icon" href="data:,">';
  return serveFiles({ ...options, pages: { "/empty.html": empty, ...worker, ...pages } });
}

/** Calls intercept() or createCluster() in the page, and leaves the handle in `window.cluster`. */
export function start(page, how = "intercept", options = {}, script = "/kubepen.js") {
  return page.evaluate(
    async ([how, options, script]) => {
      window.kubepen = await import(script);
      window.cluster = await window.kubepen[how](options);
      return { shared: window.cluster.shared, fallback: window.cluster.fallback };
    },
    [how, options, script],
  );
}

export async function newTab(page) {
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  return tab;
}

/** Opens a watch with the page's plain fetch. `window.watch` has its `events` so far, and how it `ended`. */
export function openWatch(page, path) {
  return page.evaluate(async (path) => {
    const response = await fetch(path);
    const watch = { events: [], ended: undefined };
    window.watch = watch;
    const read = async () => {
      let unfinished = "";
      for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
        const lines = (unfinished + text).split("\n");
        unfinished = lines.pop();
        watch.events.push(...lines.map((line) => JSON.parse(line)));
      }
    };
    read().then(
      () => Object.assign(watch, { ended: "cleanly" }),
      () => Object.assign(watch, { ended: "with an error" }),
    );
    return response.status;
  }, path);
}

/** Waits for this many events of the page's watch, and gives each as "TYPE name". */
export async function watched(page, count) {
  await page.waitForFunction((count) => window.watch.events.length >= count, count, { polling: 50 });
  return page.evaluate(() => window.watch.events.map(({ type, object }) => `${type} ${object.metadata.name}`));
}

export async function watchEnd(page) {
  return (await page.waitForFunction(() => window.watch.ended, undefined, { polling: 50 })).jsonValue();
}
