// Explanations beside the console's answers, and of the terminal's requests. core/explain_test.go has what they say.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Typist } from "../../terminal/test/typist.mjs";
import { openSite } from "../../test/browser.mjs";
import { faults } from "./faults.mjs";
import { configMap, configMaps, definition, sees, User } from "./user.mjs";

const user = await User.forFile(await openSite());
const { page, answer } = user;
const pods = "/api/v1/namespaces/default/pods";
const body = answer.locator("kp-sourced-body pre");
const source = answer.locator("#field-source");
const pointAt = (text) => body.locator("> span", { hasText: text }).first().hover();
const stages = (name, within = answer) => within.getByRole("list", { name, exact: true });

await user.apply(
  definition("Pool", {
    type: "object",
    "x-kubernetes-validations": [{ rule: "self.min <= self.max", message: "<b>min</b> is too large" }],
    properties: { min: { type: "integer" }, max: { type: "integer", default: 3 } },
  }),
  {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingAdmissionPolicy",
    metadata: { name: "sidecar" },
    spec: {
      reinvocationPolicy: "Never",
      matchConstraints: {
        resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
      },
      mutations: [
        {
          patchType: "JSONPatch",
          jsonPatch: {
            expression:
              "[JSONPatch{op: 'add', path: '/spec/containers/0', value: Object.spec.containers{name: 'proxy', image: 'envoy:1'}}]",
          },
        },
      ],
    },
  },
  {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingAdmissionPolicyBinding",
    metadata: { name: "sidecar" },
    spec: { policyName: "sidecar" },
  },
);

for (const width of [1280, 375]) {
  test(`at ${width} px, each field names its source, and each answer its stages`, async () => {
    await page.setViewportSize({ width, height: 850 });
    if (width < 800) await user.press("Console", page.getByRole("navigation", { name: "Panes" }));
    const pod = `metadata: {name: web-${width}}\nspec: {containers: [{name: app, image: nginx, resources: {limits: {cpu: 0.5}}}]}`;
    await user.write("POST", pods, pod);
    assert.equal(await user.send(), 201);

    await pointAt("image: envoy:1");
    await sees(source, "Mutating policy sidecar, binding sidecar.");
    // The sidecar has moved this container to the second place since it was decoded and defaulted.
    await pointAt("image: nginx");
    await sees(source, /The request's body.*owned by playground/);
    await pointAt("imagePullPolicy: Always");
    await sees(source, /Defaults\./);
    await pointAt("cpu: 500m");
    await sees(source, /Decoding\..*It was 0\.5 before/);
    await body.press("End");
    await sees(source, "status.qosClass");
    await sees(source, "Rules of the kind.");
    await body.press("ArrowUp");
    await sees(source, "status.phase");
    assert.deepEqual(await faults(page, "a field's source"), []);

    await user.press("Why", answer);
    await sees(stages("What happened to it"), "Plugin DefaultTolerationSeconds");
    await stages("Stages that do not apply").waitFor({ state: "hidden" });
    await answer.getByText("Stages that do not apply").press("Enter");
    await sees(stages("Stages that do not apply"), "It is only for Ingress (create).");
    assert.deepEqual(await faults(page, "the stages"), []);

    const pool = "{apiVersion: example.com/v1, kind: Pool, metadata: {name: a}, spec: {min: 5}}";
    await user.write("POST", "/apis/example.com/v1/namespaces/default/pools", pool);
    assert.equal(await user.send(), 422);
    await user.press("Why", answer);
    for (const text of ["<b>min</b> is too large", "self.min <= self.max", "where self.max is 3"]) {
      await sees(stages("What refused it"), text);
    }
    assert.deepEqual(await faults(page, "a refusal"), []);
  });
}

test("a value that was there before, or is only in the answer, is not taken for one that was sent", async () => {
  await page.setViewportSize({ width: 1280, height: 850 });
  await user.apply(configMap("patched", { old: "one" }));
  await user.write("PATCH", `${configMaps}/patched`, "data: {new: two}");
  await user.send();
  await user.press("Body", answer);
  await pointAt("old: one");
  await sees(source, /The stored object.*owned by kubepen\./);
  await pointAt("new: two");
  await sees(source, "The request set it.");

  const review = "spec: {resourceAttributes: {verb: get, resource: pods}}";
  await user.write("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review);
  await user.send();
  await pointAt("allowed: true");
  await sees(source, "It was set for the answer.");
});

test("a command's request has the explanation of its own run", async () => {
  await user.press("Terminal");
  const typist = new Typist(page);
  await typist.run("kubectl create deployment web --image=nginx; kubectl delete deployment web --as=dev");
  const requests = page.getByRole("region", { name: "Requests" });
  const origin = page.locator("kp-origin");
  await requests.getByRole("button", { name: /^POST/ }).click();
  await origin.getByText("Why it got its answer").press("Enter");
  // To send it again would now give a conflict.
  await sees(origin, /Deployment default\/web is stored as revision/);
  await requests.getByRole("button", { name: /^DELETE/ }).click();
  await sees(stages("What refused it", origin), 'dev may not delete deployments "web"');
  assert.deepEqual(await faults(page, "a command's request"), []);
});
