// Builds what is in the element's shadow root. It is all nodes and an adopted sheet, never markup or a style
// element, so that text stays text and a strict Content-Security-Policy has nothing to refuse.

import { describeChange } from "../answers/diff.ts";
import { highlight } from "../answers/highlight.ts";
import code from "../theme/code.css" with { type: "text" };
import tokens from "../theme/tokens.css" with { type: "text" };
import own from "./element.css" with { type: "text" };
import { make, scrolling } from "./nodes.ts";
import type { Answer } from "./step.ts";

/** A sheet is made at its first use, since an older browser throws here before it can be told that it is too old. */
function sheetOf(text: string): () => CSSStyleSheet {
  let made: CSSStyleSheet | undefined;
  return () => {
    if (made) return made;
    made = new CSSStyleSheet();
    made.replaceSync(text);
    return made;
  };
}

export const sheet = sheetOf(tokens + code + own);

/** For a generator's box. Where the block in it had the margin below, the box now has, unless the page says otherwise. */
export const boxSheet = sheetOf(":host{margin-block:16px}::slotted(:last-child){margin-bottom:0!important}");

/** Tells a reader who has edited an example why the answer may lack what they are looking for. */
export function partialView({ show, whole }: NonNullable<Answer["partial"]>): HTMLElement {
  const text = `Fields are hidden: this example shows only ${show.join(", ")}.`;
  if (!whole) return make("p", { class: "partial" }, text);
  return make(
    "details",
    {},
    make("summary", {}, `${text} Show the whole answer`),
    make("pre", scrolling("The whole answer"), highlight(whole)),
  );
}

/** An answer's status, warnings, body and diffs. `source` says whether it is recorded or live. */
export function answerView(answer: Answer, source: string): (Node | string)[] {
  const { status, warnings, body, diffs = [], expected, explanation = "" } = answer;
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
    explanation,
  ];
}
