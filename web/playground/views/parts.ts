// Small pieces that many views share.

import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { highlight } from "../../answers/highlight.ts";
import { outlineDiff } from "../formats/outline.ts";
import { counted, toJson, toYaml, withoutManagedFields } from "../formats/text.ts";

export const methodBadge = (method: string) => html`<span class="method" data-method=${method}>${method}</span>`;

export const statusBadge = (code: number | string, text = "") =>
  html`<span class="status" data-code=${code}>${`${code} ${text}`.trim()}</span>`;

export const notice = (tone: "error" | "warning" | "success" | "info", content: unknown, actions: unknown = nothing) =>
  html`<div class="notice ${tone}" role=${tone === "error" ? "alert" : "status"}><div>${content}</div>${actions}</div>`;

export const empty = (title: string, next: unknown, actions: unknown = nothing) =>
  html`<div class="empty"><strong>${title}</strong><p>${next}</p>${actions}</div>`;

export const loading = (text: string) => html`<p class="loading" role="status">${text}</p>`;

export function choices<T extends string>(
  label: string,
  options: T[],
  chosen: T,
  choose: (option: T) => void,
  style = "segments",
) {
  return html`<div class=${style} role="group" aria-label=${label}>
    ${options.map((option) => html`<button aria-pressed=${option === chosen} @click=${() => choose(option)}>${option}</button>`)}
  </div>`;
}

/** A description as text, in which only `code` and web addresses are set apart. */
export function prose(text = "") {
  if (!text) return nothing;
  // Definitions carry the line breaks of the Go comments that they were made from.
  const unwrapped = text.replace(/(?<=\S)\n(?![\s*-]|\d+[.)])/g, " ");
  // Upstream's generator, for its part, runs the items of a list together.
  const parts = unwrapped.replace(/(?<=\S) (?=- [A-Z]\w+: )/g, "\n").split(/(`[^`\n]+`|https?:\/\/[^\s<>"']*[\w/])/);
  const marked = (part: string) =>
    part.startsWith("`")
      ? html`<code>${part.slice(1, -1)}</code>`
      : html`<a href=${part} target="_blank" rel="noreferrer">${part}</a>`;
  return html`<p class="prose">${parts.map((part, index) => (index % 2 ? marked(part) : part))}</p>`;
}

export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** For a moment, the button says what came of the click in place of its label. */
export function copyButton(text: () => string, label = "Copy") {
  const copy = async (event: Event) => {
    const outcome = (event.currentTarget as HTMLElement).querySelector("output") as HTMLOutputElement;
    try {
      await navigator.clipboard.writeText(text());
      outcome.value = "Copied";
    } catch {
      outcome.value = "Not allowed: select the text";
    }
    setTimeout(() => outcome.replaceChildren(), 2000);
  };
  return html`<button class="button small copy" @click=${copy}><output></output><span>${label}</span></button>`;
}

const mostLines = 1000;
const mostCharacters = 100_000;

export const isShownWhole = (text: string) => text.length <= mostCharacters && text.split("\n").length <= mostLines;

/** Coloured text. Past what a page can show quickly, the rest is offered as a file. */
export function codeBlock(label: string, text: string, coloured = true) {
  return guard([text, coloured], () => {
    const shown = text.slice(0, mostCharacters).split("\n", mostLines).join("\n");
    const save = () => download("answer.txt", new Blob([text]));
    return html`<pre class="code" tabindex="0" role="group" aria-label=${label}>${coloured ? highlight(shown) : shown}</pre>
      ${
        shown.length < text.trimEnd().length
          ? notice(
              "info",
              "This is only the start.",
              html`<button class="button small" @click=${save}>Download all of it</button>`,
            )
          : nothing
      }`;
  });
}

/** A value as text. A large one is always JSON, which the browser writes natively. */
export function textOf(value: unknown, format: string): string {
  const json = toJson(value);
  return format === "YAML" && json.length < 400_000 ? toYaml(value) : json;
}

export function diffBlock(label: string, before: unknown, after: unknown) {
  return guard([before, after], () => {
    const lines = outlineDiff(withoutManagedFields(before), withoutManagedFields(after));
    if (lines.every(({ type }) => type === "same")) return html`<p class="hint">No field differs.</p>`;
    const rows = lines.slice(0, mostLines).map(({ type, text }) => {
      if (type === "same") return html`<span>${text}</span>`;
      return type === "added" ? html`<ins class="added">${text}</ins>` : html`<del class="removed">${text}</del>`;
    });
    return html`<pre class="code diff" tabindex="0" role="group" aria-label=${label}>${rows}</pre>
      ${lines.length > mostLines ? html`<p class="hint">And ${counted(lines.length - mostLines, "more line")}.</p>` : nothing}`;
  });
}

export function filePicker(
  label: string,
  picked: (files: File[]) => void,
  takes: "file" | "files" | "folder" = "file",
) {
  const changed = (event: Event) => {
    const input = event.target as HTMLInputElement;
    const files = [...(input.files ?? [])];
    // Or picking the same file again, after mending it, would be no change.
    input.value = "";
    if (files.length) picked(files);
  };
  return html`<label class="button">${label}<input class="unseen" type="file" ?multiple=${takes === "files"}
    ?webkitdirectory=${takes === "folder"} @change=${changed}></label>`;
}
