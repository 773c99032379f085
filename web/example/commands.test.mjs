// Tutorials in kubectl as a reader uses them. The tests share one page, and so one download of the terminal, and each
// brings its own blocks, as a single-page site does.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openSite, serveFiles, until } from "../test/browser.mjs";
import { answerOf, endingOf, press, run, runCommands, terminalOf, typeInTerminal, violationsIn } from "./reader.mjs";

const configMap = (text) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m}\ndata: {a: ${text}}`;
const pages = {
  "/docs/page.html": `<!doctype html><html lang="en"><title>Page</title><style>:root { color-scheme: light dark }</style>
    <script src="/kubepen-example.js" data-shell data-selector="code.language-http"
      data-mirror="https://project.example/examples/=examples"></script><main></main>`,
  "/docs/examples/m.yaml": configMap("mirrored"),
  "/docs/outside.txt": "outside",
};
let refuse = () => false;
const handle = (request, response) => {
  if (request.url === "/docs/examples/moved") return response.writeHead(302, { location: "../outside.txt" }).end();
  return refuse(request.url) && response.writeHead(503).end();
};
const site = await openSite(await serveFiles({ pages, handle }));
const page = await site.visit({ after }, "docs/page.html");

const block = (language, text, title = "") =>
  `<div class="highlight" title="${title}"><pre><code class="language-${language}">${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</code></pre></div>`;
const sh = (text) => block("sh", text);
const readValue = "kubectl get configmap m -o jsonpath='{.data.a}'";
const terminalFiles = () => site.requests.filter((request) => request.includes("terminal"));

async function show(...markup) {
  await page.locator("main").evaluate((main, html) => {
    main.innerHTML = html;
  }, markup.join(""));
  await page.locator(".panel").first().waitFor();
  return page.locator("kubepen-example").all();
}

async function edit(example, from, to) {
  await press(example, "Edit");
  const editor = example.getByRole("textbox");
  await editor.fill((await editor.inputValue()).replace(from, to));
}

test("the terminal is fetched only when commands are run, and xterm.js not even then", async () => {
  const markup = [
    block("text", "a", "a.txt"),
    block("http", "# @cluster page\nGET /api"),
    sh("kubectl get ns; cat a.txt"),
  ];
  const [, request, commands] = await show(...markup);
  assert.equal(await page.locator("main").innerHTML(), markup.join(""));
  await commands.getByRole("button", { name: "Terminal" }).hover();
  await run(request);
  assert.equal((await answerOf(request)).status, "200 OK");
  assert.deepEqual(terminalFiles(), []);

  for (refuse of [(path) => path.includes("terminal-steps"), (path) => /terminal-.*\.wasm\./.test(path)]) {
    assert.match((await runCommands(commands)).note, /could not be (downloaded|loaded|fetched)/);
  }
  refuse = () => false;
  assert.match((await runCommands(commands)).output, /^NAME +STATUS +AGE\ndefault +Active +0s\n.*\na\n$/s);
  assert.match((await runCommands(commands)).output, /^default +Active +10s$/m);
  assert.match((await runCommands(commands)).output, /^default +Active +10s$/m, "no time passes for a repeat");
  assert.deepEqual(
    terminalFiles().filter((request) => request.includes("terminal-view")),
    [],
  );
});

test("steps share the cluster, variables, the folder and files, and a reader's edit of a file takes effect", async () => {
  const [, file, apply, request, read] = await show(
    sh("mkdir work && cd work\nNAME=m"),
    block("yaml", configMap("one"), "m.yaml"),
    block("console", "$ kubectl apply \\\n> -f m.yaml\nstale output\n$ echo $NAME $PWD\nmore"),
    block("http", "# @cluster page\n# @show data\nGET /api/v1/namespaces/default/configmaps/m"),
    sh(readValue),
  );
  assert.deepEqual(await runCommands(read), {
    status: "Exit 0",
    output: "one",
    note: "Ran 3 earlier steps first.",
    warnings: [],
  });
  assert.equal(
    (await endingOf(apply)).output,
    "$ kubectl apply \\ …\nconfigmap/m created\n$ echo $NAME $PWD\nm /home/user/work\n",
  );
  assert.deepEqual((await answerOf(request)).documents, [{ data: { a: "one" } }]);
  assert.equal((await runCommands(read)).note, "");

  await edit(file, "one", '"<img src=x>"');
  assert.equal((await runCommands(read)).output, "<img src=x>");
  assert.equal(await read.locator("img").count(), 0);

  // A step that wrote starts from the cluster as it was before it.
  assert.match((await runCommands(apply)).output, /configmap\/m created/);
  assert.equal((await endingOf(read)).status, undefined);
  await press(file, "Reset");
  assert.equal((await endingOf(apply)).status, undefined);
  assert.equal(await file.getByRole("textbox").isVisible(), false);
});

test("a block explains its writes and its refused reads, and no other", async () => {
  const [example] = await show(
    sh("kubectl create deployment web --image=nginx\nkubectl get deployments\nkubectl get pods --as=dev"),
  );
  await runCommands(example);
  await example.getByText("Why the server answered these requests so").click();
  const text = await example.locator(".explanation").innerText();
  assert.match(text, /^POST .*\+ spec\.revisionHistoryLimit: 10.*dev may not list pods/s);
  assert.doesNotMatch(text, /200 OK/);
});

test("a mirror serves its folder and nothing beside it, and what the shell lacks is said", async (t) => {
  const other = await serveFiles({ pages, headers: { "access-control-allow-origin": "*" } });
  t.after(other.close);
  const leaving = ["../outside.txt", "%2e%2e/outside.txt", "..%2foutside.txt", "..\\outside.txt", "moved"];
  const [mirrored, outside, far, lacking] = await show(
    sh(`kubectl apply -f https://project.example/examples/m.yaml >/dev/null\n${readValue}`),
    sh(leaving.map((rest) => `curl -fs 'https://project.example/examples/${rest}' || echo refused`).join("\n")),
    sh(`# @mirror https://far.example/=${other.url}docs/\ncurl -sS https://far.example/outside.txt`),
    block("console", "$ echo a\na\n$ minikube start\n$ kubectl apply -f https://other.example/a.yaml"),
  );
  assert.equal((await runCommands(mirrored)).output, "mirrored");
  assert.equal((await runCommands(outside)).output, "refused\n".repeat(leaving.length));
  assert.deepEqual(
    site.requests.filter((request) => request.includes("outside")),
    [],
  );
  assert.match((await runCommands(far)).output, /is not a folder of this site/);
  assert.deepEqual(other.requests, []);
  const { status, warnings } = await runCommands(lacking);
  assert.equal(status, "Exit 1");
  assert.deepEqual(warnings, [
    "Line 3 This page's shell has no command minikube.",
    "Line 4 This page's shell has no network for https://other.example/a.yaml.",
  ]);
});

test("output streams and is bounded, Stop ends it, and kubectl edit opens an editor", async () => {
  const [endless, editing] = await show(
    sh("line=$(printf '\\033[31m%01000d' 0)\nwhile true; do echo $line; done"),
    sh(`kubectl create configmap m --from-literal a=one\nkubectl edit configmap m\n${readValue}`),
  );
  await press(editing, "Run");
  await endless.getByText("only its end is shown").waitFor();
  await press(editing, "Stop");
  assert.equal((await endingOf(editing)).note, "Step 1: it was stopped.");
  const { status, output } = await endingOf(endless);
  assert.equal(status, "Stopped");
  assert.ok(/^[0\n]+$/.test(output) && output.length <= 200_000, `${output.length}: ${output.slice(-80)}`);

  await press(editing, "Run");
  const editor = page.getByRole("region", { name: /^Editing / }).getByRole("textbox");
  await editor.fill((await editor.inputValue()).replace("a: one", "a: two"));
  assert.deepEqual(await violationsIn(page, page.locator("kubepen-dock")), []);
  await page.keyboard.press("Control+Enter");
  assert.equal((await endingOf(editing)).output, "configmap/m created\nconfigmap/m edited\ntwo");
  assert.equal(await editor.count(), 0);
});

test("a reader meets an exercise in the terminal, keeps that work, and carries it into the playground", async () => {
  const [file, apply, check, solution, later, laterFile] = await show(
    block("yaml", configMap("one"), "m.yaml"),
    sh("kubectl apply -f m.yaml; NAME=m"),
    sh(`# @check The value is two.\n${readValue} | grep two`),
    sh(`# @solution\nkubectl patch configmap m -p '{"data": {"a": "two", "by": "solution"}}'`),
    sh("kubectl get configmap m -o jsonpath='{.data}'"),
    block("text", "from the page", "later.txt"),
  );
  for (const hidden of [/grep two/, /kubectl patch/]) assert.equal(await page.getByText(hidden).isVisible(), false);
  assert.ok(await check.getByText("The value is two.").isVisible());
  assert.deepEqual(await runCommands(check, "Check"), {
    status: "Not yet",
    output: "",
    note: "Ran 1 earlier step first.",
    warnings: [],
  });

  await check.getByRole("button", { name: "Terminal" }).press("Enter");
  await typeInTerminal(page, "echo name=$NAME", "name=m");
  await press(laterFile, "Save in the terminal's folder");
  await typeInTerminal(page, "cat later.txt", "from the page");
  await edit(file, "one", "two");
  await typeInTerminal(page, "kubectl apply -f m.yaml", "configmap/m configured");
  assert.equal((await runCommands(check, "Check")).status, "Done");
  assert.equal((await runCommands(apply)).output, "configmap/m unchanged\n");
  assert.equal((await runCommands(later)).output, '{"a":"two"}');

  await typeInTerminal(page, "kubectl get configmaps --watch", "kube-root-ca.crt");
  await press(later, "Run");
  await later.getByText("Waiting for the command in the terminal").waitFor();
  await press(terminalOf(page), "Stop");
  assert.equal((await endingOf(later)).status, "Exit 0");

  await solution.getByRole("button", { name: "Show solution" }).press("Enter");
  assert.ok(await page.getByText(/kubectl patch/).isVisible());
  await page.keyboard.press("Enter");
  assert.equal((await endingOf(solution)).output, "configmap/m patched\n");
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual(await violationsIn(page, page.locator(".panel")), []);
  }

  const opening = page.context().waitForEvent("page");
  await press(terminalOf(page), "Open in playground");
  const playground = await opening;
  await playground.locator(".xterm-rows", { hasText: /Added \d+ file/ }).waitFor();
  await playground.locator(".xterm textarea").focus();
  await playground.keyboard.type("echo from-$(kubectl get -f m.yaml -o jsonpath='{.data.by}')\n");
  await playground.locator(".xterm-rows", { hasText: "from-solution" }).waitFor();
  await playground.close();

  await press(terminalOf(page), "Close");
  assert.equal(await check.locator("button:focus").textContent(), "Terminal");
});

test("a new page gets a new cluster, and the old one's shell and terminal are closed", async () => {
  const [first, check] = await show(sh("kubectl create configmap m"), sh("# @check\nkubectl get configmap m"));
  await press(first, "Terminal");
  await typeInTerminal(page, "kubectl create configmap m", "configmap/m created");
  assert.equal((await runCommands(check, "Check")).status, "Done");
  assert.equal((await endingOf(first)).status, undefined, "a check does not repeat what the reader may have typed");

  const [fresh] = await show(sh("# @exit 1\nkubectl get configmap m"));
  await terminalOf(page).waitFor({ state: "detached" });
  await until("only the engine runs", () => page.workers().length === 1);
  const { status, output } = await runCommands(fresh);
  assert.deepEqual([status, output], ["Exit 1", 'Error from server (NotFound): configmaps "m" not found\n']);
});
