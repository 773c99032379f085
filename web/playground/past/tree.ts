// The objects that one command or request changed, each under the object whose change led to it.

import { html, nothing, type TemplateResult } from "lit";
import { keyed } from "lit/directives/keyed.js";
import { repeat } from "lit/directives/repeat.js";
import { counted } from "../formats/text.ts";
import { eventBadge } from "../views/timeline.ts";
import { View } from "../views/view.ts";
import { nameOf } from "./causes.ts";
import type { Branch, Tree } from "./trees.ts";
import "./versions.ts";

const mostBranches = 20;
const mostObjects = 200;

const isEvent = ({ changes }: Branch) => changes[0].resource === "events";

class TreeView extends View {
  static override properties = { tree: {}, withEvents: {}, marked: {} };
  declare tree: Tree;
  declare withEvents: boolean;
  /** The revision that the address names. */
  declare marked: number;
  #open = new Map<string, boolean>();
  /** How many more times the user has asked for further branches below an object, or below "" for the top. */
  #more = new Map<string, number>();
  #room = 0;

  protected override willUpdate(changed: Map<string, unknown>): void {
    if (changed.has("marked")) this.#open.clear();
  }

  #branch({ changes, branches }: Branch): TemplateResult {
    const [{ uid, kind, resource, namespace = "", name, revision, type }] = changes;
    const last = changes.at(-1) ?? changes[0];
    const isMarked = changes.some((change) => change.revision === this.marked);
    const open = this.#open.get(uid) ?? isMarked;
    const toggle = (event: Event) => {
      event.preventDefault();
      this.#open.set(uid, !open);
      this.requestUpdate();
    };
    const actors = [...new Set(changes.map(({ cause }) => nameOf(cause)))].join(", ");
    const filter = { resource, namespace, name, after: `${revision - 1}`, until: `${last.revision}` };
    return html`<li>
      <details .open=${open}>
        <summary class="fold" ?data-marked=${isMarked} @click=${toggle}>
          ${eventBadge(last.type === "DELETED" ? last.type : type)}
          <span class="subject">${kind} <strong>${name}</strong></span>
          <small>${changes.length > 1 ? `${changes.length} changes by ` : "by "}${actors}</small>
        </summary>
        ${open ? keyed(this.marked, html`<kp-versions .filter=${filter} .stamp=${last.revision} .opened=${isMarked ? this.marked : last.revision}></kp-versions>`) : nothing}
      </details>
      ${this.#branches(uid, branches)}
    </li>`;
  }

  #branches(under: string, all: Branch[]) {
    const wanted = this.withEvents || !under ? all : all.filter((branch) => !isEvent(branch));
    if (!wanted.length) return nothing;
    const asked = this.#more.get(under) ?? 0;
    const shown = wanted.slice(0, Math.min(mostBranches, Math.max(0, this.#room)) + asked * mostBranches);
    this.#room -= shown.length;
    const more = () => {
      this.#more.set(under, asked + 1);
      this.requestUpdate();
    };
    // Drawn here and now, since `repeat` would call back only once all of the room has been counted.
    const items = shown.map((branch) => ({ uid: branch.changes[0].uid, item: this.#branch(branch) }));
    const left = wanted.length - shown.length;
    return html`<ul>
      ${repeat(
        items,
        ({ uid }) => uid,
        ({ item }) => item,
      )}
      ${left ? html`<li><button class="button small" data-repeats @click=${more}>${counted(left, "more object")}</button></li>` : nothing}
    </ul>`;
  }

  protected override render() {
    this.#room = mostObjects;
    return this.#branches("", this.tree.branches);
  }
}

customElements.define("kp-tree", TreeView);
