// The requests that Try opens: each succeeds, and each write changes something.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pageFetch } from "../../test/browser.mjs";
import { definition, sees } from "./user.mjs";

async function creatableKinds(page) {
  const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
  const lists = await Promise.all(["/api", "/apis"].map((path) => pageFetch(page, "GET", path, undefined, { accept })));
  return lists
    .flatMap(({ body }) => body.items)
    .flatMap(({ metadata, versions }) =>
      versions.flatMap(({ version, resources }) =>
        resources
          .filter(({ verbs }) => verbs?.includes("create"))
          .map(({ responseKind }) => `${metadata.name ?? "core"}/${version}/${responseKind.kind}`),
      ),
    );
}

/**
 * Tries and sends each write of the open kind, and gives a line for each. It runs in the page, because there are
 * hundreds. A subresource is written twice, since the second request starts from what the first left.
 */
async function sendWrites(snapshot) {
  const find = (selector, text = "") =>
    [...document.querySelectorAll(selector)].find((element) => element.textContent.includes(text));
  const pause = () => new Promise((resolve) => setTimeout(resolve, 10));
  const press = async (button) => {
    button.click();
    do await pause();
    while (find("kp-console .answer .loading") || find(".address button:disabled"));
  };
  // One counter numbers all of a cluster's changes.
  const version = async () => (await (await fetch("/api/v1/namespaces?limit=1")).json()).metadata.resourceVersion;
  const restore = () => fetch("/_kubepen/snapshot", { method: "PUT", body: snapshot });
  const results = [];
  for (const button of document.querySelectorAll('.index [aria-label^="Try"]')) {
    const title = button.ariaLabel.slice("Try: ".length);
    if (/^(List|Read|Connect)/.test(title)) continue;
    for (let round = /^(Replace|Patch) ./.test(title) ? 2 : 1; round > 0; round--) {
      await press(button);
      const create = find("kp-console button", "Create it from the sample");
      if (create) await press(create);
      const before = await version();
      const futile = Boolean(find("kp-console .notice", "Dry runs found no small change"));
      await press(find(".address button"));
      const answer = find("kp-console .answer");
      const code = Number(answer.querySelector(".status")?.dataset.code);
      results.push({
        title,
        futile,
        code,
        changed: before !== (await version()),
        text: answer.textContent.replace(/\s+/g, " ").slice(0, 400),
      });
    }
    // A finalizer may hold a deleted object, which a second delete would then not change.
    if (title === "Delete" && (await fetch(find(".address textarea").value)).ok) await restore();
  }
  // A subresource is written after the deletes, and what it leaves, such as a quota, would bear on other kinds.
  if (!results.at(-1).title.startsWith("Delete")) await restore();
  return results;
}

export function testReadyWrites(user) {
  const { page, main } = user;

  async function faultsOf(kinds) {
    const snapshot = JSON.stringify((await pageFetch(page, "GET", "/_kubepen/snapshot")).body);
    const faults = [];
    for (const kind of kinds) {
      await user.go(`#/kinds/${kind}`);
      await main.locator('.index [aria-label="Try: Create"]').waitFor();
      for (const { title, futile, code, changed, text } of await page.evaluate(sendWrites, snapshot)) {
        // A review and a token are answers, which the server does not store.
        const stores = !kind.endsWith("Review") && title !== "Create token";
        if (futile) faults.push(`${kind}, ${title}: no change was found`);
        else if (!(code < 300) || changed !== stores) faults.push(`${kind}, ${title}: ${text}`);
      }
    }
    return faults;
  }

  /** With no controllers, a change can only be the request's own. */
  async function alone(t) {
    await pageFetch(page, "PUT", "/_kubepen/controllers", { mode: "none" });
    await pageFetch(page, "POST", "/_kubepen/reset");
    t.after(async () => {
      await user.go("#/");
      await pageFetch(page, "POST", "/_kubepen/reset");
      await pageFetch(page, "PUT", "/_kubepen/controllers", { mode: "all" });
    });
  }

  test("every ready write of every built-in kind changes its object, or says that none can", async (t) => {
    await alone(t);
    const kinds = await creatableKinds(page);
    assert.ok(kinds.length > 40, `${kinds}`);
    // The first takes one verdict and is then final. The second's only field is behind a feature gate that is off.
    const [request, node] = ["certificates.k8s.io/v1/PodCertificateRequest", "storage.k8s.io/v1/CSINode"];
    const futile = (kind, verbs) => verbs.map((verb) => `${kind}, ${verb} status: no change was found`);
    assert.deepEqual(await faultsOf(kinds), [
      ...futile(request, ["Replace", "Patch", "Patch"]),
      ...futile(node, ["Replace", "Replace", "Patch", "Patch"]),
    ]);
  });

  test("the ready writes of a custom kind keep to its schema", async (t) => {
    await alone(t);
    const replicas = { type: "integer", minimum: 2, maximum: 3, default: 3 };
    const scale = { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" };
    const pool = definition(
      "Pool",
      { type: "object", required: ["replicas"], properties: { replicas } },
      { subresources: { status: {}, scale } },
    );
    pool.spec.versions[0].schema.openAPIV3Schema.properties.status = {
      type: "object",
      required: ["phase"],
      properties: { address: { type: "string", pattern: "^\\d+$" }, phase: { type: "string", enum: ["Up", "Down"] } },
    };
    await user.apply(pool);
    assert.deepEqual(await faultsOf(["example.com/v1/Pool"]), []);
  });

  test("a ready request is sent as whoever was chosen, and a tour's request says that it is not", async () => {
    await user.write("GET", "/api/v1/namespaces");
    await user.control("Send as").selectOption({ label: "A user" });
    await user.go("#/kinds/core/v1/Secret");
    await user.tryOperation(main.getByRole("button", { name: "Try: List", exact: true }).first());
    assert.equal(await user.send(), 403);
    await sees(user.answer, 'User "jane" cannot list resource "secrets"');
    await user.go("#/tours/operator");
    await user.press("Run step 1");
    await sees(user.console, "“Send as” is the administrator for this request. It was “jane”.");
    await user.press("Start over");
  });
}
