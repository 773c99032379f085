// Functions as a cluster's webhooks, in Node and in a browser, and the addresses that each of them may call.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:https";
import { createServer as createListener } from "node:net";
import { json } from "node:stream/consumers";
import test from "node:test";
import { buildSync } from "esbuild";
import { createCluster } from "kubepen";
import { openSite, pageFetch, root, stopWorkers, until } from "../../test/browser.mjs";
import { configMap, configMaps, newTab, serveWithEmptyPage, start } from "./pages.mjs";

const site = await openSite(await serveWithEmptyPage());

/** A mutating webhook for new ConfigMaps. */
function configuration(clientConfig, more) {
  const rules = [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }];
  const webhook = {
    name: "guard.example.com",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 30,
  };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name: "guard" },
    webhooks: [{ ...webhook, rules, clientConfig, ...more }],
  };
}
const byService = { service: { namespace: "policy", name: "guard", path: "/check" } };

/** Gives a webhook that signs what it lets through, and acts on some names. It also runs in pages. */
function guard(signature, send) {
  return async (request) => {
    const { apiVersion, kind, request: asked } = await request.json();
    if (asked.name === "throws") throw new Error("no rule for this");
    if (asked.name === "hangs") {
      globalThis.hanging = request.signal;
      await new Promise(() => {});
    }
    if (asked.name === "writes") {
      const headers = { "content-type": "application/json" };
      await send("/api/v1/namespaces/default/secrets", {
        method: "POST",
        headers,
        body: '{"metadata":{"name":"note"}}',
      });
    }
    const patch = [{ op: "add", path: "/data", value: { by: signature, at: new URL(request.url).pathname } }];
    const allowed = { allowed: true, patchType: "JSONPatch", patch: btoa(JSON.stringify(patch)) };
    const verdict = asked.name === "refused" ? { allowed: false, status: { message: "größe" } } : allowed;
    return Response.json({ apiVersion, kind, response: { uid: asked.uid, ...verdict } });
  };
}

/** Creates a ConfigMap with `send`, and gives what came of it. It also runs in pages. */
async function outcomeOf(send, name) {
  const init = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: `{"metadata":{"name":"${name}"}}`,
  };
  const response = await send("/api/v1/namespaces/default/configmaps", init);
  const { data, message } = await response.json();
  return { status: response.status, data, message, warning: response.headers.get("warning") };
}

/** What every host must do. `get` gives a path's status. */
async function checkGuard(create, get) {
  assert.deepEqual((await create("plain")).data, { by: "first", at: "/check" });
  assert.match((await create("refused")).message, /"guard\.example\.com" denied the request: größe$/);
  assert.match((await create("throws")).message, /failed calling webhook .* policy\/guard threw: no rule for this$/);
  assert.equal((await create("writes")).status, 201);
  assert.deepEqual(
    [await get("/api/v1/namespaces/default/secrets/note"), await get(`${configMaps}/throws`)],
    [200, 404],
  );
}

test("in Node", async (t) => {
  const send = (...args) => cluster.fetch(...args);
  const webhooks = { "policy/guard": guard("first", send) };
  const cluster = await createCluster({ controllers: "none", webhooks, manifests: configuration(byService) });
  t.after(cluster.close);
  const create = (name) => outcomeOf(send, name);

  await t.test("a function mutates, refuses, fails and uses the API", () =>
    checkGuard(create, async (path) => (await send(path)).status),
  );

  await t.test("a function that takes too long is told so", async () => {
    await cluster.apply(configuration(byService, { timeoutSeconds: 1 }));
    assert.match((await create("hangs")).message, /context deadline exceeded$/);
    await until("its signal has aborted", () => globalThis.hanging?.aborted);
  });

  await t.test("a Service with no function is skipped with a warning", async () => {
    await cluster.apply(configuration({ service: { namespace: "policy", name: "other" } }));
    assert.match((await create("unguarded")).warning, /policy\/other/);
  });

  await t.test("a url is called over TLS, if its caBundle vouches for it", async (t) => {
    const bundle = buildSync({
      entryPoints: [`${root}web/hosts/node/certificate.ts`],
      bundle: true,
      format: "esm",
      write: false,
    });
    const { selfSigned } = await import(`data:text/javascript,${encodeURIComponent(bundle.outputFiles[0].text)}`);
    const tls = selfSigned();
    const server = createServer(tls, async (request, response) => {
      const review = { url: `https://localhost${request.url}`, json: () => json(request) };
      response.end(await (await guard("server")(review)).text());
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
    t.after(close);
    const url = `https://127.0.0.1:${server.address().port}/hook`;

    await cluster.apply(configuration({ url, caBundle: btoa(selfSigned().cert) }));
    assert.match((await create("untrusted")).message, /tls: failed to verify certificate/);
    await cluster.apply(configuration({ url, caBundle: btoa(tls.cert) }));
    assert.deepEqual((await create("trusted")).data, { by: "server", at: "/hook" });
    await close();
    assert.match((await create("down")).message, /dial tcp 127\.0\.0\.1:\d+: connect: connection refused$/);
  });
});

function startWithGuard(page, how, signature, manifests) {
  return page.evaluate(`import("/kubepen.js").then(async ({ ${how} }) => {
    const send = (...args) => (${how === "intercept"} ? fetch(...args) : cluster.fetch(...args));
    const webhooks = { "policy/guard": (${guard})("${signature}", send) };
    window.cluster = await ${how}({ controllers: "none", webhooks, manifests: ${JSON.stringify(manifests)} });
  })`);
}
const createIn = (page, name) => page.evaluate(`(${outcomeOf})(cluster.fetch, "${name}")`);

for (const how of ["createCluster", "intercept"]) {
  test(`with ${how} in a browser, the page's function is called, and no address is`, async (t) => {
    const page = await site.visit(t, "empty.html");
    await startWithGuard(page, how, "first", configuration(byService));
    const get = (path) => page.evaluate(async (path) => (await window.cluster.fetch(path)).status, path);
    await checkGuard((name) => createIn(page, name), get);

    let connections = 0;
    const listener = createListener((socket) => socket.destroy() && connections++);
    await once(listener.listen(0, "127.0.0.1"), "listening");
    t.after(() => listener.close());
    const url = `https://127.0.0.1:${listener.address().port}/hook`;
    await page.evaluate((object) => window.cluster.apply(object), configuration({ url }));
    const { status, warning } = await createIn(page, "addressed");
    assert.deepEqual([status, connections], [201, 0]);
    assert.match(warning, /skipped.*guard\.example\.com/);
  });
}

test("a page's function as a webhook of the shared cluster", async (t) => {
  const writer = await site.visit(t, "empty.html");
  await start(writer, "intercept", { controllers: "none", manifests: configuration(byService) });
  const [first, second] = [await newTab(writer), await newTab(writer)];

  await t.test("may use the API while the page's own manifests wait for it", async () => {
    await startWithGuard(first, "intercept", "first", configMap("writes"));
    assert.equal((await pageFetch(writer, "GET", `${configMaps}/writes`)).body.data.by, "first");
  });

  await t.test("answers for every tab, also after the worker has been stopped", async () => {
    await startWithGuard(second, "intercept", "second");
    await stopWorkers(writer);
    assert.equal((await createIn(writer, "one")).data.by, "second");
  });

  await t.test("fails the write if its page is closed in mid-call, and holds up no other", async () => {
    const cutOff = createIn(writer, "hangs");
    await until("the page has been called", () => second.evaluate(() => Boolean(window.hanging)));
    assert.equal((await createIn(writer, "beside")).status, 201);
    await second.close();
    const { status, message } = await cutOff;
    assert.equal(status, 500);
    assert.match(
      message,
      /failed calling webhook .* the page that registered policy\/guard was closed before it answered$/,
    );
    assert.equal((await pageFetch(writer, "GET", `${configMaps}/hangs`)).status, 404);
  });

  await t.test("gives way to an earlier page's, and is skipped once the last handle is closed", async () => {
    assert.equal((await createIn(writer, "two")).data.by, "first");
    await first.evaluate(() => window.cluster.close());
    assert.match((await createIn(writer, "three")).warning, /policy\/guard/);
  });
});
