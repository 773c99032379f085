// The events of a watch, newest first, each with its diff.

import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { repeat } from "lit/directives/repeat.js";
import { diffObjects } from "../../answers/diff.ts";
import { withoutManagedFields } from "../formats/text.ts";
import type { Moment, Timeline } from "../state/timeline.ts";
import { codeBlock, diffBlock, notice, textOf } from "./parts.ts";
import { View } from "./view.ts";

const tones = { ADDED: "added", MODIFIED: "changed", DELETED: "removed", ERROR: "removed", BOOKMARK: "" };

function gist({ type, before, object }: Moment): string {
  if (type === "ERROR") return `${object.code} ${object.message}`;
  if (type !== "MODIFIED" || !before) return "";
  const paths = diffObjects(withoutManagedFields(before), withoutManagedFields(object)).map(({ path }) => path);
  return paths
    .filter((path) => path !== "metadata.resourceVersion")
    .slice(0, 8)
    .join(", ");
}

function detail({ type, before, object }: Moment) {
  if (type === "ADDED") return diffBlock("The new object", undefined, object);
  if (type === "DELETED") return diffBlock("The deleted object", object, undefined);
  if (type === "MODIFIED" && before) return diffBlock("What changed", before, object);
  return codeBlock("The event's object", textOf(withoutManagedFields(object), "YAML"));
}

class TimelineView extends View {
  static override properties = { timeline: {} };
  declare timeline: Timeline;
  /** The user's choices. The newest event is open unless the user says otherwise. */
  #open = new WeakMap<Moment, boolean>();

  protected override stores = () => [this.timeline];

  #moment(moment: Moment, newest: boolean) {
    const { type, at, object } = moment;
    const { name, namespace, resourceVersion } = object.metadata ?? {};
    const open = this.#open.get(moment) ?? (newest && type === "MODIFIED");
    const toggle = (event: Event) => {
      event.preventDefault();
      this.#open.set(moment, !open);
      this.requestUpdate();
    };
    return guard(
      [open],
      () => html`<li><details .open=${open}>
        <summary @click=${toggle}>
          <span class="method ${tones[type]}">${type}</span>
          <span class="subject"><strong>${[namespace, name].filter(Boolean).join("/")}</strong> <span>${gist(moment)}</span></span>
          <small>${resourceVersion ? `version ${resourceVersion} · ` : ""}${at.toTimeString().slice(0, 8)}</small>
        </summary>
        ${open ? detail(moment) : nothing}
      </details></li>`,
    );
  }

  protected override render() {
    const { moments, total, error } = this.timeline;
    return html`${error ? notice("warning", error) : nothing}
      <ol class="timeline">${repeat(
        moments,
        (moment) => moment,
        (moment, index) => this.#moment(moment, index === 0),
      )}</ol>
      ${total > moments.length ? html`<p class="hint">The latest ${moments.length} of ${total.toLocaleString("en")} events.</p>` : nothing}`;
  }
}

customElements.define("kp-timeline", TimelineView);
