// Times requests in a Chromium that nothing watches. Playwright's watching costs Kubepen and its peer the same for each
// request, which would bring their ratio closer to 1.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { launchOptions, patience, serveFiles } from "../test/browser.mjs";
import { pages } from "./pages.mjs";
import { inNewFolder, pod, pods } from "./site.mjs";

/** Runs in the page. Requests go one at a time, and the first five batches of each kind only warm up. */
async function measure(path, named, unnamed) {
  async function time(url, init) {
    const means = [];
    for (let batch = 0; batch < 12; batch++) {
      const began = performance.now();
      for (let i = 0; i < 50; i++) {
        const response = await fetch(url, init);
        await response.arrayBuffer();
        if (!response.ok) throw new Error(`${url} answered ${response.status}`);
      }
      means.push((performance.now() - began) / 50);
    }
    return means.slice(5);
  }
  const post = (object) => ({
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(object),
  });
  await fetch(path, post(named));
  // The browser's own start, and the storing of the engine, are over by then.
  await new Promise((resolve) => setTimeout(resolve, 3000));
  return { get: await time(`${path}/${named.metadata.name}`), create: await time(path, post(unnamed)) };
}

const script = `
  const given = ${JSON.stringify([pods, pod({ name: "web" }), pod({ generateName: "web-" })])};
  const result = await (${measure})(...given).catch((error) => ({ error: error.message }));
  await fetch("/result", { method: "POST", body: JSON.stringify(result) });`;

const flags = [
  "--headless",
  "--no-sandbox",
  "--no-first-run",
  "--disable-dev-shm-usage",
  // The browser's own services reach no network.
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** Opens one of `pages`, and gives each batch's mean time for a get and for a create, in milliseconds. */
export async function timeRequests(path) {
  const reports = new EventTarget();
  const server = await serveFiles({
    pages: { ...pages, [path]: pages[path].replace("</script>", () => `${script}</script>`) },
    async handle(request, response) {
      if (request.url !== "/result") return false;
      reports.dispatchEvent(new CustomEvent("report", { detail: await json(request) }));
      return response.end();
    },
  });
  const { error, ...times } = await inNewFolder(async (folder) => {
    const { executablePath, args } = launchOptions();
    const url = new URL(path, server.url).href;
    const browser = spawn(executablePath, [...args, ...flags, `--user-data-dir=${folder}`, url], { stdio: "ignore" });
    const exited = once(browser, "exit");
    try {
      const [{ detail }] = await once(reports, "report", { signal: AbortSignal.timeout(patience) });
      return detail;
    } finally {
      browser.kill();
      await exited;
    }
  }).finally(server.close);
  if (error) throw new Error(`${path}: ${error}`);
  return times;
}
