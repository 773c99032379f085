// The events of a watch or the changes in the history, newest first, each with its diff.

import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { repeat } from "lit/directives/repeat.js";
import { diffObjects } from "../../answers/diff.ts";
import { withoutManagedFields } from "../formats/text.ts";
import type { Moment } from "../state/timeline.ts";
import { codeBlock, diffBlock, textOf } from "./parts.ts";
import { View } from "./view.ts";

const tones = { ADDED: "added", MODIFIED: "changed", DELETED: "removed", ERROR: "removed", BOOKMARK: "" };

export const eventBadge = (type: Moment["type"]) => html`<span class="method ${tones[type]}">${type}</span>`;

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
  static override properties = { moments: {} };
  declare moments: Moment[];
  /** Whether all are of one object, whose name then need not be repeated. */
  declare ofOneObject: boolean;
  /** The revision to open in place of the newest. */
  declare opened: number | undefined;
  /** The user's choices. The newest event is open unless the user says otherwise. */
  #open = new WeakMap<Moment, boolean>();

  #moment(moment: Moment, newest: boolean) {
    const { type, at, object, by, why } = moment;
    const { name, namespace, resourceVersion } = object.metadata ?? {};
    const version = moment.revision ?? resourceVersion;
    const open =
      this.#open.get(moment) ?? (this.opened ? moment.revision === this.opened : newest && type === "MODIFIED");
    const toggle = (event: Event) => {
      event.preventDefault();
      this.#open.set(moment, !open);
      this.requestUpdate();
    };
    return guard(
      [open],
      () => html`<li><details .open=${open}>
        <summary @click=${toggle}>
          ${eventBadge(type)}
          <span class="subject">${this.ofOneObject ? nothing : html`<strong>${[namespace, name].filter(Boolean).join("/")}</strong>`} <span>${gist(moment)}</span></span>
          <small>${[by, version && `version ${version}`, at.toTimeString().slice(0, 8)].filter(Boolean).join(" · ")}</small>
        </summary>
        ${open ? [why, detail(moment)] : nothing}
      </details></li>`,
    );
  }

  protected override render() {
    return html`<ol class="timeline">${repeat(
      this.moments,
      (moment) => moment,
      (moment, index) => this.#moment(moment, index === 0),
    )}</ol>`;
  }
}

customElements.define("kp-timeline", TimelineView);
