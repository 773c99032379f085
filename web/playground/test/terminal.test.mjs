// The terminal with the real kubectl and Helm, in one visit. web/terminal/test has the line editor's tests.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { Typist } from "../../terminal/test/typist.mjs";
import { dist, openSite, pageFetch, serveFiles, until } from "../../test/browser.mjs";
import { faults } from "./faults.mjs";
import { configMap, configMaps, counts, includesAll, sees, User } from "./user.mjs";

/** The files that the host does not serve for now. */
let refused;
/** The terminal's program stops halfway, until this promise resolves. */
let held;
const program = /terminal-.*\.wasm\./;
async function handle({ url }, response) {
  if (refused?.test(url)) return response.writeHead(503).end();
  if (!held || !program.test(url)) return false;
  const bytes = await readFile(join(dist, url));
  response.write(bytes.subarray(0, bytes.length >> 1));
  await held;
  return response.end(bytes.subarray(bytes.length >> 1));
}
const site = await openSite(await serveFiles({ handle }));
const user = await User.forFile(site);
const { page, main, dialog } = user;
const typist = new Typist(page);
const dock = page.getByRole("region", { name: "Terminal", exact: true });
const list = dock.getByRole("region", { name: "Requests" });
const server = "https://kubernetes";
const deployments = "/apis/apps/v1/namespaces/default/deployments";

/** The requests of the last command that starts so, without discovery. */
const rowsOf = (command) =>
  list
    .locator(":scope > ol > li", { has: page.locator("h3", { hasText: command }) })
    .last()
    .locator(":scope > ol button");

/** Waits until one of them matches each pattern, as "METHOD path?query code", and gives the last match. */
async function sent(command, ...patterns) {
  let rows;
  const look = async () => {
    rows = (await rowsOf(command).allTextContents()).map((row) => row.replace(/\s+/g, " ").trim());
    return patterns.every((pattern) => rows.some((row) => pattern.test(row)));
  };
  await until("it is listed", look).catch(() => assert.fail(`${command}: ${patterns} in\n${rows.join("\n")}`));
  return rowsOf(command).nth(rows.findIndex((row) => patterns.at(-1).test(row)));
}

const stored = async (path) => (await pageFetch(page, "GET", path)).body;

test("a visitor who never opens the terminal fetches none of it", async () => {
  await user.go("#/tours/kubectl");
  await sees(main, "Run step 1");
  await user.go("#/cluster");
  const isKept = (part) =>
    page.evaluate(async (part) => {
      const caches = await Promise.all((await self.caches.keys()).map((name) => self.caches.open(name)));
      const requests = await Promise.all(caches.map((cache) => cache.keys()));
      return requests.flat().some(({ url }) => url.includes(part));
    }, part);
  await until("the page is kept for offline use", async () => (await isKept("editor")) && isKept("openapi"));
  assert.deepEqual(
    site.requests.filter((line) => line.includes("terminal")),
    [],
  );
});

test("a failed download can be tried again, and what was typed meanwhile is still there", async () => {
  refused = /terminal-/;
  await user.go("#/");
  await user.press("Run kubectl");
  await sees(dock, "The terminal could not be downloaded");
  refused = program;
  await user.press("Try again", dock);
  await sees(dock.getByRole("alert"), "its host answered 503");
  await typist.keyboard.type("kubectl get nodes");
  refused = undefined;
  held = dock.getByRole("progressbar", { name: "Download" }).waitFor();
  await user.press("Try again", dock);
  await held;
  await typist.press("Enter");
  await typist.sees(/\$ kubectl get nodes\nNAME +STATUS.*\nnode-1 +Ready/);
});

test("a pasted manifest moves the table, and its requests open in the console", async () => {
  await user.go("#/kinds/core/v1/ConfigMap/objects");
  await typist.clear();
  const manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: pasted}\ndata: {word: $word}";
  await typist.paste(`# It's a comment.\r\nword=語\r\nkubectl apply -f - <<EOF\r\n${manifest}\r\nEOF\r\n`);
  await typist.sees(/configmap\/pasted created\n~ \$$/);
  await main.getByRole("link", { name: "pasted" }).waitFor();
  const post = await sent("kubectl apply -f -", /^GET \S+\/pasted 404$/, /^POST \S+configmaps\?fieldManager=\S+ 201$/);
  assert.equal(await rowsOf("kubectl apply -f -").count(), 2);
  await list.getByText("for discovery and OpenAPI").last().click();
  await list
    .getByRole("button", { name: /^GET \/openapi ?\/v3/ })
    .first()
    .waitFor();

  await post.click();
  await sees(user.body, '"word": "語"');
  await user.console.getByText("Its headers").click();
  await sees(user.console, /User-Agent: kubectl\/v1\.37/);
  await sees(user.answer, "No answer yet");
  assert.equal(await user.send(), 409);
});

test("a typed client's body can be read, and a request is sent again as the same user", async () => {
  assert.equal(await typist.run("kubectl create configmap typed --from-literal=a=b"), "configmap/typed created");
  await (await sent("kubectl create configmap typed", /^POST .* 201$/)).click();
  await sees(user.body, '"a": "b"');
  assert.equal(await user.send(), 409);
  await sees(user.answer, 'configmaps "typed" already exists');

  await typist.run("kubectl get secrets --as jane --as-group a --as-group b");
  await (await sent("kubectl get secrets", /^GET .* 403$/)).click();
  await sees(user.console, "the first group alone");
  assert.equal(await user.control("User").inputValue(), "jane");
  assert.equal(await user.send(), 403);
});

test("the list holds a bounded number of commands and requests", async () => {
  await typist.run(`for i in {1..55}; do curl -s ${server}/livez?n=$i; done >/dev/null`);
  await sent("n=55", /200$/);
  assert.equal(await list.locator("h3").count(), 50);
  await typist.run(`for i in {1..203}; do curl -s ${server}/livez; done >/dev/null`);
  await sees(list, "And 3 more requests.");
  assert.equal(await rowsOf("/livez").count(), 200);
});

test("Tab completes with kubectl's own completer, and an open quote goes on in the next line", async () => {
  await typist.clear();
  for (const part of ["kubect", "ge", "configmap past"]) {
    await typist.keyboard.type(part);
    await typist.press("Tab");
  }
  await typist.sees("~ $ kubectl get configmap pasted");
  await typist.clear();
  await typist.keyboard.type("kubectl rollout re");
  await typist.press("Tab", "Tab");
  await typist.sees(/restart +Restart a resource\nresume +Resume/);
  await typist.clear();
  for (const line of ["echo 'a", "b' \\", "c |", "cat"]) await typist.enter(line);
  await typist.sees("~ $ echo 'a\n> b' \\\n> c |\n> cat\na\nb c\n~ $");
});

test("get -w, logs -f and exec -it run until they are ended, and what is typed ahead is not lost", async () => {
  await typist.clear();
  await typist.enter("kubectl get configmaps -w");
  await typist.sees(/pasted/);
  await user.apply(configMap("arrives"));
  await typist.sees(/arrives/);
  await typist.press("Control+c");

  await typist.run("kubectl run talk --image=busybox -- sh -c 'while true; do echo tick; sleep 1; done'");
  await typist.clear();
  await typist.enter("kubectl wait --for=condition=Ready pod/talk");
  await typist.enter("kubectl logs -f --tail=1 talk");
  await typist.sees(/condition met\n.*tick\ntick\ntick/s);
  await user.press("Stop", dock);

  await typist.clear();
  await typist.enter("kubectl exec -it talk -- sh");
  await typist.sees(/# ?$/);
  await typist.enter("echo in $HOSTNAME; exit 3");
  await typist.sees(/\nin talk\n.*exit code 3\n~ \$$/);
});

test("kubectl edit and vi open the editor, which Escape cannot close once there are changes", async () => {
  const editor = dialog.locator(".cm-content:focus");
  await typist.clear();
  await typist.enter("kubectl edit configmap pasted");
  await editor.waitFor();
  await typist.press("Control+End");
  await typist.keyboard.type("immu");
  await page.getByRole("option", { name: "immutable" }).waitFor();
  await typist.press("Escape", "Escape", "Escape");
  await page.mouse.click(2, 2);
  await typist.keyboard.insertText("table: true");
  await typist.press("Control+s");
  await typist.sees(/configmap\/pasted edited\n~ \$$/);
  assert.equal((await stored(`${configMaps}/pasted`)).immutable, true);

  // The keyboard is back in the terminal.
  await typist.enter("printf 'a\\r\\n' >dos; vi dos; vi dos; base64 dos");
  for (const [text, button] of [
    ["b", "Save and close"],
    ["c", "Cancel"],
  ]) {
    await editor.waitFor();
    await typist.keyboard.insertText(text);
    await user.press(button, dialog);
  }
  await typist.sees(new RegExp(`\n${btoa("ba\r\n")}\n`));
});

test("escape sequences in an object's field are only text", async () => {
  await user.apply(configMap("odd", { a: "\x1b]52;c;eA==\x07\x1b]8;;/x\x07link\x1b[6n\x1b[?1049h\x1b[?1000h" }));
  await page.evaluate(() => navigator.clipboard.writeText("mine"));
  assert.equal(await typist.run("kubectl get cm odd -o jsonpath={.data.a} | cat"), "^[]52;c;eA==^[]8;;/xlink");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "mine");
});

test("Ctrl+C ends an endless loop, and the cluster and the files stay whole", async () => {
  await typist.run("helm create spin; echo kept >note");
  const loops = "{{ $n := until 9999 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}";
  await typist.clear();
  await typist.paste(`echo '${loops}' >spin/templates/spin.yaml\n`);
  await typist.sees(/\n~ \$$/);
  for (const endless of ["while :; do :; done", "helm install spin ./spin", "while :; do echo flood; done"]) {
    await typist.clear();
    await typist.enter(endless);
    await dock.getByRole("button", { name: "Stop" }).waitFor();
    // Helm makes its first requests just before it fills in the templates.
    if (endless.startsWith("helm")) await list.getByRole("heading", { name: endless }).waitFor();
    await typist.press("Control+c");
    await typist.sees(/\n~ \$$/);
    assert.equal(await typist.run("cat note; kubectl get configmap typed -o name"), "kept\nconfigmap/typed");
  }
});

test("the tour runs each step in the terminal, and the requests are those that it tells of", async () => {
  const claims = [
    [["kubectl apply", /^GET \S+\/tour-shop 404$/, /^POST \S+ 201$/]],
    [["kubectl get deployment", /^GET \S+\/tour-shop 200$/]],
    [["kubectl diff", /^PATCH \S+dryRun=All\S* 200$/]],
    [["kubectl apply", /^PATCH \S+ 200$/]],
    [
      ["kubectl scale", /^PATCH \S+\/scale\S* 200$/],
      ["kubectl get pods", /^GET \S+resourceVersion=\d+\S*watch=true 200$/],
    ],
    [["--dry-run=server", /^POST \S+dryRun=All\S* 422$/]],
    [["--server-side", /^PATCH \S+ 409$/]],
    [["--as jane", /^GET \S+ 403$/]],
    [
      ["get pods --as jane", /^GET \S+ 200$/],
      ["can-i", /^POST \S+selfsubjectaccessreviews 201$/],
    ],
    [["helm install", /^PATCH \S+\/deployments\/tour-chart\S* 201$/, /^POST \S+\/secrets\S* 201$/]],
    [["helm uninstall", /^DELETE \S+\/deployments\/tour-chart\S* 200$/]],
  ];
  const inConsole = {
    1: () => sees(user.body, "last-applied-configuration"),
    2: async () => assert.match(await user.control("Accept").inputValue(), /as=Table/),
    4: () => sees(user.body, "$setElementOrder/containers"),
    7: async () => (await user.send()) && includesAll((await user.marked()).join(), ["replicas"]),
    8: async () => assert.equal(await user.control("User").inputValue(), "jane"),
  };
  await user.press("Close the terminal");
  await user.go("#/");
  await main.getByRole("link", { name: "What kubectl sends" }).click();
  await counts(main.locator(".steps > li"), claims.length);
  for (const [index, claimed] of claims.entries()) {
    const step = index + 1;
    const ended = main.locator(`.steps > li:nth-child(${step}) .status`);
    await user.press(`Run step ${step}`);
    if (step !== 5) await ended.waitFor();
    let row;
    for (const claim of claimed) row = await sent(...claim);
    if (step === 5) await user.press("Stop", dock).then(() => ended.waitFor());
    assert.equal(await main.locator(".steps .done").count(), step, await typist.text());
    if (step in inConsole) await row.click().then(inConsole[step]);
  }
  await sees(main, "That is the whole tour.");
  assert.deepEqual((await stored(deployments)).items, []);
  await user.press("Start over");
  await sees(main, "Run step 1");
});

test("the keyboard opens, sizes and closes the terminal, and Ctrl+K there is not the search", async () => {
  const height = async () => (await dock.boundingBox()).height;
  await typist.clear();
  await typist.press("a", "/", "b", "ArrowLeft", "Control+k");
  await typist.sees("~ $ a/");
  await typist.press("Control+`");
  await dock.waitFor({ state: "hidden" });
  await typist.press("Enter");
  await typist.input.and(page.locator(":focus")).waitFor();
  const before = await height();
  await dock.getByRole("separator").press("ArrowUp");
  await until("it is higher", async () => (await height()) === before + 30);
  const [x, y] = await user.centre(dock.getByRole("separator"));
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x, y - 70);
  await page.mouse.up();
  assert.ok(Math.abs((await height()) - before - 100) <= 2);
});

for (const width of [1280, 360]) {
  test(`at ${width} px axe finds nothing serious, and the page's end can be reached`, async () => {
    await page.setViewportSize({ width, height: 800 });
    await user.go("#/tours/kubectl");
    if (width < 800) await user.press("Terminal");
    await typist.run("kubectl get cm typed");
    const found = await faults(page, "the terminal");
    await page.evaluate(() => scrollTo(0, 1e6));
    await main.getByRole("heading", { name: "Clean up" }).click({ trial: true });
    await typist.enter("vi note");
    await dialog.locator(".cm-content").waitFor();
    found.push(...(await faults(page, "the editor")));
    await typist.press("Escape");
    if (width < 800) await user.press("Requests", dock);
    const row = await sent("kubectl get cm typed", /200$/);
    found.push(...(await faults(page, "the requests")));
    await row.click();
    await user.console.getByText("Sent by").click();
    assert.deepEqual([...found, ...(await faults(page, "a request"))], []);
  });
}
