// The frame: top bar, navigation, the page that the route names, the console and the terminal.

import { html, nothing } from "lit";
import { keyed } from "lit/directives/keyed.js";
import { catalog, dock, ownController, route, session, workbench } from "../state/app.ts";
import { linkTo } from "../state/route.ts";
import { cards } from "../tours/cards.ts";
import "./console.ts";
import { dockView, toggleTerminal } from "./dock.ts";
import { engineNotice, engineState } from "./engine.ts";
import { bringIn } from "./files.ts";
import { homePage } from "./home-page.ts";
import { icon } from "./icons.ts";
import { empty, loading, notice } from "./parts.ts";
import "./presses.ts";
import { openSearch } from "./search.ts";
import { openShare } from "./share.ts";
import "./sidebar.ts";
import { toggleTheme } from "./theme.ts";
import { isShown, View } from "./view.ts";

/** These pages' elements are defined when they are first shown, which keeps the first paint small. */
const lateScripts = new Map<string, () => Promise<unknown>>([
  ["tours", () => import("./tour-page.ts")],
  ["import", () => import("./import-page.ts")],
  ["cluster", () => import("./cluster-page.ts")],
  ["controller", () => import("./own-controller-page.ts")],
  ["kinds", () => import("./kind-page.ts")],
  ["timeline", () => import("../past/page.ts")],
]);

const holdsFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files") ?? false;

class App extends View {
  menuOpen = false;
  dragging = false;
  #page = "";
  #view = "";
  #failedScripts = new Set<string>();

  protected override stores = () => [session, route, catalog, workbench, dock, ownController];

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
    // In the capture phase, or the terminal would keep it.
    addEventListener("keydown", (event) => event.ctrlKey && event.code === "Backquote" && this.#toggled(event), true);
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

  #toggled(event: KeyboardEvent): void {
    event.preventDefault();
    event.stopPropagation();
    if (!document.querySelector("dialog")) toggleTerminal();
  }

  #dropped(event: DragEvent): void {
    event.preventDefault();
    event.stopPropagation();
    this.set({ dragging: false });
    // These can be had only during the event.
    const items = [...(event.dataTransfer?.items ?? [])];
    const sources = items.flatMap((item) => item.webkitGetAsEntry() ?? item.getAsFile() ?? []);
    const hasFolder = sources.some((source) => "isDirectory" in source && source.isDirectory);
    if (!hasFolder && !(event.target as Element).closest(".dock")) {
      bringIn([...(event.dataTransfer?.files ?? [])]);
      return;
    }
    workbench.show(false);
    dock.show().then((pane) => pane?.take(sources));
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
    const hidden = focused && !isShown(focused);
    if (this.#page && (page !== this.#page || leftBehind || hidden)) main?.focus({ preventScroll: true });
    this.#page = page;
    this.#view = view;
  }

  #content(): [title: string, content: unknown] {
    const [section = "", id] = route.segments;
    if (this.#failedScripts.has(section)) {
      return ["Not loaded", notice("error", "This page could not be downloaded. Check the connection, and reload.")];
    }
    lateScripts
      .get(section)?.()
      .catch(() => {
        this.#failedScripts.add(section);
        this.requestUpdate();
      });
    const tour = cards.find((card) => section === "tours" && card.id === id);
    if (tour) return [tour.title, keyed(id, html`<kp-tour-page .tourId=${id}></kp-tour-page>`)];
    if (section === "import") return ["Import manifests", html`<kp-import-page></kp-import-page>`];
    if (section === "cluster") return ["Cluster", html`<kp-cluster-page></kp-cluster-page>`];
    if (section === "controller") return ["Your controller", html`<kp-own-controller-page></kp-own-controller-page>`];
    if (section === "timeline") return ["Timeline", html`<kp-timeline-page></kp-timeline-page>`];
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
    document.documentElement.style.setProperty("--wanted", `${dock.height}px`);
    return html`<div class="app" ?data-dock=${dock.open} ?data-menu=${this.menuOpen} ?data-console=${workbench.inFront}>
      <header class="topbar">
        <button class="button skip" @click=${() => this.#focus("main")}>Skip to the page</button>
        <button class="button skip" @click=${() => workbench.show(true)}>Skip to the console</button>
        <button class="button quiet menu" aria-label="Menu" aria-expanded=${this.menuOpen} @click=${toggleMenu}>${icon("menu")}</button>
        <a class="brand" href="#/"><span>${icon("pen")}</span>Kubepen</a>
        <button class="search-button" aria-label="Search kinds and fields" aria-keyshortcuts="/ Control+K Meta+K" @click=${openSearch}>
          ${icon("search")}<span>Search kinds and fields</span><kbd>/</kbd>
        </button>
        ${ownController.run?.active ? html`<a class="button own-running" href=${linkTo("controller")} aria-label="Controller running" title="Your controller is running">${icon("loop")}<span>Controller running</span></a>` : nothing}
        ${engineState()}
        <button class="button toggles-dock" aria-expanded=${dock.open} aria-keyshortcuts="Control+\`" title="Ctrl+\`" @click=${toggleTerminal}>${icon("terminal")}Terminal</button>
        <button class="button share" aria-label="Share" @click=${openShare}>${icon("share")}<span>Share</span></button>
        <button class="button quiet" aria-label="Switch between light and dark" data-repeats @click=${toggleTheme}>${icon("theme")}</button>
      </header>
      <kp-sidebar @click=${({ target }: Event) => (target === this.querySelector("kp-sidebar") || (target as Element).closest("a")) && this.set({ menuOpen: false })}></kp-sidebar>
      <main tabindex="-1"><div class="page">${engineNotice()}${content}</div></main>
      <kp-console role="complementary" aria-label="Console" tabindex="-1"></kp-console>
      ${dockView()}
      <nav class="panes" aria-label="Panes">
        <button aria-pressed=${!workbench.inFront} @click=${() => workbench.show(false)}>Page</button>
        <button aria-pressed=${workbench.inFront} @click=${() => workbench.show(true)}>Console</button>
        <button class="toggles-dock" aria-expanded=${dock.open && !workbench.inFront} @click=${toggleTerminal}>Terminal</button>
      </nav>
      ${this.dragging && dock.open ? html`<div class="drop-cover for-dock">${icon("terminal")}Drop files or a folder for the terminal</div>` : nothing}
      ${this.dragging ? html`<div class="drop-cover">${icon("upload")}Drop manifests or a snapshot</div>` : nothing}
    </div>`;
  }
}

customElements.define("kp-app", App);
