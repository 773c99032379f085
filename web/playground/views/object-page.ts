// One object as it is now: its relatives, a Pod's log, its fields and their managers.

import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import type { ApiObject } from "../api/client.ts";
import type { Kind } from "../api/discovery.ts";
import { withoutManagedFields } from "../formats/text.ts";
import type { Target } from "../request/ready.ts";
import { catalog } from "../state/app.ts";
import { kindLink } from "../state/route.ts";
import type { Timeline } from "../state/timeline.ts";
import "./family.ts";
import { managersTable } from "./managers.ts";
import { choices, codeBlock, empty, loading, notice, textOf } from "./parts.ts";
import { tryButton } from "./try.ts";
import { View } from "./view.ts";

class ObjectPage extends View {
  static override properties = { kind: {} };
  declare kind: Kind;
  declare target: Target;
  declare timeline: Timeline | undefined;
  view = "YAML";
  /** The log's view is a script of its own, which only a Pod's page loads. */
  logScript = "wanted";

  protected override stores = () => [catalog, this.timeline];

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
    const { kind, target, timeline } = this;
    if (!timeline)
      return empty(
        "This kind cannot be watched",
        "Read the object in the console.",
        tryButton(kind, "get", "Read", target),
      );
    if (timeline.error) return notice("error", `The object is not current: ${timeline.error} Trying again…`);
    if (!timeline.loaded) return loading("Waiting for the cluster…");
    const object = [...timeline.objects.values()].find(
      ({ metadata }) => metadata.name === target.name && metadata.namespace === target.namespace,
    );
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
