// The limits on nesting, where they matter: in a service worker, whose stack is the smallest that the engine runs on.

import assert from "node:assert/strict";
import { pageFetch } from "./browser.mjs";

const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const nested = (before, inside, after, depth) => before.repeat(depth) + inside + after.repeat(depth);
const maps = (depth) => nested('{"a":', "1", "}", depth);
const collection = (group) => `/apis/${group}.example/v1/things`;
const thing = (group, spec) =>
  `{"apiVersion":"${group}.example/v1","kind":"Thing","metadata":{"name":"a"},"spec":${spec}}`;
const definition = (group, spec, fields = "") => `{
  "apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"things.${group}.example"},
  "spec":{"group":"${group}.example","scope":"Cluster","names":{"kind":"Thing","plural":"things"},"versions":[{
    "name":"v1","served":true,"storage":true,${fields}
    "schema":{"openAPIV3Schema":{"type":"object","properties":{"spec":${spec}}}}}]}}`;
const withRule = (rule) => `{"type":"integer","x-kubernetes-validations":[{"rule":"${rule}"}]}`;

/** `page` is an empty page of a new profile. */
export async function checkDepth(page) {
  await page.evaluate(async () => {
    await (await import("/kubepen.js")).intercept({ controllers: "none" });
  });
  const send = async (status, cause, method, path, body, type = "application/json") => {
    const answer = await pageFetch(page, method, path, body, { "content-type": type });
    const message = answer.body.message ?? "";
    assert.equal(answer.status, status, `${method} ${path}: ${message.slice(0, 300)}`);
    assert.ok(message.includes(cause), message.slice(0, 300));
  };
  const apply = (text, status = 200, cause = "") => send(status, cause, "POST", "/_kubepen/manifests", text);

  await apply(definition("free", '{"x-kubernetes-preserve-unknown-fields":true}') + thing("free", maps(94)));
  const arrays = nested('{"type":"array","items":', '{"type":"integer"}', "}", 92);
  await apply(definition("arrays", arrays) + thing("arrays", nested("[", "1", "]", 92)));
  await apply(definition("rule", withRule(`${nested("int(", "self", ")", 245)} == 1`)) + thing("rule", "1"));

  const tooDeep = "nested more than 100 levels deep";
  const round = [
    { op: "add", path: "/other", value: {} },
    { op: "move", from: "/spec", path: "/other/a" },
    { op: "move", from: "/other", path: "/spec" },
  ];
  const deepen = (rounds, cause) =>
    send(
      400,
      cause,
      "PATCH",
      `${collection("free")}/a`,
      Array(rounds).fill(round).flat(),
      "application/json-patch+json",
    );
  await deepen(100, tooDeep);
  await deepen(3000, "copy and move operations");

  await send(422, "recursion limit", "POST", definitions, definition("bad", withRule(nested("(", "true", ")", 5000))));
  const column = `"additionalPrinterColumns":[{"name":"a","type":"string","jsonPath":"${".a".repeat(20000)}"}],`;
  await send(422, "1024", "POST", definitions, definition("bad", '{"type":"string"}', column));
}
