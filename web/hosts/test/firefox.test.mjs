// The main journey in Firefox. Playwright drives only its own build, so the page runs the steps and reports back.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import test from "node:test";
import { dist } from "../../test/browser.mjs";
import { inFirefox, startFirefox } from "../../test/firefox.mjs";
import { runUndriven } from "../../test/undriven.mjs";
import { arrivedNames, sentNames, whoArrives } from "./pages.mjs";

const preferences = {
  // Firefox then stops the worker soon after the page leaves it alone.
  "dom.serviceWorkers.idle_timeout": 5000,
  "dom.serviceWorkers.idle_extended_timeout": 30_000,
};

/** Runs in the playground's page, on the first visit and again after its reload. */
async function journey(whoArrives, names) {
  const pods = "/api/v1/namespaces/default/pods";
  const until = async (holds) => {
    while (!(await holds())) await new Promise((resolve) => setTimeout(resolve, 50));
  };
  const send = (method, path, type, body) =>
    fetch(path, { method, body: JSON.stringify(body), headers: { "content-type": `application/${type}` } });
  const seen = JSON.parse(sessionStorage.seen ?? "{}");

  if (location.pathname === "/empty.html") {
    // No page uses the cluster now, and a worker holds its lock for as long as it lives.
    await until(async () => (await navigator.locks.query()).held.length === 0);
    location.href = "/?controllers=none";
    return undefined;
  }
  setInterval(() => navigator.serviceWorker.controller?.postMessage("ping"), 200);
  await until(async () => navigator.serviceWorker.controller && (await fetch("/version")).ok);
  if (seen.events) {
    seen.afterStop = (await (await fetch(`${pods}/web`)).json()).metadata.labels;
    return seen;
  }

  const watch = (await fetch(`${pods}?watch=true`)).body.pipeThrough(new TextDecoderStream()).getReader();
  const pod = { metadata: { name: "web" }, spec: { containers: [{ name: "web", image: "nginx" }] } };
  seen.created = (await send("POST", pods, "json", pod)).status;
  seen.patched = (await send("PATCH", `${pods}/web`, "merge-patch+json", { metadata: { labels: { a: "b" } } })).status;
  let text = "";
  while (text.split("\n").length < 3) text += (await watch.read()).value;
  seen.events = text.split("\n", 2).map((line) => JSON.parse(line).type);
  await watch.cancel();
  seen.names = await whoArrives((...args) => fetch(...args), names);
  sessionStorage.seen = JSON.stringify(seen);
  location.href = "/empty.html";
  return undefined;
}

test("Firefox goes through create, watch, patch, a stopped worker and a new load", inFirefox, async (t) => {
  const tag = '<script type="module" src="/journey.js"></script>';
  const pages = {
    "/": (await readFile(join(dist, "index.html"), "utf8")).replace("</head>", `${tag}</head>`),
    "/empty.html": `<!doctype html>${tag}`,
    "/journey.js": `const seen = await (${journey})(${whoArrives}, ${JSON.stringify(sentNames)}).catch((error) => ({ error: String(error) }));
      if (seen) fetch("/report", { method: "POST", body: JSON.stringify(seen) });`,
  };
  const start = (profile, url) => startFirefox(profile, url, preferences);
  const { report, requests } = await runUndriven({ pages, start, signal: t.signal });

  assert.deepEqual(report, {
    created: 201,
    patched: 200,
    events: ["ADDED", "MODIFIED"],
    names: arrivedNames,
    afterStop: { a: "b" },
  });
  assert.deepEqual(
    requests.filter((request) => / \/(api|version|openapi|_kubepen)/.test(request)),
    [],
  );
});
