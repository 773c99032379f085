// Offers a live answer's explanation, folded. The cluster writes its text.
import type { Fetch } from "../hosts/manifests.ts";
import { make, scrolling } from "./nodes.ts";

const mostLines = 2000;
const tones: Record<string, string> = { "+": "added", "-": "removed", "~": "changed" };

/** A line keeps its depth as it wraps. */
function lineOf(text: string): HTMLElement {
  const words = text.trimStart();
  const depth = text.length - words.length;
  const [, name, rest = words] = (depth === 2 && /^(.*?)(:.*|$)/.exec(words)) || [];
  const tone = depth === 4 && words[1] === " " ? tones[words[0] ?? ""] : "";
  const line = make(
    "div",
    tone ? { class: tone } : {},
    name ? make("b", {}, name) : "",
    rest || (name ? "" : "\u00a0"),
  );
  line.style.marginLeft = `${depth}ch`;
  return line;
}

async function textAt(fetch: Fetch, path: string): Promise<string> {
  const response = await fetch(`${path}?format=text`);
  return response.ok ? response.text() : "The cluster no longer has this explanation.\n";
}

/** The text is fetched at once, since the cluster of a lone example is closed as soon as it has answered. */
export async function explanationView(fetch: Fetch, paths: string[]): Promise<HTMLElement | ""> {
  if (!paths.length) return "";
  const texts = await Promise.all(paths.map((path) => textAt(fetch, path)));
  const title = paths.length > 1 ? "Why the server answered these requests so" : "Why the server answered so";
  const details = make("details", {}, make("summary", {}, title));
  const open = () => {
    const lines = texts.join("\n").trimEnd().split("\n");
    details.append(
      make("div", { class: "explanation", ...scrolling(title) }, ...lines.slice(0, mostLines).map(lineOf)),
    );
    if (lines.length > mostLines) details.append(make("p", { class: "partial" }, "Only the start is shown."));
  };
  details.addEventListener("toggle", open, { once: true });
  return details;
}
