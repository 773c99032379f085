// Measures the terminal in Node, beside a native kubectl ($KUBECTL, or the one on the path). `make bench` runs it.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { dist, kubepen } from "../test/browser.mjs";
import { median } from "./median.mjs";

const kubectl = process.env.KUBECTL ?? "kubectl";
const pods = 10;

// The native kubectl talks to `kubepen api`, which starts this script again with a kubeconfig.
if (process.argv[2] !== "inside") {
  const api = [
    "api",
    "--controllers",
    "all",
    "--",
    process.execPath,
    "--expose-gc",
    fileURLToPath(import.meta.url),
    "inside",
  ];
  const [status] = await once(spawn(kubepen, api, { stdio: "inherit" }), "exit");
  process.exit(status);
}

const { createCluster } = await import(pathToFileURL(join(dist, "kubepen.js")));
const cluster = await createCluster({ controllers: "all" });
const cache = mkdtempSync(join(tmpdir(), "kubepen-bench-"));
const native = (line) => execFileSync(kubectl, line.split(" "), { env: { ...process.env, KUBECACHEDIR: cache } });
async function ours(line) {
  const { stderr, exitCode } = await cluster.run(`kubectl ${line}`);
  if (exitCode !== 0) throw new Error(stderr);
}

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

async function megabytes() {
  await sleep(2000);
  globalThis.gc();
  return process.memoryUsage.rss() / 1e6;
}

const start = await timed(() => cluster.run("true"));
for (const line of [`create deployment web --image nginx --replicas ${pods}`, "rollout status deployment/web"]) {
  native(line);
  await ours(line);
}

// In turn, and with a pause as between a reader's commands, so that both meet the same machine.
const times = { ours: [], native: [] };
for (let i = 0; i < 40; i++) {
  await sleep(100);
  times.ours.push(await timed(() => ours("get pods")));
  await sleep(100);
  times.native.push(await timed(() => native("get pods")));
}

const mixed = [
  "get pods",
  "get deployment web -o yaml",
  "describe service kubernetes",
  "auth can-i get pods",
  "version",
];
const memory = {};
for (let count = times.ours.length + 3; count <= 1000; count++) {
  await ours(mixed[count % mixed.length]);
  if (count === 100 || count === 1000) memory[count] = await megabytes();
}
await cluster.close();
rmSync(cache, { recursive: true });

const row = (name, one, other, unit) =>
  console.log(`| ${name} | ${one.toFixed(0)} ${unit} | ${other.toFixed(0)} ${unit} | ${(one / other).toFixed(2)} |`);
console.log(
  `The terminal starts in ${start.toFixed(0)} ms.\n\n| | the terminal | beside | ratio |\n| --- | --- | --- | --- |`,
);
row(
  `\`kubectl get pods\` with ${pods} Pods, beside the native kubectl`,
  median(times.ours),
  median(times.native),
  "ms",
);
row("the process's memory after 1,000 commands, beside that after 100", memory[1000], memory[100], "MB");
