// The engine has no built-in OpenAPI of its own: it joins the site's static files with what it makes from definitions.

import assert from "node:assert/strict";
import { test } from "node:test";
import { createCluster } from "kubepen";

const operator = "apis/operator.openshift.io/v1alpha1";
const definition =
  "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/clusterversionoperators.operator.openshift.io";
const model = "io.openshift.operator.v1alpha1.ClusterVersionOperator";

test("the engine's OpenAPI has upstream's descriptions and follows the cluster's definitions", async (t) => {
  const cluster = await createCluster({ controllers: "none" });
  t.after(() => cluster.close());
  const read = async (path, init) => {
    const answer = await cluster.fetch(path, init);
    assert.equal(answer.status, 200, path);
    return answer.json();
  };

  const { paths } = await read("/openapi/v3");
  const builtIn = await read(paths["apis/batch/v1"].serverRelativeURL);
  assert.match(builtIn.components.schemas["io.k8s.api.batch.v1.Job"].description, /job/i);

  const custom = await read(paths[operator].serverRelativeURL);
  const operations = Object.values(custom.paths).flatMap((item) => Object.values(item).filter((o) => o.operationId));
  assert.equal(operations.length, 10);
  const { parameters, responses } = custom.paths[`/${operator}/clusterversionoperators`].post;
  assert.deepEqual(Object.keys(responses), ["200", "201", "202", "401"]);
  assert.match(parameters.find(({ name }) => name === "fieldValidation").description, /Strict/);
  const metadata = custom.components.schemas["io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"];
  assert.match(metadata.properties.name.description, /unique/);
  assert.ok((await read("/openapi/v2")).definitions[model]);

  await read(definition, { method: "DELETE" });
  assert.equal((await read("/openapi/v3")).paths[operator], undefined);
  const whole = await read("/openapi/v2");
  assert.doesNotMatch(JSON.stringify(whole), /ClusterVersionOperator/);
  assert.ok(whole.definitions["io.k8s.api.core.v1.Pod"]);

  const Accept = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";
  const protobuf = await cluster.fetch("/openapi/v2", { headers: { Accept } });
  assert.match(protobuf.headers.get("Content-Type"), /\+protobuf$/);
  assert.match(await protobuf.text(), /io\.k8s\.api\.core\.v1\.Pod/);
});
