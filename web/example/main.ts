// The script that an author adds to a site. It makes the page's examples live, also those that a
// single-page site adds later, and fetches nothing more until a reader reaches for one.
import { ExampleElement } from "./element.ts";
import { findExamples, frameOf, tag } from "./page.ts";
import { selector } from "./script.ts";

function enhance(): void {
  for (const { pre, element, recorded } of findExamples(document, selector)) {
    const example = element ?? document.createElement(tag);
    if (!element) {
      const frame = frameOf(pre);
      frame.replaceWith(example);
      example.append(frame);
    }
    if (example instanceof ExampleElement) example.adopt(pre, recorded);
  }
}

function start(): void {
  if (customElements.get(tag)) return;
  customElements.define(tag, ExampleElement);
  enhance();
  const bringsCode = (node: Node) =>
    node instanceof Element ? node.matches("pre") || node.querySelector("pre") : node.parentElement?.closest("pre");
  new MutationObserver((changes) => {
    if (changes.some(({ addedNodes }) => [...addedNodes].some(bringsCode))) enhance();
  }).observe(document.documentElement, { childList: true, subtree: true });
}

// While the page is being parsed, an element may lack its block or its recorded answer.
if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
else start();
