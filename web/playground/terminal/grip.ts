// The dock's upper edge, which the pointer or the arrow keys move.

import { html } from "lit";
import { dock } from "../state/app.ts";

/** As in frame.css. */
const [least, leftAbove] = [140, 200];

export function grip() {
  const most = Math.max(least, innerHeight - leftAbove);
  const within = (height: number) => Math.round(Math.max(least, Math.min(most, height)));
  const height = within(dock.height);
  const pressed = (event: KeyboardEvent) => {
    const wanted = { ArrowUp: height + 30, ArrowDown: height - 30, Home: least, End: most }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    dock.set({ height: within(wanted) });
  };
  const moved = (event: PointerEvent) => {
    const edge = event.target as HTMLElement;
    if (!edge.hasPointerCapture(event.pointerId)) return;
    dock.set({ height: within((edge.parentElement as HTMLElement).getBoundingClientRect().bottom - event.clientY) });
  };
  return html`<div class="grip" role="separator" tabindex="0" aria-label="Height of the terminal" aria-orientation="horizontal"
    aria-valuemin=${least} aria-valuemax=${most} aria-valuenow=${height} @keydown=${pressed} @pointermove=${moved}
    @pointerdown=${(event: PointerEvent) => (event.target as HTMLElement).setPointerCapture(event.pointerId)}></div>`;
}
