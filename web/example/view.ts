// Builds what is in the element's shadow root. It is all nodes and an adopted sheet, never markup or a style
// element, so that text stays text and a strict Content-Security-Policy has nothing to refuse.

import { describeChange } from "../answers/diff.ts";
import { highlight } from "../answers/highlight.ts";
import code from "../theme/code.css" with { type: "text" };
import tokens from "../theme/tokens.css" with { type: "text" };
import own from "./element.css" with { type: "text" };
import type { Answer } from "./step.ts";

export const sheet = new CSSStyleSheet();
sheet.replaceSync(tokens + code + own);

export function make<Name extends keyof HTMLElementTagNameMap>(
  name: Name,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Name] {
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

/** An answer's status, warnings, body and diffs. `source` says whether it is recorded or live. */
export function answerView({ status, warnings, body, diffs = [], expected }: Answer, source: string): HTMLElement[] {
  const scrolling = (name: string) => ({ tabindex: "0", role: "group", "aria-label": name });
  return [
    make(
      "div",
      { class: "head", role: "status" },
      make("span", { class: "status", "data-code": status.slice(0, 3) }, status),
      make("span", { class: "source" }, source),
      expected ? make("span", { class: "surprise" }, `The page expects ${expected}`) : "",
    ),
    ...warnings.map((text) => make("p", { class: "warning" }, make("b", {}, "Warning "), text)),
    make("pre", { class: "body", ...scrolling("Body of the answer") }, body && highlight(body)),
    ...diffs.map(({ title, changes }) =>
      make(
        "details",
        { open: "" },
        make("summary", {}, changes.length ? title : `${title}: nothing`),
        make(
          "ul",
          changes.length ? { tabindex: "0", "aria-label": title } : { hidden: "" },
          ...changes.map((change) => make("li", { class: change.type }, describeChange(change))),
        ),
      ),
    ),
  ];
}
