// The watch that stays open at the foot of the console.

import { html } from "lit";
import { pathnameOf } from "../request/draft.ts";
import { workbench } from "../state/app.ts";
import type { Watch } from "../state/watch.ts";
import { icon } from "./icons.ts";
import "./timeline.ts";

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
    <kp-timeline .timeline=${timeline}></kp-timeline>
  </section>`;
}
