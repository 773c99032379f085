// Scrolling with a finger, which xterm.js 6 lacks.

import type { Terminal } from "@xterm/xterm";

/** The area's `touch-action` must keep the browser from scrolling the page instead. */
export function scrollByTouch(terminal: Terminal, area: HTMLElement): void {
  let from = 0;
  area.addEventListener("pointerdown", (event) => {
    from = event.clientY;
  });
  area.addEventListener("pointermove", ({ pointerType, clientY }) => {
    if (pointerType !== "touch") return;
    const rowHeight = area.clientHeight / terminal.rows;
    const rows = Math.trunc((from - clientY) / rowHeight);
    from -= rows * rowHeight;
    terminal.scrollLines(rows);
  });
}
