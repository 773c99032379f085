// Installs Kubepen in each way that docs/install.md gives, outside the checkout, and has each do its main job.
// The archive and the tarball are those of `make package`; the other ways take the last commit.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { root } from "../../web/test/browser.mjs";

const modulePath = "github.com/kubepen/kubepen";
const notices = "THIRD-PARTY-NOTICES.txt";
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const go = JSON.parse(execFileSync("go", ["env", "-json"], { encoding: "utf8" }));

/** An empty folder, and ways to work in it. */
function workplace(t) {
  const folder = mkdtempSync(join(tmpdir(), "kubepen-install-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  // A child must not take itself for a part of this test run, or of the make that started it.
  const { NODE_TEST_CONTEXT, MAKEFLAGS, MAKELEVEL, KUBEPEN_KUBECONFIG, ...env } = process.env;
  const path = (...names) => join(folder, ...names);
  function run(program, args, { status = 0, ...moreEnv } = {}) {
    const options = { cwd: folder, env: { ...env, ...moreEnv }, encoding: "utf8", maxBuffer: 1 << 26 };
    const result = spawnSync(program, args, options);
    const output = `${result.error ?? ""}${result.stdout}${result.stderr}`;
    assert.equal(result.status, status, `${program} ${args.join(" ")}\n${output}`);
    return output;
  }
  /** Gives a git URL for the last commit, and makes Go fetch the module from there. */
  function repository() {
    run("git", ["init", "--quiet", "--bare", "--initial-branch=main", "kubepen.git"]);
    run("git", ["-C", "kubepen.git", "fetch", "--quiet", "--update-shallow", root, "HEAD:main"]);
    const url = pathToFileURL(path("kubepen.git")).href;
    Object.assign(env, {
      GOPRIVATE: modulePath,
      GIT_CONFIG_COUNT: "1",
      GIT_CONFIG_KEY_0: `url.${url}.insteadOf`,
      GIT_CONFIG_VALUE_0: `https://${modulePath}`,
    });
    return url;
  }
  writeFileSync(path("package.json"), '{"private": true, "type": "module"}');
  return { path, run, repository, env };
}

const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: nginx}]}}";
const podPath = "/api/v1/namespaces/default/pods/web";

/** The command answers on a port, and its site's engine and terminal run. */
function checkCommand({ path, run }, kubepen) {
  assert.ok(run(kubepen, ["version"]).startsWith(`kubepen ${version} `));
  writeFileSync(path("pod.yaml"), pod);
  const overPort = `
    const [server] = require("fs").readFileSync(process.env.KUBECONFIG, "utf8").match(/http:.*/);
    fetch(server + "${podPath}", { headers: { authorization: "Bearer t" } }).then((r) => r.text()).then(console.log)`;
  const api = ["api", "--plain-http", "--token", "t", "-f", "pod.yaml", "--"];
  assert.match(run(kubepen, [...api, "node", "--input-type=commonjs", "-e", overPort]), /"dnsPolicy": ?"ClusterFirst"/);

  const exported = run(kubepen, ["export", "site"]);
  assert.match(readFileSync(path("site", "index.html"), "utf8"), /<script/);
  const inEngine = `
    import { createCluster } from "./site/kubepen.js";
    const cluster = await createCluster();
    await cluster.apply("--- \\n${pod}");
    console.log((await cluster.run("kubectl get pod web -o json")).stdout)`;
  assert.match(run("node", ["--input-type=module", "-e", inEngine]), /"dnsPolicy": "ClusterFirst"/);
  return exported;
}

/** The package passes the Node example's tests, has types, and brings its service worker and its notices. */
function checkPackage({ path, run }, source) {
  run("npm", ["install", "--no-audit", "--no-fund", source]);
  cpSync(join(root, "examples", "node-client"), path(), { recursive: true });
  assert.match(run("node", ["--test", "--test-reporter=tap", "client.test.mjs"]), /# pass [1-9]/);
  const withKubectl = `
    import { createCluster } from "kubepen";
    console.log((await (await createCluster()).run("kubectl get namespace default -o name")).stdout)`;
  assert.match(run("node", ["--input-type=module", "-e", withKubectl]), /^namespace\/default$/m);

  writeFileSync(
    path("typed.ts"),
    `import { createCluster } from "kubepen";
    const cluster = await createCluster({ controllers: "all" });
    // @ts-expect-error: an untyped package would accept this.
    await cluster.addFault({ action: "explode" });`,
  );
  const strictly = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"];
  run(join(root, "node_modules", ".bin", "tsc"), [...strictly, "typed.ts"]);

  mkdirSync(path("public"));
  run(path("node_modules", ".bin", "kubepen-sw"), ["public"]);
  const packaged = (name) => readFileSync(path("node_modules", "kubepen", "dist", name), "utf8");
  assert.equal(readFileSync(path("public", "sw.js"), "utf8"), packaged("sw.js"));
  assert.match(packaged(notices), /^k8s\.io\/apimachinery .*^lit |^lit .*^k8s\.io\/apimachinery /ms);
}

test("archive", (t) => {
  const place = workplace(t);
  place.run("tar", ["-xzf", join(root, "bin", `kubepen-${version}-${go.GOOS}-${go.GOARCH}.tar.gz`)]);
  assert.match(readFileSync(place.path(notices), "utf8"), /^github\.com\/spf13\/cobra /m);
  assert.doesNotMatch(checkCommand(place, place.path("kubepen")), /Building the site/);
});

test("tarball", (t) => checkPackage(workplace(t), join(root, "bin", `kubepen-${version}.tgz`)));

test("npm-git", (t) => {
  const place = workplace(t);
  checkPackage(place, `git+${place.repository()}`);
});

test("make-install", (t) => {
  const place = workplace(t);
  place.run("git", ["clone", "--quiet", place.repository(), "clone"]);
  place.run("make", ["-C", "clone", "install", `PREFIX=${place.path("my prefix")}`]);
  rmSync(place.path("clone"), { recursive: true });
  assert.doesNotMatch(checkCommand(place, place.path("my prefix", "bin", "kubepen")), /Building the site/);
});

test("go-get", (t) => {
  const { path, run, repository } = workplace(t);
  repository();
  cpSync(join(root, "examples", "controller"), path(), { recursive: true });
  const own = readFileSync(path("controller_test.go"), "utf8").replace(`${modulePath}/examples/`, "example.com/");
  writeFileSync(path("controller_test.go"), own);
  run("go", ["mod", "init", "example.com/controller"]);
  run("go", ["get", `${modulePath}/core/kubepentest@main`]);
  run("go", ["mod", "tidy"]);
  assert.doesNotMatch(run("go", ["list", "-m", "all"]), / v0\.0\.0$/m);
  assert.match(run("go", ["test", "."]), /^ok/m);
});

test("go-install", (t) => {
  const place = workplace(t);
  place.repository();
  place.run("go", ["install", `${modulePath}/server/kubepen@main`], { GOBIN: place.path() });
  // The site goes to a new cache, and Go's own stays where it is.
  Object.assign(place.env, { XDG_CACHE_HOME: place.path("cache"), GOCACHE: go.GOCACHE });
  const kubepen = place.path("kubepen");
  assert.match(place.run(kubepen, ["export", "site"], { PATH: place.path(), status: 1 }), /needs npm/);
  assert.match(checkCommand(place, kubepen), /Building the site, once/);
  assert.doesNotMatch(place.run(kubepen, ["export", "again"], { PATH: place.path() }), /Building the site/);
});
