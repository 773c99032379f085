// The guided tours.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pageFetch } from "../../test/browser.mjs";
import { configMap, configMaps, sees } from "./user.mjs";

export function testTours(user) {
  const { page, main, answer } = user;
  const waitsAt = (step) => main.getByRole("button", { name: `Run step ${step}` }).waitFor();
  const run = async (step) => {
    await user.press(`Run step ${step}`);
    await main.locator(`.steps > li:nth-child(${step}) .status`).waitFor();
    assert.equal(
      await main.locator(".steps .done").count(),
      step,
      `${page.url()}, ${step}: ${await answer.innerText()}`,
    );
  };

  test("each tour runs to its end, with the answers that it expects, and can be started again", async () => {
    await user.go("#/");
    const links = await main.locator("a.card").evaluateAll((cards) => cards.map((card) => card.hash));
    assert.equal(links.length, 9);
    for (const link of links) {
      await user.go("#/");
      const promised = await main.locator(`a.card[href="${link}"] small`).innerText();
      await user.go(link);
      await waitsAt(1);
      assert.equal(`${await main.locator(".steps > li").count()} steps`, promised.trim(), link);
    }
    // terminal.test.mjs and own-controller.test.mjs run those two.
    for (const link of links.filter((link) => !/kubectl|controller/.test(link))) {
      await user.go(link);
      await waitsAt(1);
      const steps = await main.locator(".steps > li").count();
      for (let step = 1; step <= steps; step++) {
        await run(step);
        if (link.endsWith("watch") && step === 5)
          await user.seesChanges(page.locator(".watch"), ["- state: seen", "+ state: missed"]);
        if (link.endsWith("rollout") && step === 1)
          await sees(main.locator(".member", { hasText: "ReplicaSet" }), "3/3 ready");
        if (link.endsWith("rollout") && step === 2)
          await sees(main.locator(".member", { hasText: "ReplicaSet" }), "0/0 ready");
      }
      await sees(main, "That is the whole tour.");
      if (link.endsWith("rollout")) await sees(main, "The picture appears");
      await user.press("Start over");
      await waitsAt(1);
    }
  });

  test("a tour keeps its step over a link and a reload, for as long as its object is there", async () => {
    await user.go("#/tours/watch");
    for (const step of [1, 2]) await run(step);
    await page.reload();
    await run(3);
    await sees(page.locator(".watch"), "default/tour-watch");
    await answer.getByRole("link", { name: "Open the object" }).click();
    await sees(main, "Stored object");
    await page.goBack();
    await run(4);
    await user.go("#/");
    await pageFetch(page, "DELETE", `${configMaps}/tour-watch`);
    await page.goBack();
    await run(1);
    await user.reset();
    await user.go("#/tours/watch");
    await waitsAt(1);
    await user.press("Close the watch");
  });

  test("a tour that meets an earlier run offers to start over", async () => {
    await user.apply(configMap("tour-finalizers", {}, { finalizers: ["example.com/backup"] }));
    await user.go("#/tours/finalizers");
    await user.press("Run step 1");
    await user.press("Start over");
    await user.press("Delete it", user.dialog);
    await main.locator(".steps .status").waitFor({ state: "detached" });
    await run(1);
  });

  test("a reader writes a policy, and sees it refuse, warn and mutate", async () => {
    const fillIn = async (expression) => {
      const lines = await user.body.locator(".cm-line").allTextContents();
      assert.ok(lines.some((line) => line.endsWith('expression: ""')));
      return `${lines.join("\n").replace('""', `"${expression}"`)}`;
    };
    await user.go("#/tours/policy");
    await user.press("Write it yourself");
    await sees(user.body, 'expression: ""');
    const policy = await fillIn("RULE");
    await user.type(user.body, policy.replace("RULE", "object.spec.replicas <"));
    assert.equal(await user.send(), 422);
    assert.match((await user.marked())[0], /^- expression:/);
    await user.type(user.body, policy.replace("RULE", "object.spec.replicas < 40"));
    assert.equal(await user.send(), 201);
    await run(2);
    await user.press("Run step 3");
    await sees(main, "The policy let 5 replicas pass.");

    await user.press("History");
    await user.console
      .getByRole("button", { name: /^PATCH.*validatingadmissionpolicies/ })
      .first()
      .click();
    await user.type(user.body, policy.replace("RULE", "object.spec.replicas < 4"));
    assert.equal(await user.send(), 200);
    await user.press("Run step 3");
    await waitsAt(4);
    await sees(answer, /ValidatingAdmissionPolicy 'tour-replicas'.* denied request: at most 3 replicas/);
    for (const step of [4, 5]) await run(step);
    await sees(answer, /Warning: .*at most 3 replicas/);

    await user.press("Write it yourself");
    await sees(user.body, "MutatingAdmissionPolicy");
    await user.type(user.body, await fillIn("Object{spec:Object.spec{replicas:3}}"));
    assert.equal(await user.send(), 201);
    for (const step of [7, 8]) await run(step);
    await user.press("Sent and stored");
    await user.seesChanges(answer, ["- replicas: 5", "+ replicas: 3"]);
    assert.equal(await answer.getByText("Warning:").count(), 0);
    await run(9);
    const { body } = await pageFetch(page, "GET", "/_kubepen/snapshot");
    assert.deepEqual(
      Object.keys(body.objects).filter((resource) => resource.includes("admission")),
      [],
    );
  });
}
