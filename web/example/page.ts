// Finds the examples of a page among its code blocks, in the markup that site generators and highlighters write.
import { type Attributes, looksLikeExample, optionNames, readBlock, recordedMark, tidy } from "./block.ts";

export const tag = "kubepen-example";

/** Line numbers and copy buttons, which are in a block but are not its code. */
const decoration =
  'button,.ln,.lnt,.lineno,.linenos,.line-number,.gutter,[style*="user-select:none"],[style*="user-select: none"]';

/** The code under a node. Some highlighters end a line with `<br>` or `</div>` instead of a line feed. */
export function codeText(root: Node): string {
  let text = "";
  const visit = (node: Node) => {
    if (node.nodeType === Node.TEXT_NODE) text += node.nodeValue;
    if (!(node instanceof Element) || node.matches(decoration)) return;
    node.childNodes.forEach(visit);
    if (node.localName === "br" || (node.localName === "div" && !text.endsWith("\n"))) text += "\n";
  };
  visit(root);
  return tidy(text);
}

/** The outermost of a block's wrappers, which a generator's styles treat as one thing with it. */
export function frameOf(pre: HTMLElement): HTMLElement {
  const text = codeText(pre);
  let frame = pre;
  for (let up = pre.parentElement; up?.matches("div,figure,table,tbody,tr,td"); up = up.parentElement) {
    if (codeText(up) !== text) break;
    if (/highlight|language-|code/i.test(up.className)) frame = up;
  }
  return frame;
}

/** The options that an element's attributes give, with `prefix` before each name. */
export function attributesOf(element: Element, prefix = "", names: readonly string[] = optionNames): Attributes {
  const given = names.filter((name) => element.hasAttribute(prefix + name));
  return Object.fromEntries(given.map((name) => [name, element.getAttribute(prefix + name)]));
}

export interface Found {
  pre: HTMLElement;
  /** The element around the block, unless the selector chose it. */
  element: Element | null;
  recorded?: HTMLElement;
}

/** The examples of a page, in its order: the first block of each element, and those that the selector chooses. */
export function findExamples(page: ParentNode, selector: string): Found[] {
  const blocks = [...page.querySelectorAll("pre")]
    .filter((pre) => !pre.parentElement?.closest(`pre,${decoration}`))
    .map((pre) => ({ pre, text: codeText(pre) }))
    .filter(({ text }) => text);
  const taken = new Set<Element>();
  return blocks.flatMap(({ pre, text }, index) => {
    const element = pre.closest(tag);
    if (recordedMark.test(text) || (element && taken.has(element))) return [];
    if (element) taken.add(element);
    else if (!(selector && (pre.closest(selector) || pre.querySelector(selector)) && looksLikeExample(text))) return [];
    if (readBlock(text, element ? attributesOf(element) : {}).skip) return [];
    const next = blocks[index + 1];
    return { pre, element, recorded: next && recordedMark.test(next.text) ? next.pre : undefined };
  });
}
