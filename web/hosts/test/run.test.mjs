// cluster.run in Node. wasm/terminal/parity compares its answers with those of the real programs.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import test, { after } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { dist, patience, until } from "../../test/browser.mjs";

const library = pathToFileURL(join(dist, "kubepen.js")).href;
const { createCluster } = await import(library);

const cluster = await createCluster({ controllers: "cloud" });
after(cluster.close);

/** Gives what a script prints, which must succeed. */
async function printed(script, options) {
  const { stdout, stderr, exitCode } = await cluster.run(script, options);
  assert.equal(exitCode, 0, `${script}\n${stderr}`);
  return stdout;
}

/** Runs a script until the cluster has seen a request that `isSign` takes, and then interrupts it. */
async function interrupted(script, isSign, options) {
  await cluster.clearRequests();
  const stop = new AbortController();
  const running = cluster.run(script, { ...options, signal: stop.signal });
  await until("the request is made", async () => (await cluster.requests()).some(isSign));
  stop.abort();
  return running;
}

const settings = (name, word) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: {word: ${word}}\n`;

test("a script gets files and input, and gives its two streams and its status", async () => {
  const options = { files: { "deep/a.yaml": settings("a", "größe") }, stdin: settings("b", "two") };
  assert.deepEqual(await cluster.run("kubectl apply -f deep -f - && kubectl get configmap none", options), {
    stdout: "configmap/a created\nconfigmap/b created\n",
    stderr: 'Error from server (NotFound): configmaps "none" not found\n',
    exitCode: 1,
  });
  assert.equal(await printed("kubectl get configmap a -o jsonpath={.data.word}"), "größe");
});

test("calls run in turn and share a shell, which another cluster does not see", async (t) => {
  const calls = [
    cluster.run("mkdir own; cd own; word=first; alias k=kubectl; sleep 0.1; cat ../note", { files: { note: "one" } }),
    cluster.run("k get namespace default -o name; echo $word; cat ../note; cd", { files: { "../note": "two" } }),
  ];
  const texts = (await Promise.all(calls)).map(({ stdout }) => stdout);
  assert.deepEqual(texts, ["one", "namespace/default\nfirst\ntwo"]);

  const other = await createCluster({ controllers: "none" });
  t.after(other.close);
  assert.equal((await other.run('echo "[$word]"; ls')).stdout, "[]\n");
});

test("a call that is aborted while it waits ends at once, and writes no file", async () => {
  const [stopFirst, stopSecond] = [new AbortController(), new AbortController()];
  const first = cluster.run("sleep 1000", { signal: stopFirst.signal });
  const second = cluster.run("echo never", { files: { unwritten: "" }, signal: stopSecond.signal });
  stopSecond.abort();
  assert.deepEqual(await second, { stdout: "", stderr: "", exitCode: 130 });
  stopFirst.abort();
  assert.equal((await first).exitCode, 130);
  assert.equal(await printed("test -e unwritten || echo absent"), "absent\n");
});

test("one command leaves no flag, variable or status to the next", async () => {
  const first = await cluster.run("HELM_NAMESPACE=x helm env HELM_NAMESPACE; kubectl -v 6 --as nobody -n x get pods");
  assert.deepEqual([first.stdout, first.exitCode], ["x\n", 1]);
  assert.match(first.stderr, /verb="GET"/);
  assert.deepEqual(await cluster.run("helm env HELM_NAMESPACE; kubectl auth whoami -o jsonpath={..username}"), {
    stdout: "default\nadmin",
    stderr: "",
    exitCode: 0,
  });
});

test("commands do not repeat each other's chance", async () => {
  const files = { "dice/Chart.yaml": chart("dice"), "dice/templates/a.yaml": "a: {{ randInt 0 1000000000 }}" };
  const throws = await printed("for i in 1 2 3; do helm template dice | grep a:; done", { files });
  assert.equal(new Set(throws.trim().split("\n")).size, 3);
});

function chart(name) {
  return `{apiVersion: v2, name: ${name}, version: 1.0.0}`;
}

test("the cluster gets the headers that Fetch would drop or join", async () => {
  const who = "kubectl auth whoami --as josé --as-group a --as-group b,c -o jsonpath={.status.userInfo}";
  const { username, groups } = JSON.parse(await printed(who));
  assert.deepEqual([username, groups], ["josé", ["a", "b,c", "system:authenticated"]]);
  assert.match((await cluster.requests()).at(-1).userAgent, /^kubectl\/v1\.37\./);
  assert.match((await cluster.run("kubectl --token wrong get pods")).stderr, /Unauthorized/);
});

test("exec carries both directions and the status, and RBAC decides who may", async () => {
  await printed("kubectl run web --image nginx && kubectl wait --for condition=Ready pod/web");
  assert.deepEqual(await cluster.run("echo hello | kubectl exec -i web -- sh -c 'cat; exit 3'"), {
    stdout: "hello\n",
    stderr: "command terminated with exit code 3\n",
    exitCode: 3,
  });
  await printed("kubectl create rolebinding reader --clusterrole view --user reader");
  assert.match(
    (await cluster.run("kubectl exec web --as reader -- env")).stderr,
    /cannot create resource "pods\/exec"/,
  );
});

test("kubectl proxy listens on the terminal's own localhost, as its user", async () => {
  const script = "kubectl proxy --port 8080 --as nobody >/dev/null & curl -s localhost:8080/api/v1/pods; kill %%; wait";
  assert.match((await cluster.run(script)).stdout, /User \\"nobody\\" cannot list/);
  assert.match((await cluster.run("curl localhost:8080/api")).stderr, /nothing in this terminal listens on/);
});

test("what needs a network says why it fails, and what to do", async () => {
  for (const script of [
    "kubectl apply -f https://project.example/pod.yaml",
    "kubectl apply -k https://project.example/team/repository//base?ref=v1",
    "kubectl --server https://project.example get pods",
    "helm repo add charts https://project.example",
    "helm install app oci://project.example/app",
    "curl https://project.example",
  ]) {
    const { stderr, exitCode } = await cluster.run(script);
    assert.notEqual(exitCode, 0, script);
    assert.match(stderr, /sends nothing to project\.example\. .*add it to the terminal's files/, script);
  }
  assert.match((await cluster.run("kubectl port-forward web 80")).stderr, /no port can be forwarded/);
  assert.match((await cluster.run("kubectl edit configmap a")).stderr, /there is no editor here/);
});

test("a signal ends a watch, and a loop, and keeps the shell", async () => {
  const watching = await interrupted("kubectl get configmaps -w -o name", ({ verb }) => verb === "watch");
  assert.equal(watching.exitCode, 130);
  assert.match(watching.stdout, /^configmap\/a$/m);

  const looping = await interrupted("kept=yes; kubectl get secrets; while :; do :; done", isOfSecrets);
  assert.equal(looping.exitCode, 130);
  assert.equal(await printed("echo $kept"), "yes\n");
  assert.equal((await cluster.run("echo never", { signal: AbortSignal.abort() })).stdout, "");
});

function isOfSecrets({ resource }) {
  return resource === "secrets";
}

test("an interrupted helm install marks its release as failed", async () => {
  const pod =
    "{apiVersion: v1, kind: Pod, metadata: {name: slow}, spec: {nodeName: none, containers: [{name: a, image: a}]}}";
  const files = { "slow/Chart.yaml": chart("slow"), "slow/templates/pod.yaml": pod };
  await interrupted("helm install slow ./slow --wait", ({ verb }) => verb === "watch", { files });
  assert.equal(JSON.parse(await printed("helm status slow -o json")).info.status, "failed");
});

test("a template that never ends is stopped, and the files, variables and cluster stay", async () => {
  const endless =
    '{{ $_ := lookup "v1" "Pod" "default" "sign" }}{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}';
  const files = { "endless/Chart.yaml": chart("endless"), "endless/templates/a.yaml": endless };
  await printed("before=kept; mkdir -p place; cd place", { files });
  const stop = new AbortController();
  const script = "echo written >file; helm template ../endless --dry-run=server";
  const running = cluster.run(script, { signal: stop.signal });
  await until("the lookup is answered", async () =>
    (await cluster.requests()).some(({ name, code }) => name === "sign" && code === 404),
  );
  // The answer is then on its way to the Worker, ahead of the signal.
  await cluster.settled();
  stop.abort();
  const { stderr, exitCode } = await running;
  assert.equal(exitCode, 130);
  assert.match(stderr, /the shell starts again/);
  assert.equal(
    await printed("echo $before; cat file; kubectl get configmap a -o name; cd"),
    "kept\nwritten\nconfigmap/a\n",
  );
});

test("a program that crashes takes only its own command with it", async () => {
  const files = { "huge/Chart.yaml": chart("huge"), "huge/templates/a.yaml": '{{ repeat 5000000000 "a" }}' };
  const { stdout } = await cluster.run("helm template huge 2>/dev/null || echo failed; helm version --short", {
    files,
  });
  assert.match(stdout, /^failed\nv4\./);
});

test("bad options and too much output are refused, with the cause", async () => {
  await assert.rejects(cluster.run("ls", { input: "" }), /run has no option "input"/);
  await assert.rejects(cluster.run("ls", { files: { a: 1 } }), /The file a must be a string/);
  await assert.rejects(cluster.run("ls", { files: { "note/below": "" } }), /note.*ot a directory/);
  await assert.rejects(
    cluster.run("while :; do cat wide; done", { files: { wide: "a".repeat(1 << 20) } }),
    /more than 64 MiB/,
  );
});

test("closing a cluster ends its script, and an idle shell lets Node end", async () => {
  const program = `
    import { createCluster } from ${JSON.stringify(library)};
    const [idle, closing] = [await createCluster(), await createCluster()];
    await Promise.all([idle.run("true"), closing.run("true")]);
    const running = closing.run("sleep 1000").catch((error) => console.log(error.message));
    await closing.close();
    await running;`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], {
    timeout: patience,
  });
  assert.equal(stdout, "The cluster is closed.\n");
});
