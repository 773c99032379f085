// The engine holds up in a browser, where a stack overflow or a leak would end it.

import assert from "node:assert/strict";
import test from "node:test";
import { openSite, pageFetch, until } from "../../test/browser.mjs";
import { configMap, configMaps, serveWithEmptyPage, start } from "./pages.mjs";
import { report, reportMemory } from "./worker-report.mjs";

const watches = Number(process.env.KUBEPEN_WATCHES ?? 400);

const site = await openSite(await serveWithEmptyPage({ prelude: reportMemory }));

const nested = (depth, open, inner, close) => open.repeat(depth) + inner + close.repeat(depth);
const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const things = "/apis/example.com/v1/things";
const yaml = "application/yaml";

function definition(plural, schema) {
  const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: "SCHEMA" } }];
  const spec = { group: "example.com", scope: "Cluster", names: { plural, kind: `K${plural}` }, versions };
  return JSON.stringify({ metadata: { name: `${plural}.example.com` }, spec }).replace('"SCHEMA"', () => schema);
}

const thing = (name, spec) =>
  `{"apiVersion":"example.com/v1","kind":"Kthings","metadata":{"name":"${name}"},"spec":${spec}}`;

const withRule = (plural, rule) =>
  definition(plural, JSON.stringify({ type: "object", "x-kubernetes-validations": [{ rule }] }));

/** Each gives a request that nests something this deep. */
const nestings = {
  "JSON objects": (n) => ["POST", things, thing(`objects-${n}`, nested(n, '{"a":', "1", "}"))],
  "JSON arrays": (n) => ["POST", things, thing(`arrays-${n}`, nested(n, "[", "1", "]"))],
  "an unknown field": (n) => ["POST", configMaps, `{"metadata":{"name":"c${n}"},"x":${nested(n, "[", "", "]")}}`],
  "YAML in flow style": (n) => ["POST", things, `#\n${thing(`flow-${n}`, nested(n, "{a: ", "1", "}"))}`, yaml],
  "YAML in block style": (n) => ["POST", configMaps, `metadata: {name: block-${n}}\nx:\n${"- ".repeat(n)}1`, yaml],
  "a manifest": (n) => ["POST", "/_kubepen/manifests", `#\n${thing(`file-${n}`, nested(n, "[", "1", "]"))}`, yaml],
  "a snapshot": (n) => ["PUT", "/_kubepen/snapshot", `{"format":${nested(n, "[", "", "]")}}`],
  "a merge patch": (n) => [
    "PATCH",
    `${things}/t`,
    `{"spec":${nested(n, '{"m":', "1", "}")}}`,
    "application/merge-patch+json",
  ],
  "a strategic patch": (n) => [
    "PATCH",
    `${configMaps}/kept`,
    `{"data":${nested(n, '{"m":', "1", "}")}}`,
    "application/strategic-merge-patch+json",
  ],
  "an apply": (n) => [
    "PATCH",
    `${things}/apply-${n}?fieldManager=test`,
    thing(`apply-${n}`, nested(n, '{"a":', "1", "}")),
    "application/apply-patch+yaml",
  ],
  "a schema": (n) => [
    "POST",
    `${definitions}?dryRun=All`,
    definition("deeps", nested(n >> 1, '{"type":"object","properties":{"a":', '{"type":"string"}', "}}")),
  ],
  "a rule": (n) => ["POST", `${definitions}?dryRun=All`, withRule("rules", nested(n, "(", "true", ")"))],
  "a rule's operators": (n) => ["POST", `${definitions}?dryRun=All`, withRule("sums", `${"1+".repeat(n)}1>0`)],
  "a pattern": (n) => [
    "POST",
    `${definitions}?dryRun=All`,
    definition(
      "patterns",
      `{"type":"object","properties":{"a":{"type":"string","pattern":"${nested(n, "(", "a", ")")}"}}}`,
    ),
  ],
  "a label selector": (n) => ["GET", `${configMaps}?labelSelector=${nested(Math.min(n, 20_000), "(", "a", ")")}`],
};

test("in the service worker", async (t) => {
  const page = await site.visit(t, "empty.html");
  await start(page, "intercept", { controllers: "none", manifests: configMap("kept") });
  await pageFetch(
    page,
    "POST",
    definitions,
    definition("things", '{"type":"object","x-kubernetes-preserve-unknown-fields":true}'),
  );
  await page.evaluate(() => window.cluster.settled());
  assert.equal((await pageFetch(page, "POST", things, thing("t", "{}"))).status, 201);

  await t.test(`${watches} opened and aborted watches all end, and leave the engine's memory flat`, async () => {
    const openAndAbort = (count) =>
      page.evaluate(
        async ([path, count]) => {
          const statuses = new Set();
          const lane = async (_, index) => {
            for (let i = 0; i < count / 20; i++) {
              const controller = new AbortController();
              const answer = fetch(path, { signal: controller.signal });
              // Some are aborted before their answer has begun.
              if (index > 0) statuses.add((await answer).status);
              else await new Promise((resolve) => setTimeout(resolve, i % 3));
              controller.abort();
              await answer.catch(() => {});
            }
          };
          await Promise.all(Array.from({ length: 20 }, lane));
          return [...statuses];
        },
        [`${configMaps}?watch=true`, count],
      );
    // The first ones bring the heap to its working size.
    await openAndAbort(watches / 2);
    const before = await report(page);
    assert.deepEqual(await openAndAbort(watches), [200]);
    await until("the browser has cancelled every stream", async () => (await report(page)).streams === 0);
    // This fault would be used up at once by any watch that the engine still had open.
    const unused = await page.evaluate(async () => {
      await window.cluster.addFault({ action: "dropWatch" });
      return window.cluster.faults().finally(window.cluster.clearFaults);
    });
    assert.equal(unused.length, 1);
    const grown = (await report(page)).bytes - before.bytes;
    t.diagnostic(`the engine's memory grew by ${grown} bytes, from ${before.bytes}`);
    // A watch that stayed would hold at least its goroutine's stack, which is 8 KiB or more: 80 MiB for 10,000.
    assert.ok(grown < 24 << 20);
  });

  for (const [what, request] of Object.entries(nestings)) {
    await t.test(`no depth of ${what} ends the engine`, async () => {
      for (const depth of [30, 90, 240, 900, 200_000]) {
        const [method, path, body, type = "application/json"] = request(depth);
        const answer = await page.evaluate(
          async ([path, init]) => {
            const response = await fetch(path, init);
            return { status: response.status, text: (await response.text()).slice(0, 300) };
          },
          [path, { method, body, headers: { "content-type": type } }],
        );
        assert.doesNotMatch(answer.text, /engine stopped/, `at depth ${depth}`);
        if (depth === 200_000) assert.ok(answer.status >= 400, `${answer.status} at depth ${depth}`);
      }
    });
  }

  await t.test("a JSON patch that doubles its object's depth again and again is refused", async () => {
    const copies = Array.from({ length: 12 }, (_, n) => ({
      op: "copy",
      from: "/spec",
      path: `/spec${"/a".repeat(2 ** n)}`,
    }));
    const patch = [{ op: "add", path: "/spec", value: { a: 1 } }, ...copies];
    const { status, body } = await pageFetch(page, "PATCH", `${things}/t`, patch, {
      "content-type": "application/json-patch+json",
    });
    assert.ok(status >= 400 && status < 500, `${status}: ${body.message}`);
  });

  await t.test("what was stored can be read in every form", async () => {
    for (const accept of ["application/json", yaml]) {
      assert.equal(
        await page.evaluate(
          async ([path, accept]) => (await fetch(path, { headers: { accept } })).status,
          [things, accept],
        ),
        200,
      );
    }
    assert.equal((await pageFetch(page, "GET", "/_kubepen/manifests")).status, 200);
  });

  await t.test("a large body and an alias bomb are refused", async () => {
    const status = await page.evaluate(async (path) => {
      const init = { method: "POST", body: " ".repeat(20 << 20), headers: { "content-type": "application/json" } };
      return (await fetch(path, init)).status;
    }, configMaps);
    assert.equal(status, 413);
    const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
    const bomb = `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bomb}\na0: &a0 x\n${levels.join("\n")}`;
    for (const path of [configMaps, "/_kubepen/manifests"]) {
      assert.equal((await pageFetch(page, "POST", path, bomb, { "content-type": yaml })).status, 400);
    }
  });

  assert.equal((await report(page)).starts, 1);
});
