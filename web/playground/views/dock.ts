// The terminal's place at the foot of the page, and the ways to open it.

import { html, nothing } from "lit";
import { dock, workbench } from "../state/app.ts";
import { loading, notice } from "./parts.ts";
import { isShown } from "./view.ts";

export async function openTerminal(): Promise<void> {
  workbench.show(false);
  (await dock.show())?.focusTerminal();
}

export function closeTerminal(): void {
  if (document.querySelector(".dock:focus-within")) {
    [...document.querySelectorAll<HTMLElement>(".toggles-dock")].find(isShown)?.focus();
  }
  dock.set({ open: false });
}

/** On a narrow screen, the console covers an open dock. */
export const toggleTerminal = () => (isShown(document.querySelector(".dock")) ? closeTerminal() : openTerminal());

function failure() {
  return notice(
    "error",
    "The terminal could not be downloaded. Check the connection, and try again or reload.",
    html`<button class="button small" @click=${openTerminal}>Try again</button>`,
  );
}

export const dockView = () => html`<section class="dock" aria-label="Terminal" ?hidden=${!dock.open}>
  ${dock.pane ?? (dock.failed ? failure() : dock.open ? loading("Loading the terminal…") : nothing)}
</section>`;
