// The list of pages, and of kinds by API group.

import { html, nothing } from "lit";
import type { Kind } from "../api/discovery.ts";
import { catalog, route } from "../state/app.ts";
import { kindLink, linkTo } from "../state/route.ts";
import { type Icon, icon } from "./icons.ts";
import { loading, notice } from "./parts.ts";
import { View } from "./view.ts";

class Sidebar extends View {
  #shown: Element | null = null;

  protected override stores = () => [catalog, route];

  protected override updated(): void {
    const current = this.querySelector("[aria-current]");
    if (current !== this.#shown) current?.scrollIntoView({ block: "nearest" });
    this.#shown = current;
  }

  #group(group: string, kinds: Kind[]) {
    const wanted = route.kind;
    const open = wanted && catalog.find(wanted.apiVersion, wanted.name);
    const isCurrent = (kind: Kind) => kind.group === open?.group && kind.name === open.name;
    const custom = catalog.isDefined(group);
    return html`<details ?open=${group === open?.group || custom || group === "" || group === "apps"}>
      <summary class="nav-title" title=${group || nothing}><span>${group || "core"}</span></summary>
      ${kinds
        .toSorted((a, b) => a.name.localeCompare(b.name))
        .map(
          (kind) =>
            html`<a class="nav-link" href=${kindLink(kind)} aria-current=${isCurrent(kind) ? "page" : nothing}>${kind.name}</a>`,
        )}
    </details>`;
  }

  protected override render() {
    const section = route.segments[0] === "tours" ? "" : (route.segments[0] ?? "");
    const page = (name: string, symbol: Icon, text: string) =>
      html`<a class="nav-link with-icon" href=${linkTo(name)} aria-current=${section === name ? "page" : nothing}>${icon(symbol)}${text}</a>`;
    const kinds = catalog.kinds.filter((kind) => kind.preferred);
    // The user's own groups come first: they are what the user came for.
    const groups = [...new Set(kinds.map((kind) => kind.group))].sort(
      (a, b) => Number(catalog.isDefined(b)) - Number(catalog.isDefined(a)),
    );
    return html`<nav class="sidebar" aria-label="Pages and kinds">
      ${page("", "home", "Start and tours")}${page("import", "upload", "Import manifests")}${page("timeline", "clock", "Timeline")}${page("controller", "loop", "Your controller")}${page("cluster", "cluster", "Cluster")}
      <hr>
      ${catalog.error ? notice("error", `The list of kinds may be out of date: ${catalog.error} Reload if this stays.`) : nothing}
      ${groups.length ? nothing : loading("Loading the kinds…")}
      ${groups.map((group) =>
        this.#group(
          group,
          kinds.filter((kind) => kind.group === group),
        ),
      )}
    </nav>`;
  }
}

customElements.define("kp-sidebar", Sidebar);
