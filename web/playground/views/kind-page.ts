// One kind: its reference, its objects and their timeline.

import { html, nothing } from "lit";
import { keyed } from "lit/directives/keyed.js";
import { canWatch, type Kind, resourceOf } from "../api/discovery.ts";
import "../past/versions.ts";
import { catalog, route, session } from "../state/app.ts";
import { LiveObjects } from "../state/objects.ts";
import { kindLink } from "../state/route.ts";
import "./object-page.ts";
import "./objects.ts";
import { empty, loading } from "./parts.ts";
import "./reference.ts";
import { tryButton } from "./try.ts";
import { View } from "./view.ts";

class KindPage extends View {
  static override properties = { kind: {} };
  declare kind: Kind;
  #live: LiveObjects | undefined;

  protected override stores = () => [route, catalog, this.#live];

  protected override willUpdate(): void {
    if (canWatch(this.kind)) this.#live ??= new LiveObjects(session.fetch, this.signal, this.kind);
  }

  #tab(tab: string, rest: string[]) {
    const { kind } = this;
    const live = this.#live;
    if (tab === "reference") return html`<kp-reference .kind=${kind}></kp-reference>`;
    if (!kind.verbs.includes("list")) {
      return empty("This kind is never stored", "The server only answers it. Try it from the reference.");
    }
    if (tab === "objects" && rest.length) {
      const target = { name: rest.at(-1), namespace: rest.at(-2) };
      return keyed(
        rest.join("/"),
        html`<kp-object-page .kind=${kind} .target=${target} .live=${live}></kp-object-page>`,
      );
    }
    if (tab === "objects") return html`<kp-objects .kind=${kind}></kp-objects>`;
    if (!live) return empty("This kind cannot be watched", "List it from the reference instead.");
    if (!live.updates && !live.error) return loading("Waiting for the cluster…");
    const next = `Each change to a ${kind.name}, from this tab or another, appears here with its diff and its cause.`;
    const none = empty("Nothing has happened yet", next, tryButton(kind, "post", `Create a ${kind.name}`));
    return html`<kp-versions .filter=${{ resource: resourceOf(kind) }} .stamp=${live.updates} .none=${none}></kp-versions>`;
  }

  protected override render() {
    const { kind } = this;
    const [section = "", ...rest] = route.kind?.rest ?? [];
    const tab = section === "objects" || section === "timeline" ? section : "reference";
    const link = (name: string, text: string, count?: number) =>
      html`<a href=${name === "reference" ? kindLink(kind) : kindLink(kind, name)} aria-current=${tab === name ? "page" : nothing}
        >${text}${count ? html` <span class="count">${count.toLocaleString("en")}</span>` : nothing}</a>`;
    const otherVersions = catalog.kinds.filter(
      ({ group, name, version }) => group === kind.group && name === kind.name && version !== kind.version,
    );
    return html`<p class="eyebrow">${kind.apiVersion}</p>
      <h1>${kind.name}</h1>
      <div class="row tags">
        <span class="tag">${kind.namespaced ? "Namespaced" : "Cluster-wide"}</span>
        <span class="tag">${[kind.plural, ...kind.shortNames].join(", ")}</span>
        ${otherVersions.map((other) => html`<a class="tag" href=${kindLink(other)}>also in ${other.version}</a>`)}
      </div>
      <nav class="tabs" aria-label="Views of this kind">
        ${link("reference", "Reference")}${link("objects", "Objects", this.#live?.objects.size)}${link("timeline", "Timeline")}
      </nav>
      ${this.#tab(tab, rest)}`;
  }
}

customElements.define("kp-kind-page", KindPage);
