// What a reader gets in place of live examples, in a browser that is too old for them.

import { tooOld } from "../hosts/support.ts";
import { make } from "./nodes.ts";
import { tag } from "./page.ts";
import { selector, shell } from "./script.ts";

const note = make(
  "p",
  { role: "note", class: "kubepen-too-old" },
  `The examples on this page cannot be run. ${tooOld}`,
);

/** A rough test, since the code that reads examples needs a newer browser. */
const seemsLive = (pre: Element) =>
  pre.closest(tag) ||
  (selector && (pre.closest(selector) || pre.querySelector(selector))) ||
  (shell && /\b(kubectl|helm) /.test(pre.textContent));

/** Puts one note before the page's first example, and leaves the blocks as they are. */
export function tellTooOld(): void {
  if (!note.isConnected) [...document.querySelectorAll("pre")].find(seemsLive)?.before(note);
}
