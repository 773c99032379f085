// An answer shows what its own request did, and the editor where a refused one is wrong.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pageFetch } from "../../test/browser.mjs";
import { configMap, configMaps, sees } from "./user.mjs";

const pods = "/api/v1/namespaces/default/pods";
const pod = `apiVersion: v1
kind: Pod
metadata:
  name: marked
spec:
  containers:
    - name: first
      image: one
    - name: second
      image: two
      ports:
        - containerPort: 80
      resources:
        limits:
          cpu: 500m
`;

export function testAnswers(user) {
  const { page, answer } = user;
  const patch = async (label, path, body) => {
    await user.write("PATCH", path, body);
    await user.control("Patch type").selectOption({ label });
  };
  const refusedAt = async (code, ...lines) => {
    assert.equal(await user.send(), code, await answer.innerText());
    assert.deepEqual(await user.marked(), lines);
  };

  test("a body that the server cannot decode is marked at the fault", async () => {
    const faults = [
      ["- containerPort: 80", "- containerPort: abc"],
      ["cpu: 500m", "cpu: lots"],
      ["image: two", "image: 2"],
      [" image: two", "image: two"],
    ];
    for (const [right, wrong] of faults) {
      await user.write("POST", pods, pod.replace(right, wrong));
      await refusedAt(400, wrong);
    }
    await patch("Server-side apply", `${pods}/marked`, pod.replace("image: two", "colour: red"));
    await refusedAt(500, "colour: red");
  });

  test("a warning keeps its accents, and marks its line", async () => {
    await user.write("POST", `${pods}?dryRun=All`, `${pod}  café: noir`);
    assert.equal(await user.send(), 201);
    await sees(answer, 'Warning: unknown field "spec.café"');
    assert.deepEqual(await user.marked(), ["café: noir"]);
  });

  test("an apply's conflict is marked at its field, and can be forced", async () => {
    await patch("Server-side apply", `${pods}/marked?fieldManager=one`, pod);
    assert.equal(await user.send(), 201);
    await patch("Server-side apply", `${pods}/marked?fieldManager=other`, pod.replace("image: two", "image: three"));
    await refusedAt(409, "image: three");
    await sees(user.body, "force=true");
    await user.press("Force it");
    await user.seesChanges(answer, ["+ image: three"]);
  });

  test("a patch is marked at the operation or the line that is wrong", async () => {
    const good = "- {op: add, path: /metadata/labels, value: {a: b}}";
    for (const wrong of [
      "- {op: remove, path: /metadata/labels/missing}",
      "- {op: test, path: /metadata/labels/a, value: c}",
      "- {op: replace, path: /spec/containers/1/ports/0/containerPort, value: abc}",
      "- {op: add, path: /spec/activeDeadlineSeconds, value: -1}",
    ]) {
      await patch("JSON patch", `${pods}/marked`, [good, wrong, good].join("\n"));
      await refusedAt(422, wrong);
    }
    await patch("Merge patch", `${pods}/marked`, "spec:\n  activeDeadlineSeconds: soon");
    await refusedAt(422, "activeDeadlineSeconds: soon");
    await user.type(user.body, "metadata:\n  labels:\n    a: b\n   c: d");
    await user.press("Send");
    await sees(answer, "neither YAML nor JSON, on line 4");
    assert.deepEqual(await user.marked(), ["c: d"]);
  });

  test("a patch's diff leaves out what another wrote just ahead of it", async () => {
    const path = "/apis/operator.openshift.io/v1alpha1/clusterversionoperators/cluster";
    const type = { apiVersion: "operator.openshift.io/v1alpha1", kind: "ClusterVersionOperator" };
    await user.apply({ ...type, metadata: { name: "cluster" }, spec: {} });
    const sendAfterStatus = async (observedGeneration) => {
      await page.evaluate(
        ([path, body]) => {
          const { fetch } = window;
          window.fetch = async (url, init) => {
            if (init?.method !== "PATCH") return fetch(url, init);
            window.fetch = fetch;
            await fetch(`${path}/status`, {
              method: "PATCH",
              headers: { "content-type": "application/merge-patch+json" },
              body,
            });
            return fetch(url, init);
          };
        },
        [path, JSON.stringify({ status: { observedGeneration } })],
      );
      assert.equal(await user.send(), 200);
      assert.equal((await pageFetch(page, "GET", path)).body.status.observedGeneration, observedGeneration);
    };
    const changes = async () => (await user.changes(answer)).filter((line) => !/generation|resourceVersion/.test(line));
    const own = ["- operatorLogLevel: Normal", "+ operatorLogLevel: Debug"];
    await patch("Merge patch", `${path}?dryRun=All`, "spec: {operatorLogLevel: Debug}");
    await sendAfterStatus(1);
    assert.deepEqual(await changes(), own);
    await user.path.fill(path);
    await sendAfterStatus(2);
    assert.deepEqual(await changes(), own);
    await sendAfterStatus(3);
    await sees(answer, "No field differs.");
    await pageFetch(page, "DELETE", path);
  });

  test("a delete shows the object that went, whether the answer is a Status or the object", async () => {
    await user.apply(configMap("going", { last: "word" }));
    for (const [path, line] of [
      [`${configMaps}/going`, "- last: word"],
      [`${pods}/marked?gracePeriodSeconds=0`, "- kind: Pod"],
    ]) {
      await user.write("DELETE", path);
      assert.equal(await user.send(), 200);
      await user.press("Before and after");
      await user.seesChanges(answer, [line]);
    }
  });
}
