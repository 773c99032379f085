// The timeline of the whole cluster: what each command or request set off, a slider into the past, and the way back.

import { html, nothing } from "lit";
import { live } from "lit/directives/live.js";
import { repeat } from "lit/directives/repeat.js";
import { messageOf, readJson } from "../api/client.ts";
import { counted } from "../formats/text.ts";
import { route, session } from "../state/app.ts";
import { reach } from "../views/files.ts";
import { empty, loading, notice } from "../views/parts.ts";
import { inputValue, View } from "../views/view.ts";
import { inWords, skippedNotice } from "./as-it-was.ts";
import { nameOf, timeOf } from "./causes.ts";
import { Chronicle } from "./chronicle.ts";
import styles from "./page.css" with { type: "text" };
import type { Plan } from "./past.ts";
import "./tree.ts";
import type { Tree } from "./trees.ts";

document.head.append(Object.assign(document.createElement("style"), { textContent: styles }));

const pageSize = 25;

class TimelinePage extends View {
  /** The revision that the slider is at, unless it follows the present. */
  at: number | undefined;
  shown = pageSize;
  withEvents = false;
  rewinding = false;
  outcome: unknown = nothing;
  #chronicle = new Chronicle(session.fetch, this.signal);
  /** The user's choices, by a tree's first revision. */
  #open = new Map<number, boolean>();
  #scrolledTo: number | undefined;

  protected override stores = () => [this.#chronicle, route];

  /** The revision that the address names, or NaN. */
  get #marked(): number {
    return Number(route.segments[1]);
  }

  protected override updated(): void {
    const tree = this.querySelector("[aria-current]");
    if (!tree || this.#scrolledTo === this.#marked) return;
    this.#scrolledTo = this.#marked;
    // By then the tree has drawn itself, and the frame has scrolled to the top of what it takes for a new page.
    requestAnimationFrame(() => (tree.querySelector("[data-marked]") ?? tree).scrollIntoView({ block: "center" }));
  }

  #show = (at: number | undefined, outcome: unknown) => this.set({ at, outcome });

  #look(revision: number): void {
    this.#show(revision < this.#chronicle.latest ? revision : undefined, nothing);
  }

  async #rewind(revision: number, isUndoing = false): Promise<void> {
    if (this.rewinding) return;
    this.set({ rewinding: true });
    try {
      const body = JSON.stringify({ revision });
      const done = await readJson<Plan & { undo: number }>(session.fetch("/_kubepen/rewind", { method: "POST", body }));
      await this.#chronicle.refresh();
      const what = `That ${inWords(done, ["added", "changed", "deleted"]) || "changed nothing"}, ${reach()}.`;
      const undo = html`<button class="button small undo" @click=${() => this.#rewind(done.undo, true)}>Undo</button>`;
      const said = isUndoing
        ? notice("success", html`<strong>The rewind is undone.</strong> ${what}`)
        : notice("success", html`<strong>Rewound to revision ${revision}.</strong> ${what}`, undo);
      this.#show(undefined, html`${said}${skippedNotice(done)}`);
    } catch (error) {
      this.#show(this.at, notice("error", html`<strong>Nothing was changed.</strong> ${messageOf(error)}`));
    }
    this.set({ rewinding: false });
    await this.updateComplete;
    (this.querySelector<HTMLElement>(".undo") ?? this.querySelector<HTMLElement>(".slider input"))?.focus();
  }

  #slider(at: number | undefined) {
    const { oldest, latest, changes } = this.#chronicle;
    const revision = at ?? latest;
    const change = changes[revision - oldest - 1];
    const step = change
      ? `${change.kind} ${change.name} was ${change.type.toLowerCase()} at ${timeOf(change.cause.time)}`
      : "the oldest that is kept";
    return html`<section class="slider" aria-label="Time" ?data-past=${at !== undefined}>
      <div class="row">
        <strong class="when">${at === undefined ? "Now" : "The past"}</strong>
        <span class="hint grow">Revision ${revision}: ${step}</span>
      </div>
      <input type="range" aria-label="Revision" min=${oldest} max=${latest} .value=${live(`${revision}`)}
        aria-valuetext=${`${at === undefined ? "Now" : "The past"}, revision ${revision}: ${step}`}
        @input=${(event: Event) => this.#look(Number(inputValue(event)))}>
      ${
        at === undefined
          ? html`<p class="hint">Move the slider to see the cluster as it was. That changes nothing.</p>`
          : html`<div class="row">
                <button class="button primary" aria-busy=${this.rewinding} @click=${() => this.#rewind(at)}>Rewind to here</button>
                <button class="button" @click=${() => this.#look(latest)}>Back to now</button>
              </div>
              <kp-as-it-was .chronicle=${this.#chronicle} .revision=${at} .latest=${latest}></kp-as-it-was>`
      }
    </section>`;
  }

  #tree(tree: Tree, opensItself: boolean, isMarked: boolean, at: number | undefined) {
    const { revision, cause, kind, name } = tree.first;
    const open = this.#open.get(revision) ?? opensItself;
    const toggle = (event: Event) => {
      event.preventDefault();
      this.#open.set(revision, !open);
      this.requestUpdate();
    };
    const lookAt = (label: string, to: number) => {
      const look = () => {
        this.#look(to);
        this.querySelector<HTMLElement>(".slider input")?.focus();
      };
      return html`<button class="button small" @click=${look}>${label}</button>`;
    };
    // A Service's address is written before the Service, which is what the request was about.
    const [main] = tree.branches.find(({ changes }) => changes[0].kind !== "IPAddress")?.changes ?? [{ kind, name }];
    const others = tree.branches.filter(({ changes }) => changes[0].kind !== "IPAddress").length - 1;
    return html`<li aria-current=${isMarked ? "true" : nothing} ?data-later=${at !== undefined && revision > at}><details .open=${open}>
      <summary class="fold" @click=${toggle}>
        <strong>${cause.controller ? "The controllers, by themselves" : nameOf(cause)}</strong>
        <span class="subject">${main.kind} ${main.name}${others > 0 ? ` and ${others.toLocaleString("en")} more` : ""}</span>
        <small>${[at !== undefined && revision > at && "later", cause.user, counted(tree.size, "change"), timeOf(cause.time)].filter(Boolean).join(" · ")}</small>
      </summary>
      ${
        open
          ? html`<kp-tree .tree=${tree} .withEvents=${this.withEvents} .marked=${this.#marked}></kp-tree>
              <div class="row">
                ${lookAt("See the cluster before this", revision - 1)}
                ${cause.rewindsTo ? html`<button class="button small" @click=${() => this.#rewind(revision - 1, true)}>Undo this rewind</button>` : nothing}
              </div>`
          : nothing
      }
    </details></li>`;
  }

  #trees(at: number | undefined) {
    const { trees, treeOf } = this.#chronicle.sorted;
    const marked = treeOf.get(this.#marked);
    const shown = trees.slice(-this.shown).reverse();
    if (marked && !shown.includes(marked)) shown.push(marked);
    const opened = marked ?? shown.find(({ first }) => !first.cause.controller);
    return html`<div class="row heading">
        <h2 class="grow">What happened</h2>
        <label class="check"><input type="checkbox" @change=${() => this.set({ withEvents: !this.withEvents })}>Show Events</label>
      </div>
      ${this.#marked && !marked ? notice("info", `Revision ${this.#marked} is not in the history.`) : nothing}
      <ol class="trees">${repeat(
        shown,
        (tree) => tree.first.revision,
        (tree) => this.#tree(tree, tree === opened, tree === marked, at),
      )}</ol>
      ${
        trees.length > this.shown
          ? html`<button class="button small" data-repeats @click=${() => this.set({ shown: this.shown + pageSize })}>Show earlier ones</button>`
          : nothing
      }`;
  }

  #content() {
    const { oldest, latest, error } = this.#chronicle;
    if (!latest) return error ? nothing : loading("Reading the history…");
    if (oldest === latest) {
      return empty("Nothing has happened yet", "Send a request or run a command, and what it sets off appears here.");
    }
    const at = this.at === undefined ? undefined : Math.max(this.at, oldest);
    return html`${this.#slider(at)}${this.outcome}${this.#trees(at)}`;
  }

  protected override render() {
    const { error } = this.#chronicle;
    return html`<h1>Timeline</h1>
      <p class="prose">Each command and request, and all that it set off.</p>
      ${error ? notice("error", `The timeline is not current: ${error} Trying again…`) : nothing}
      ${this.#content()}`;
  }
}

customElements.define("kp-timeline-page", TimelinePage);
