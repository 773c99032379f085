// An answer's object, which says of the field under the pointer or the keyboard where its value came from.

import { html, type PropertyValues } from "lit";
import { childPath } from "../../answers/diff.ts";
import { highlight } from "../../answers/highlight.ts";
import type { ApiObject } from "../api/client.ts";
import { everyPlace, type Path, parseTree } from "../editor/positions.ts";
import { View } from "../views/view.ts";
import type { Explanation } from "./explanation.ts";
import { sourceOf } from "./sources.ts";

interface Line {
  element: HTMLElement;
  /** The innermost field that starts on the line. */
  path?: Path;
}

function linesOf(text: string): Line[] {
  const lines: Line[] = [{ element: document.createElement("span") }];
  const places = [...everyPlace(parseTree(text))];
  let [end, next] = [0, 0];
  for (const node of [...highlight(text.replace(/\n$/, "")).childNodes]) {
    if (node.textContent === "\n") lines.push({ element: document.createElement("span") });
    const line = lines.at(-1) as Line;
    if (node.textContent !== "\n") line.element.append(node);
    end += node.textContent?.length ?? 0;
    for (; (places[next]?.from ?? end) < end; next++) line.path = places[next]?.path;
  }
  return lines;
}

class SourcedBody extends View {
  static override properties = { text: {}, explanation: {} };
  declare text: string;
  declare object: ApiObject;
  declare explanation: Explanation;
  #lines: Line[] = [];
  #chosen: Line | undefined;

  protected override willUpdate(changed: PropertyValues): void {
    if (!changed.size) return;
    this.#lines = linesOf(this.text);
    this.#chosen = undefined;
    for (const { element, path } of this.#lines) {
      element.classList.toggle("servers", !!path && sourceOf(this.explanation, this.object, path).isServers);
    }
  }

  #choose(line: Line | undefined): void {
    if (!line || line === this.#chosen) return;
    this.#chosen?.element.classList.remove("chosen");
    line.element.classList.add("chosen");
    this.#chosen = line;
    this.requestUpdate();
  }

  #point = ({ target }: Event) => {
    const index = this.#lines.findIndex(({ element }) => element.contains(target as Node));
    this.#choose(this.#lines.slice(0, index + 1).findLast(({ path }) => path));
  };

  #press = (event: KeyboardEvent) => {
    const fields = this.#lines.filter(({ path }) => path);
    const at = this.#chosen ? fields.indexOf(this.#chosen) : -1;
    const to = new Map(Object.entries({ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: fields.length - 1 }));
    const line = fields[to.get(event.key) ?? -1];
    if (!line || event.shiftKey || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.#choose(line);
    line.element.scrollIntoView({ block: "nearest" });
  };

  #caption() {
    const path = this.#chosen?.path;
    if (!path) {
      const marks = this.#lines.some(({ element }) => element.className)
        ? " The server set those that are marked."
        : "";
      return html`Point at a field, or use the arrow keys, to see where its value came from.${marks}`;
    }
    const { from, why } = sourceOf(this.explanation, this.object, path);
    return html`<code>${path.reduce<string>(childPath, "")}</code> <span><strong>${from}.</strong> ${why}</span>`;
  }

  protected override render() {
    return html`<pre class="code" tabindex="0" role="group" aria-label="Body of the answer" aria-describedby="field-source"
        @pointermove=${this.#point} @pointerdown=${this.#point} @keydown=${this.#press}
        >${this.#lines.map(({ element }) => [element, "\n"])}</pre>
      <p id="field-source" aria-live="polite">${this.#caption()}</p>`;
  }
}

customElements.define("kp-sourced-body", SourcedBody);
