// A sheet at the foot of the window, above which the reader goes on reading and scrolling the page.
import tokens from "../../theme/tokens.css" with { type: "text" };
import shared from "../element.css" with { type: "text" };
import { make } from "../nodes.ts";
import own from "./dock.css" with { type: "text" };

const sheet = new CSSStyleSheet();
sheet.replaceSync(tokens + shared + own);

function focused(): Element | null {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

/** Gives the function that closes it. A later dock lies over an earlier one. */
export function openDock(title: string, controls: (Node | string)[], content: HTMLElement): () => void {
  const opener = focused();
  const host = document.createElement("kubepen-dock");
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [sheet];
  const bar = make("div", { class: "bar" }, make("b", {}, title), ...controls);
  root.append(make("section", { class: "panel", "aria-label": title }, bar, content));
  // A site's own shortcuts see only our host, not a text field, and would take the reader's keys.
  host.addEventListener("keydown", (event) => event.stopPropagation());
  document.body.append(host);
  return () => {
    if (root.activeElement && opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    host.remove();
  };
}
