// Reads code blocks and what stands around them, in the markup that site generators and highlighters write.
import { tidy } from "./block.ts";
import type { Code } from "./roles.ts";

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

const wrapper = "div,figure,table,tbody,tr,td";
const headings = "h1,h2,h3,h4,h5,h6";
const isFrame = (element: Element) => /highlight|language-|code/i.test(element.className);

/** The outermost of a block's wrappers that holds no other text, which a generator's styles treat as one thing with it. */
export function frameOf(pre: HTMLElement): HTMLElement {
  const text = codeText(pre);
  let frame = pre;
  for (let up = pre.parentElement; up?.matches(wrapper); up = up.parentElement) {
    if (codeText(up) !== text) break;
    if (isFrame(up)) frame = up;
  }
  return frame;
}

export interface Described extends Code {
  pre: HTMLElement;
  /** The generator's div around the block, with its title and its copy button. */
  box?: HTMLElement;
}

/** The page's blocks that hold code, in its order. */
export function describeBlocks(page: Document): Described[] {
  const texts = new Map<Node, string>();
  for (const pre of page.querySelectorAll("pre")) {
    const text = !pre.parentElement?.closest(`pre,${decoration}`) && codeText(pre);
    if (text) texts.set(pre, text);
  }
  const blocks: Described[] = [];
  let lead = "";
  let underHeading = false;
  const walker = page.createTreeWalker(page, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
  while (blocks.length < texts.size && walker.nextNode()) {
    const node = walker.currentNode;
    const text = texts.get(node);
    if (!(node instanceof Element)) {
      // A generator's labels, such as a block's language, are in no paragraph.
      if (node.parentElement?.closest("p,li,div,figure,pre")?.matches("p,li")) lead += node.nodeValue;
    } else if (text) {
      const pre = node as HTMLElement;
      blocks.push({ pre, text, lead: lead.replace(/\s+/g, " ").trim(), underHeading, ...labelsOf(pre, texts) });
      lead = "";
      underHeading = false;
    } else if (node.matches("p,li")) lead += " ";
    else if (node.matches(headings)) underHeading = true;
  }
  return blocks;
}

/** The language and the title that a block has, or one of the elements that wrap it alone. */
function labelsOf(pre: HTMLElement, blocks: Map<Node, string>) {
  const isMore = (inner: Element) => inner !== pre && (inner.localName !== "pre" || blocks.has(inner));
  const wrappers = [pre];
  for (let up = pre.parentElement; up?.matches(wrapper); up = up.parentElement) {
    if ([...up.querySelectorAll(`pre,p,li,${headings}`)].some(isMore)) break;
    wrappers.push(up);
  }
  const titles = wrappers.map((element) => {
    const label = element.querySelector(".filename,figcaption .title,[class*=codeBlockTitle]");
    return element.title || (label ? codeText(label) : undefined);
  });
  const languages = [pre.querySelector("code") ?? pre, ...wrappers].map(
    ({ dataset, className }) => dataset.language || dataset.lang || /(?:^|\s)language-([\w-]+)/.exec(className)?.[1],
  );
  return {
    title: titles.find((title) => title !== undefined)?.trim() ?? "",
    language: languages.find(Boolean)?.toLowerCase() ?? "",
    box: wrappers.findLast((element) => element.localName === "div" && isFrame(element)),
  };
}
