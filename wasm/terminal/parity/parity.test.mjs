// Runs each command of commands.txt twice: by cluster.run, and with Bash and the real kubectl and Helm against
// `kubepen api`. Both must print the same and end the same. KUBECTL and HELM name the real programs.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import test, { after } from "node:test";
import { pathToFileURL } from "node:url";
import { dist, kubepen, patience, until } from "../../../web/test/browser.mjs";
import { masked } from "./masks.mjs";

const { KUBECTL, HELM } = process.env;
assert.ok(KUBECTL && HELM, "Set KUBECTL and HELM, or run `make test-terminal`.");

// kubectl tells ages by the machine's clock. From this far back it gives whole years, which no run outlasts.
const clock = `${new Date(Date.now() - 20.5 * 365 * 86_400_000).toISOString().slice(0, 10)}T00:00:00Z`;
const seed = 17;

const folder = await mkdtemp(join(tmpdir(), "kubepen-parity-"));
const home = join(folder, "user");
const kubeconfig = join(home, ".kube", "config");
await mkdir(join(home, ".kube"), { recursive: true });
await mkdir(join(folder, "bin"));
await symlink(resolve(KUBECTL), join(folder, "bin", "kubectl"));
await symlink(resolve(HELM), join(folder, "bin", "helm"));

const flags = ["--controllers", "cloud", "--seed", `${seed}`, "--kubeconfig", kubeconfig];
const server = spawn(kubepen, ["api", ...flags], { stdio: ["ignore", "ignore", "inherit"] });
after(async () => {
  if (server.kill()) await once(server, "exit");
  await rm(folder, { recursive: true });
});
await until("kubepen api has started", () => existsSync(kubeconfig));

function real(script) {
  const env = { HOME: home, PATH: `${home}/bin:${folder}/bin:/usr/bin:/bin`, LC_ALL: "C", TZ: "UTC" };
  const options = { cwd: home, env, timeout: patience, maxBuffer: 64 << 20 };
  return new Promise((done) => {
    const bash = execFile("bash", ["--norc", "-O", "expand_aliases", "-c", script], options, (_, stdout, stderr) =>
      done({ stdout, stderr, exitCode: bash.exitCode }),
    );
    bash.stdin.end();
  });
}

const { createCluster } = await import(pathToFileURL(join(dist, "kubepen.js")).href);
const cluster = await createCluster({ controllers: "cloud", seed });
after(cluster.close);
const ours = (script) => cluster.run(script, { signal: AbortSignal.timeout(patience) });

/** Sends a request to both clusters' own routes. */
async function control(route, body) {
  const path = `/_kubepen/${route}`;
  const [answer, { exitCode, stderr }] = await Promise.all([
    cluster.fetch(path, body && { method: "POST", body }),
    real(body ? `kubectl create --raw ${path} -f - <<<'${body}'` : `kubectl get --raw ${path}`),
  ]);
  assert.ok(answer.ok, await answer.text());
  assert.equal(exitCode, 0, stderr);
}

await control("clock", JSON.stringify({ now: clock }));
await control("reset", "{}");
const address = /server: https:\/\/(\S+)/.exec(await readFile(kubeconfig, "utf8"))[1];

async function compare(script) {
  const [here, there] = await Promise.all([ours(script), real(script)]);
  assert.deepEqual(masked(here, script, {}), masked(there, script, { home, address }));
  return there;
}

// A command is a line and the indented ones after it. It must succeed, unless it ends with the comment "fails".
const text = await readFile(new URL("commands.txt", import.meta.url), "utf8");
const commands = text.match(/^[^#\s].*(\n {2}.*)*/gm).map((command) => command.replaceAll("\n  ", "\n"));

for (const command of commands) {
  const [, wait] = /^later (\w+)$/.exec(command) ?? [];
  test(command.split("\n")[0], async () => {
    await control("settled");
    if (wait) return control("clock", JSON.stringify({ advance: wait }));
    const { exitCode, stderr } = await compare(command);
    assert.equal(exitCode !== 0, command.endsWith("# fails"), `It ended with ${exitCode} on both sides. ${stderr}`);
  });
}

test("every subcommand that kubectl's help lists is among the commands, and has the same help", async () => {
  const subcommands = ["kubectl"];
  for (const name of subcommands) {
    const { stdout } = await compare(`${name} --help`);
    for (const [, list] of stdout.matchAll(/^\w.*Commands.*:\n((?: {2}.*\n)+)/gm))
      for (const [, word] of list.matchAll(/^ {2}(\S+)/gm)) subcommands.push(`${name} ${word}`);
  }
  const isUsed = (name) => commands.some((command) => new RegExp(`${name}(?![\\w-])`).test(command));
  assert.deepEqual(
    subcommands.filter((name) => !isUsed(name)),
    [],
  );
  assert.ok(subcommands.length > 100, `Only ${subcommands.length} subcommands were found.`);
  assert.ok(commands.filter((command) => command.includes("kubectl ")).length >= 150);
});
