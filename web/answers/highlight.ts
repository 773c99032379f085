// Colours YAML and JSON with the classes of code.css. The result is made of text nodes, so markup stays text.

const quoted = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`;
const parts = new RegExp(String.raw`^(\s*(?:- +)*)(?:(${quoted}|[^\s"'#{[][^#]*?)(:(?: +|$)))?(.*)$`, "s");
// It is compiled where it is used: a browser without lookbehind must load this file, to be told that it is too old.
const flow = String.raw`(${quoted})(\s*:)?|(?<!\S)#.*|[\w.+-]+`;
const literal = /^(?:-?\d[\d.]*(?:e[+-]?\d+)?|true|false|null),?$/;

function token(name: string, text: string): HTMLElement {
  return Object.assign(document.createElement("span"), { className: `tok-${name}`, textContent: text });
}

function colourValue(value: string): (Node | string)[] {
  if (literal.test(value)) return [token("literal", value)];
  if (!/^["'{}[\]#]/.test(value)) {
    const [plain = "", comment = ""] = value.split(/( #.*)/);
    return [token("string", plain), token("comment", comment)];
  }
  const nodes: (Node | string)[] = [];
  let end = 0;
  for (const { 0: text, 2: colon, index } of value.matchAll(new RegExp(flow, "g"))) {
    const name = colon ? "key" : text[0] === "#" ? "comment" : literal.test(text) ? "literal" : "string";
    nodes.push(value.slice(end, index), token(name, text));
    end = index + text.length;
  }
  return [...nodes, value.slice(end)];
}

/** The coloured text, whose `textContent` is `text` exactly. */
export function highlight(text: string): DocumentFragment {
  const fragment = document.createDocumentFragment();
  // Lines indented further than this are the content of a block scalar.
  let blockIndent = Infinity;
  for (const [index, line] of text.split("\n").entries()) {
    if (index) fragment.append("\n");
    if (!line.trim() || line.search(/\S/) > blockIndent) {
      fragment.append(token("string", line));
      continue;
    }
    const [, indent = "", key = "", colon = "", value = ""] = parts.exec(line) ?? [];
    blockIndent = /^[|>][\d+-]*\s*$/.test(value) ? indent.length - (key ? 0 : 1) : Infinity;
    fragment.append(indent, key && token("key", key), colon, ...colourValue(value));
  }
  return fragment;
}
