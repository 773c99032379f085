// The keys that are the browser's and not the shell's: copying, pasting and leaving.

import type { Terminal } from "@xterm/xterm";

export const leavingHint = "Shift+Tab leaves the terminal, and so does Tab on an empty line or after Escape.";

export function addShortcuts(terminal: Terminal, isBlank: () => boolean, signal: AbortSignal): void {
  let afterEscape = false;
  let holdsControl = false;

  // False leaves the key to the browser.
  terminal.attachCustomKeyEventHandler((event) => {
    holdsControl = event.ctrlKey;
    if (event.type !== "keydown") return true;
    const leaves = event.key === "Tab" && (event.shiftKey || afterEscape || isBlank());
    afterEscape = event.key === "Escape";
    if (leaves) return false;
    if (!event.ctrlKey || event.altKey || event.metaKey) return true;
    // The code, as xterm.js reads it, which is the same in a layout with no Latin letters.
    const letter = String.fromCharCode(event.keyCode);
    if (letter !== "C" || !(event.shiftKey || terminal.hasSelection())) return letter !== "V";
    event.preventDefault();
    // xterm.js answers the copy event. Unlike navigator.clipboard, this also works on a site without HTTPS.
    if (terminal.hasSelection()) document.execCommand("copy");
    terminal.clearSelection();
    return false;
  });

  // Outside macOS a browser keeps Ctrl+W for closing the tab. A page can only have it ask first.
  terminal.textarea?.addEventListener("blur", () => {
    holdsControl = false;
  });
  addEventListener("beforeunload", (event) => holdsControl && !isBlank() && event.preventDefault(), { signal });
}
