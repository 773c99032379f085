// Finds the examples of a page among its code blocks.
import { type Attributes, type Block, looksLikeExample, optionNames, readBlock, recordedMark } from "./block.ts";
import { readCommands } from "./commands.ts";
import { type Described, describeBlocks } from "./markup.ts";
import { type Part, rolesOf } from "./roles.ts";

export const tag = "kubepen-example";

/** The elements that the script has put around blocks, which say nothing of what the author meant. */
export const added = new WeakSet<Element>();

/** The options that an element's attributes give, with `prefix` before each name. */
export function attributesOf(element: Element, prefix = "", names: readonly string[] = optionNames): Attributes {
  const given = names.filter((name) => element.hasAttribute(prefix + name));
  return Object.fromEntries(given.map((name) => [name, element.getAttribute(prefix + name)]));
}

export interface Found extends Described, Part {
  /** The element that the author put around the block. */
  element?: Element;
  /** The block after it, if that is its recorded answer or, for commands, their output. */
  recorded?: Described;
  output?: Described;
}

/** Reads an example's text, which a reader may have edited, with the page's defaults. */
export function readExample(found: Found, text: string, defaults: Attributes = {}): Block {
  const own = found.element ? attributesOf(found.element) : {};
  if (found.role === "commands") return readCommands(text, defaults, own);
  // A file keeps its name when an edit removes the comment that gave it.
  const file = found.role && (readBlock(found.text).file ?? found.file);
  return readBlock(text, defaults, file ? { file } : {}, own);
}

/** The examples of a page, in its order: its steps, the first block of each element, and those that the selector chooses. */
export function findExamples(page: Document, selector: string, shell = false): Found[] {
  const blocks = describeBlocks(page);
  const taken = new Set<Element>();
  const elements = blocks.map((block) => {
    const element = block.pre.closest(tag);
    if (!element || added.has(element)) return undefined;
    if (!taken.has(element) && !recordedMark.test(block.text)) {
      taken.add(element);
      block.attributes = attributesOf(element);
    }
    return element;
  });
  const roles = rolesOf(blocks, shell);
  return blocks.flatMap((block, index) => {
    const { pre, text } = block;
    const { role, file } = roles[index] ?? {};
    const [element, next] = [elements[index], blocks[index + 1]];
    const isChosen = () => selector && (pre.closest(selector) || pre.querySelector(selector)) && looksLikeExample(text);
    if (role === "output" || recordedMark.test(text) || !(element ? block.attributes : role || isChosen())) return [];
    const found: Found = { ...block, role, file, element };
    if (roles[index + 1]?.role === "output") found.output = next;
    else if (!role && next && recordedMark.test(next.text)) found.recorded = next;
    return readExample(found, text).skip ? [] : found;
  });
}
