// Explanations in the JavaScript kit. core/explain_test.go has what they say.

import assert from "node:assert/strict";
import { join } from "node:path";
import test, { after } from "node:test";
import { pathToFileURL } from "node:url";
import { dist } from "../../test/browser.mjs";

const { createCluster } = await import(pathToFileURL(join(dist, "kubepen.js")).href);
const cluster = await createCluster();
after(cluster.close);

test("explanations tell of fetch, apply and run, which set no header", async () => {
  await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "before" } });
  await cluster.explain();
  await cluster.fetch("/api/v1/namespaces/default/configmaps", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ metadata: { name: "fetched" }, dat: { a: "b" } }),
  });
  await assert.rejects(cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "Applied" } }));
  await cluster.run("kubectl create deployment web --image=nginx; kubectl get pods --as=dev");

  const text = await cluster.explanations();
  assert.match(
    text,
    /- dat: {"a":"b"}.*Invalid value: "Applied".*\+ spec\.revisionHistoryLimit: 10.*dev may not list pods/s,
  );
  assert.doesNotMatch(text, /default\/before/);
  await cluster.explain();
  assert.equal(await cluster.explanations(), "No request has been explained.\n");
});
