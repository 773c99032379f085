// The script that an author adds to a site. It makes the page's examples live, also those that a
// single-page site adds later, and fetches nothing more until a reader reaches for one.
import { isTooOld } from "../hosts/support.ts";
import { ExampleElement } from "./element.ts";
import { frameOf } from "./markup.ts";
import { added, type Found, findExamples, tag } from "./page.ts";
import { selector, shell } from "./script.ts";
import { tellTooOld } from "./too-old.ts";
import { boxSheet } from "./view.ts";

const inBoxes = new WeakMap<Element, Element>();

function newElement(): Element {
  const example = document.createElement(tag);
  added.add(example);
  return example;
}

/**
 * Puts an element around a block. A shadow root on the generator's box leaves the page's own tree as it is, so
 * hydration, tabs and the styles that count a block's siblings go on working.
 */
function enclose({ pre, box }: Found): Element {
  if (shell && box) {
    let example = inBoxes.get(box);
    if (!example) {
      example = newElement();
      example.append(document.createElement("slot"));
      example.className = "boxed";
      const root = box.attachShadow({ mode: "open" });
      root.adoptedStyleSheets = [boxSheet()];
      root.append(example);
      inBoxes.set(box, example);
    }
    return example;
  }
  const frame = frameOf(pre);
  const example = newElement();
  frame.replaceWith(example);
  example.append(frame);
  return example;
}

function enhance(): void {
  for (const found of findExamples(document, selector, shell)) {
    const example = found.pre.closest(tag) ?? enclose(found);
    if (example instanceof ExampleElement) example.adopt(found);
  }
}

function start(): void {
  if (customElements.get(tag)) return;
  const look = isTooOld() ? tellTooOld : enhance;
  customElements.define(tag, ExampleElement);
  look();
  const bringsCode = (node: Node) =>
    node instanceof Element ? node.matches("pre") || node.querySelector("pre") : node.parentElement?.closest("pre");
  new MutationObserver((changes) => {
    if (changes.some(({ addedNodes }) => [...addedNodes].some(bringsCode))) look();
  }).observe(document.documentElement, { childList: true, subtree: true });
}

// While the page is being parsed, an element may lack its block or its recorded answer.
if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
else start();
