// Gives xterm.js the page's colours, which it takes only as values.

import type { ITheme, Terminal } from "@xterm/xterm";

const tokens = {
  background: "page",
  foreground: "text",
  cursor: "accent",
  cursorAccent: "page",
  selectionBackground: "accent",
  brightBlack: "muted",
  red: "red",
  green: "green",
  yellow: "amber",
  blue: "accent",
  magenta: "violet",
} satisfies Partial<Record<keyof ITheme, string>>;

/**
 * The probe is a child of the terminal. Its colour has a transition, whose end tells of a change of theme, however the
 * page has made that. The function that this gives reads the colours again, since a hidden probe tells nothing.
 */
export function followColours(terminal: Terminal, probe: HTMLElement): () => void {
  let shown = "";
  const read = () => {
    const style = getComputedStyle(probe);
    if (style.color === shown) return;
    shown = style.color;
    const colourOf = (token: string) => {
      probe.style.backgroundColor = `var(--kp-${token})`;
      return style.backgroundColor;
    };
    terminal.options.theme = Object.fromEntries(Object.entries(tokens).map(([name, token]) => [name, colourOf(token)]));
  };
  probe.addEventListener("transitionend", read);
  return read;
}
