// Times requests beside the least that a service worker can do, and prints a table. `make bench` runs it. Nothing
// watches this Chromium: Playwright would cost each side the same, which would bring their ratio closer to 1.

import { spawn } from "node:child_process";
import { launchOptions, patience } from "../test/browser.mjs";
import { runUndriven } from "../test/undriven.mjs";
import { median } from "./median.mjs";
import { pages } from "./pages.mjs";
import { pod, pods, server } from "./site.mjs";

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
  await fetch("/report", { method: "POST", body: JSON.stringify(result) });`;

const flags = [
  "--headless",
  "--no-sandbox",
  "--no-first-run",
  "--disable-dev-shm-usage",
  // The browser's own services reach no network.
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** The peer's worker, with its constant sent as Kubepen sends a small answer to a get. */
const streamedFloor = pages["/floor/sw.js"].replace(
  'new Response("x".repeat(2000),',
  "new Response(new ReadableStream({ start(to) { to.enqueue(new Uint8Array(2000)); to.close(); } }),",
);
if (streamedFloor === pages["/floor/sw.js"]) throw new Error("The peer's worker has changed.");

/** Opens one of `pages`, and gives each batch's mean time for a get and for a create, in milliseconds. */
async function timeRequests(path, replaced) {
  const { executablePath, args } = launchOptions();
  const { report } = await runUndriven({
    pages: { ...pages, ...replaced, [path]: pages[path].replace("</script>", () => `${script}</script>`) },
    start: (profile, url) =>
      spawn(executablePath, [...args, ...flags, `--user-data-dir=${profile}`, new URL(path, url).href], {
        stdio: "ignore",
      }),
    signal: AbortSignal.timeout(patience),
  });
  if (report.error) throw new Error(`${path}: ${report.error}`);
  return report;
}

// Each browser has a server of its own.
await server.close();

const samples = [];
for (let round = 0; round < Number(process.env.KUBEPEN_ROUNDS ?? 5); round++) {
  samples.push({
    floor: await timeRequests("/floor/page.html"),
    own: await timeRequests("/kubepen.html"),
    streamed: await timeRequests("/floor/page.html", { "/floor/sw.js": streamedFloor }),
  });
}

console.log("\n| request | Kubepen | compared with | its time | ratio |\n| --- | --- | --- | --- | --- |");
for (const [title, request, peerTitle, peer] of [
  ["a get", "get", "a worker that responds with a constant", "floor"],
  ["a get", "get", "a worker that streams a constant", "streamed"],
  ["a stored create", "create", "a worker that commits one record", "floor"],
]) {
  const [own, other] = ["own", peer].map((side) => median(samples.flatMap((sample) => sample[side][request])));
  console.log(
    `| ${title} | ${own.toFixed(2)} ms | ${peerTitle} | ${other.toFixed(2)} ms | ${(own / other).toFixed(2)} |`,
  );
}
