// Drives @kubernetes/client-node in the namespace that is the last argument. The Go tests here run it.
import assert from "node:assert/strict";
import { EventEmitter, on } from "node:events";
import * as k8s from "@kubernetes/client-node";

const namespace = process.argv.at(-1);
const config = new k8s.KubeConfig();
config.loadFromDefault();
const core = config.makeApiClient(k8s.CoreV1Api);
const name = "settings";
const labels = { app: "node" };

await core.createNamespacedConfigMap({ namespace, body: { metadata: { name: "earlier", labels }, data: { n: "0" } } });

const labelSelector = "app=node";
const list = () => core.listNamespacedConfigMap({ namespace, labelSelector });
const informer = k8s.makeInformer(config, `/api/v1/namespaces/${namespace}/configmaps`, list, labelSelector);
const emitter = new EventEmitter();
const events = on(emitter, "event");
for (const verb of ["add", "update", "delete"]) {
  informer.on(verb, (object) => emitter.emit("event", `${verb} ${object.metadata.name} ${object.data.n}`));
}
informer.on("error", (error) => emitter.emit("error", error));
const expectEvent = async (wanted) => assert.deepEqual((await events.next()).value, [wanted]);
await informer.start();
await expectEvent("add earlier 0");

const created = await core.createNamespacedConfigMap({
  namespace,
  body: { metadata: { name, labels }, data: { n: "1" } },
});
assert.ok(created.metadata.creationTimestamp instanceof Date);
await expectEvent("add settings 1");

await core.replaceNamespacedConfigMap({ namespace, name, body: { ...created, data: { n: "2" } } });
await expectEvent("update settings 2");
await assert.rejects(core.replaceNamespacedConfigMap({ namespace, name, body: created }), { code: 409 });

await core.patchNamespacedConfigMap({ namespace, name, body: [{ op: "replace", path: "/data/n", value: "3" }] });
await expectEvent("update settings 3");

const applied = { apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace }, data: { n: "4" } };
const objects = k8s.KubernetesObjectApi.makeApiClient(config);
await objects.patch(applied, undefined, undefined, "node", true, k8s.PatchStrategy.ServerSideApply);
await expectEvent("update settings 4");

await core.deleteNamespacedConfigMap({ namespace, name });
await expectEvent("delete settings 4");
assert.deepEqual(
  informer.list().map((object) => object.metadata.name),
  ["earlier"],
);
await assert.rejects(core.readNamespacedConfigMap({ namespace, name }), { code: 404 });

emitter.on("error", () => {}); // Stopping aborts the watch, which the informer reports.
await informer.stop();
console.log("ok");
