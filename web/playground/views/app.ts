// The frame: top bar, navigation, the page that the route names, and the console.

import { html, nothing } from "lit";
import { keyed } from "lit/directives/keyed.js";
import { catalog, route, session, tourRuns, workbench } from "../state/app.ts";
import { linkTo } from "../state/route.ts";
import "./cluster-page.ts";
import "./console.ts";
import { engineNotice, engineState } from "./engine.ts";
import { bringIn } from "./files.ts";
import { homePage } from "./home-page.ts";
import { icon } from "./icons.ts";
import "./import-page.ts";
import "./kind-page.ts";
import { empty, loading } from "./parts.ts";
import "./presses.ts";
import { openSearch } from "./search.ts";
import { openShare } from "./share.ts";
import "./sidebar.ts";
import { toggleTheme } from "./theme.ts";
import "./tour-page.ts";
import { View } from "./view.ts";

const holdsFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files") ?? false;

class App extends View {
  menuOpen = false;
  dragging = false;
  #page = "";
  #view = "";

  protected override stores = () => [session, route, catalog, workbench];

  override connectedCallback(): void {
    super.connectedCallback();
    addEventListener("keydown", (event) => {
      const typing = (event.target as Element).closest("input, textarea, select, [contenteditable]");
      const wanted = event.key === "k" ? event.ctrlKey || event.metaKey : event.key === "/" && !typing;
      if (event.key === "Escape" && this.menuOpen) {
        this.set({ menuOpen: false });
        this.#focus(".menu");
      }
      if (!wanted || document.querySelector("dialog")) return;
      event.preventDefault();
      openSearch();
    });
    addEventListener("hashchange", () => workbench.show(false));
    addEventListener("dragover", (event) => {
      if (!holdsFiles(event)) return;
      event.preventDefault();
      this.set({ dragging: true });
    });
    addEventListener("dragleave", (event) => event.relatedTarget || this.set({ dragging: false }));
    // In the capture phase, or the editor would take a dropped file as text of its own.
    addEventListener("drop", (event) => holdsFiles(event) && this.#dropped(event), true);
  }

  #dropped(event: DragEvent): void {
    event.preventDefault();
    event.stopPropagation();
    this.set({ dragging: false });
    bringIn([...(event.dataTransfer?.files ?? [])]);
  }

  #focus(selector: string): void {
    this.updateComplete.then(() => this.querySelector<HTMLElement>(selector)?.focus({ preventScroll: true }));
  }

  protected override updated(): void {
    const page = route.segments.slice(0, 4).join("/") || "home";
    // A field or an operation scrolls to itself, and the other views of a kind start at the top.
    const view = /^(fields|operations)$/.test(route.segments[4] ?? "") ? this.#view : route.segments.join("/");
    if (this.#page && (page !== this.#page || view !== this.#view)) scrollTo(0, 0);
    const main = this.querySelector("main");
    const focused = document.activeElement;
    const leftBehind = view !== this.#view && !main?.contains(focused);
    // On a narrow screen the console and the menu are hidden with the focus in them.
    const hidden = focused?.checkVisibility() === false;
    if (this.#page && (page !== this.#page || leftBehind || hidden)) main?.focus({ preventScroll: true });
    this.#page = page;
    this.#view = view;
  }

  #content(): [title: string, content: unknown] {
    const [section = "", id] = route.segments;
    const run = tourRuns.find(({ tour }) => section === "tours" && tour.id === id);
    if (run) return [run.tour.title, keyed(run, html`<kp-tour-page .run=${run}></kp-tour-page>`)];
    if (section === "import") return ["Import manifests", html`<kp-import-page></kp-import-page>`];
    if (section === "cluster") return ["Cluster", html`<kp-cluster-page></kp-cluster-page>`];
    if (!section) return ["", homePage()];
    const wanted = route.kind;
    const kind = wanted && catalog.find(wanted.apiVersion, wanted.name);
    if (kind) {
      return [kind.name, keyed(`${kind.prefix}/${kind.plural}`, html`<kp-kind-page .kind=${kind}></kp-kind-page>`)];
    }
    if (wanted && !catalog.live) return [wanted.name, loading(`Looking for ${wanted.name}…`)];
    const next = wanted
      ? html`This cluster has no ${wanted.name} in ${wanted.apiVersion}. <a href=${linkTo("import")}>Import its definition</a>, or search for another kind.`
      : "Search for a kind or a field, or pick one from the list.";
    const search = html`<button class="button" @click=${openSearch}>Search</button>`;
    return ["Not found", html`<h1>Not found</h1>${empty("There is no such page", next, search)}`];
  }

  protected override render() {
    const [title, content] = this.#content();
    document.title = title ? `${title} · Kubepen` : "Kubepen · the Kubernetes API in your browser";
    const toggleMenu = () => {
      this.set({ menuOpen: !this.menuOpen });
      if (this.menuOpen) this.#focus(".sidebar a");
    };
    return html`<div class="app" ?data-menu=${this.menuOpen} ?data-console=${workbench.inFront}>
      <header class="topbar">
        <button class="button skip" @click=${() => this.#focus("main")}>Skip to the page</button>
        <button class="button skip" @click=${() => workbench.show(true)}>Skip to the console</button>
        <button class="button quiet menu" aria-label="Menu" aria-expanded=${this.menuOpen} @click=${toggleMenu}>${icon("menu")}</button>
        <a class="brand" href="#/"><span>${icon("pen")}</span>Kubepen</a>
        <button class="search-button" aria-label="Search kinds and fields" aria-keyshortcuts="/ Control+K Meta+K" @click=${openSearch}>
          ${icon("search")}<span>Search kinds and fields</span><kbd>/</kbd>
        </button>
        ${engineState()}
        <button class="button share" aria-label="Share" @click=${openShare}>${icon("share")}<span>Share</span></button>
        <button class="button quiet" aria-label="Switch between light and dark" data-repeats @click=${toggleTheme}>${icon("theme")}</button>
      </header>
      <kp-sidebar @click=${({ target }: Event) => (target === this.querySelector("kp-sidebar") || (target as Element).closest("a")) && this.set({ menuOpen: false })}></kp-sidebar>
      <main tabindex="-1"><div class="page">${engineNotice()}${content}</div></main>
      <kp-console role="complementary" aria-label="Console" tabindex="-1"></kp-console>
      <nav class="panes" aria-label="Panes">
        <button aria-pressed=${!workbench.inFront} @click=${() => workbench.show(false)}>Page</button>
        <button aria-pressed=${workbench.inFront} @click=${() => workbench.show(true)}>Console</button>
      </nav>
      ${this.dragging ? html`<div class="drop-cover">${icon("upload")}Drop manifests or a snapshot</div>` : nothing}
    </div>`;
  }
}

customElements.define("kp-app", App);
