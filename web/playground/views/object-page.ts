// One object as it is now: its relatives, a Pod's log, its fields and their managers; and its versions.

import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import type { ApiObject } from "../api/client.ts";
import { type Kind, resourceOf } from "../api/discovery.ts";
import { withoutManagedFields } from "../formats/text.ts";
import "../past/versions.ts";
import type { Target } from "../request/ready.ts";
import { catalog } from "../state/app.ts";
import type { LiveObjects } from "../state/objects.ts";
import { kindLink } from "../state/route.ts";
import "./family.ts";
import { managersTable } from "./managers.ts";
import { choices, codeBlock, empty, loading, notice, textOf } from "./parts.ts";
import { tryButton } from "./try.ts";
import { View } from "./view.ts";

class ObjectPage extends View {
  static override properties = { kind: {} };
  declare kind: Kind;
  declare target: Target;
  declare live: LiveObjects | undefined;
  view = "YAML";
  /** The log's view is a script of its own, which only a Pod's page loads. */
  logScript = "wanted";

  protected override stores = () => [catalog, this.live];

  #log(pod: ApiObject) {
    if (this.logScript === "loaded") return html`<kp-log .pod=${pod}></kp-log>`;
    if (this.logScript === "failed")
      return notice("error", "The view of the log could not be loaded. Reload the page.");
    import("./log.ts").then(
      () => this.set({ logScript: "loaded" }),
      () => this.set({ logScript: "failed" }),
    );
    return nothing;
  }

  protected override render() {
    const { kind, target, live } = this;
    if (!live)
      return empty(
        "This kind cannot be watched",
        "Read the object in the console.",
        tryButton(kind, "get", "Read", target),
      );
    if (live.error) return notice("error", `The object is not current: ${live.error} Trying again…`);
    if (!live.updates) return loading("Waiting for the cluster…");
    const object = [...live.objects.values()].find(
      ({ metadata }) => metadata.name === target.name && metadata.namespace === target.namespace,
    );
    const filter = { resource: resourceOf(kind), namespace: target.namespace ?? "", name: target.name };
    const none = html`<p class="hint">The history has no change to it.</p>`;
    return html`${this.#present(object)}
      <h3>Versions</h3>
      <kp-versions .filter=${filter} .stamp=${object?.metadata.resourceVersion ?? ""} .none=${none}></kp-versions>`;
  }

  #present(object: ApiObject | undefined) {
    const { kind, target } = this;
    if (!object) {
      const back = html`<a class="button" href=${kindLink(kind, "objects")}>See all ${kind.plural}</a>`;
      return empty(
        `There is no ${kind.name} “${target.name}”`,
        "It may have been deleted. It appears here if it is created.",
        back,
      );
    }
    return html`<div class="row heading">
        <h2 class="grow">${target.namespace ? html`<span class="hint">${target.namespace} /</span> ` : nothing}${target.name}</h2>
        ${tryButton(kind, "put", "Edit", target)}${tryButton(kind, "patch", "Patch", target)}${tryButton(kind, "delete", "Delete", target)}
      </div>
      ${kind.prefix === "/api/v1" && kind.name === "Pod" ? this.#log(object) : nothing}
      <h3>Owners and dependents</h3>
      <kp-family .kind=${kind} .target=${target}></kp-family>
      <div class="row toolbar">
        <h3 class="grow">Stored object</h3>
        ${choices("View of the object", ["YAML", "JSON", "Managers"], this.view, (view) => this.set({ view }))}
      </div>
      ${guard([object, this.view], () =>
        this.view === "Managers"
          ? managersTable(object)
          : codeBlock("Stored object", textOf(withoutManagedFields(object), this.view)),
      )}`;
  }
}

customElements.define("kp-object-page", ObjectPage);
