// The watch that stays open at the foot of the console.

import { html, nothing } from "lit";
import { pathnameOf } from "../request/draft.ts";
import { workbench } from "../state/app.ts";
import type { Timeline } from "../state/timeline.ts";
import type { Watch } from "../state/watch.ts";
import { icon } from "./icons.ts";
import { notice } from "./parts.ts";
import "./timeline.ts";
import { View } from "./view.ts";

class WatchEvents extends View {
  static override properties = { timeline: {} };
  declare timeline: Timeline;

  protected override stores = () => [this.timeline];

  protected override render() {
    const { moments, total, error } = this.timeline;
    return html`${error ? notice("warning", error) : nothing}
      <kp-timeline .moments=${moments}></kp-timeline>
      ${total > moments.length ? html`<p class="hint">The latest ${moments.length} of ${total.toLocaleString("en")} events.</p>` : nothing}`;
  }
}

export function watchPanel(watch: Watch) {
  const { open, expired, wire, timeline } = watch;
  const toggle = () => (open ? watch.stop() : watch.resume());
  return html`<section class="watch" aria-label="Watch">
    <div class="row">
      <h2 class="engine" data-state=${open ? "ready" : "off"}>${open ? "Watching" : "Watch ended"}</h2>
      <code class="watched grow" title=${wire.path}>${pathnameOf(wire.path)}</code>
      <button class="button small" @click=${toggle}>${open ? "Stop" : expired ? "Start again" : "Resume"}</button>
      <button class="button small quiet" aria-label="Close the watch" @click=${() => workbench.closeWatch()}>${icon("close")}</button>
    </div>
    <kp-watch-events .timeline=${timeline}></kp-watch-events>
  </section>`;
}

customElements.define("kp-watch-events", WatchEvents);
