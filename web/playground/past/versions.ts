// The changes of some objects, newest first, each with its diff and its cause. They come from the cluster's history.

import { html, nothing } from "lit";
import type { Change } from "../../hosts/history.ts";
import { type ApiObject, messageOf, readJson } from "../api/client.ts";
import { session } from "../state/app.ts";
import { linkTo } from "../state/route.ts";
import type { Moment } from "../state/timeline.ts";
import { loading, notice } from "../views/parts.ts";
import "../views/timeline.ts";
import { View } from "../views/view.ts";
import { nameOf, sentenceOf } from "./causes.ts";

const pageSize = 20;
const mostShown = 200;

function momentOf({ type, revision, cause, before, after }: Change): Moment {
  const why = html`<p class="hint why">${sentenceOf(cause)} <a class="in-timeline" href=${linkTo("timeline", `${revision}`)}>See it in the timeline</a></p>`;
  const object = (after ?? before) as ApiObject;
  return { type, revision, object, before: before as ApiObject, at: new Date(cause.time), by: nameOf(cause), why };
}

class Versions extends View {
  static override properties = { stamp: {} };
  /** The parameters of /_kubepen/history that choose the changes. */
  declare filter: Record<string, string>;
  /** Whatever changes when there may be more of them. */
  declare stamp: unknown;
  /** The revision whose diff is open at first, if not the newest. */
  declare opened: number | undefined;
  /** What is shown if there are none. */
  declare none: unknown;
  moments: Moment[] | undefined;
  hasEarlier = false;
  error = "";
  #reading = Promise.resolve();
  #isAsked = false;

  protected override willUpdate(changed: Map<string, unknown>): void {
    if (!changed.has("stamp") || this.#isAsked) return;
    this.#isAsked = true;
    this.#inTurn(async () => {
      this.#isAsked = false;
      const known = this.moments ?? [];
      const { moments, oldest } = await this.#read(known[0] ? { after: `${known[0].revision}` } : {});
      // A full page may not reach back to those that are known.
      const isFull = moments.length === pageSize;
      const all = isFull ? moments : [...moments, ...known.filter(({ revision = 0 }) => revision > oldest)];
      this.moments = all.slice(0, mostShown);
      this.hasEarlier = isFull || all.length > mostShown || (this.hasEarlier && all.length > 0);
    });
  }

  #earlier = () =>
    this.#inTurn(async () => {
      const known = this.moments ?? [];
      const { moments } = await this.#read({ until: `${(known.at(-1)?.revision ?? 0) - 1}` });
      this.moments = [...known, ...moments];
      this.hasEarlier = moments.length === pageSize;
    });

  #inTurn(read: () => Promise<void>): void {
    this.#reading = this.#reading.then(read).then(
      () => this.set({ error: "" }),
      (error) => this.set({ error: messageOf(error) }),
    );
  }

  async #read(bounds: Record<string, string>) {
    const query = new URLSearchParams({ ...this.filter, ...bounds, objects: "true", limit: `${pageSize}` });
    const { items, oldest } = await readJson<{ items: Change[]; oldest: number }>(
      session.fetch(`/_kubepen/history?${query}`, { signal: this.signal }),
    );
    return { moments: items.reverse().map(momentOf), oldest };
  }

  protected override render() {
    const { moments, error } = this;
    const failure = error ? notice("error", `The history could not be read: ${error}`) : undefined;
    if (!moments) return failure ?? loading("Reading the history…");
    const earlier =
      moments.length < mostShown
        ? html`<button class="button small" @click=${this.#earlier}>Show earlier changes</button>`
        : html`<p class="hint">These are the latest ${moments.length} changes.</p>`;
    return html`${failure}${moments.length ? html`<kp-timeline .moments=${moments} .opened=${this.opened} .ofOneObject=${Boolean(this.filter.name)}></kp-timeline>` : this.none}
      ${this.hasEarlier ? earlier : nothing}`;
  }
}

customElements.define("kp-versions", Versions);
