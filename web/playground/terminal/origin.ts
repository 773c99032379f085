// A command's request as the console takes it, and what the console says of where it came from.

import { html, nothing, type PropertyValues } from "lit";
import type { CommandRequest } from "../../hosts/terminal/types.ts";
import { Explained } from "../explain/explained.ts";
import { jsonValue, toJson } from "../formats/text.ts";
import { type Draft, headerNames } from "../request/draft.ts";
import { session } from "../state/app.ts";
import { codeBlock, statusBadge } from "../views/parts.ts";
import { View } from "../views/view.ts";
import type { Logged } from "./request-log.ts";

const valuesOf = ({ headers }: CommandRequest, name: string) =>
  headers.filter(([other]) => other === name.toLowerCase()).map(([, value]) => value);

const isProtobuf = (mediaType: string) => mediaType.includes("protobuf");

/** Undefined for bytes that are not text. */
function bodyOf(request: CommandRequest): string | undefined {
  const text = new TextDecoder().decode(request.body);
  const value = jsonValue(text);
  if (value !== undefined) return toJson(value);
  return /[\0\ufffd]/.test(text) ? undefined : text;
}

export function draftOf(request: CommandRequest): Draft {
  const { method, path } = request;
  const headers: Draft["headers"] = {};
  for (const name of headerNames) {
    const [value] = valuesOf(request, name);
    if (value !== undefined) headers[name] = value;
  }
  // The console reads only text, and sets the type of every body but a patch itself.
  if (method !== "PATCH") delete headers["Content-Type"];
  if (isProtobuf(headers.Accept ?? "")) delete headers.Accept;
  return { method, path, headers, body: bodyOf(request) ?? "" };
}

/** How sending it from the console differs from what the command did. */
function differences(request: CommandRequest): string[] {
  const impersonation = request.headers.filter(([name]) => name.startsWith("impersonate-")).length;
  const carried = Object.keys(draftOf(request).headers).filter((name) => name.startsWith("Impersonate-")).length;
  return [
    bodyOf(request) === undefined ? "Its body is not text, and is left out." : "",
    valuesOf(request, "Accept").some(isProtobuf) ? "It asked for protobuf, and the console asks for JSON." : "",
    impersonation > carried ? "The console sends it as the user and the first group alone." : "",
  ].filter(Boolean);
}

class Origin extends View {
  static override properties = { origin: {} };
  declare origin: Logged;
  #explained: Explained | undefined;

  protected override stores = () => [this.#explained];

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has("origin")) this.#explained = new Explained(session.fetch, this.origin.request.explanation);
  }

  protected override updated(changed: PropertyValues): void {
    if (changed.has("origin")) this.parentElement?.scrollTo(0, 0);
  }

  protected override render() {
    const { request, command, code } = this.origin;
    const titled = (name: string) => name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase());
    const headers = request.headers.map(([name, value]) => `${titled(name)}: ${value}`).join("\n");
    const notes = differences(request);
    return html`<div class="row"><span class="hint">Sent by</span><code class="grow" title=${command}>${command}</code>${code ? statusBadge(code) : nothing}</div>
      ${notes.length ? html`<p class="hint">${notes.join(" ")}</p>` : nothing}
      <details><summary>Its headers</summary>${codeBlock("Headers of the request", headers)}</details>
      <details><summary>Why it got its answer</summary>${this.#explained?.view()}</details>`;
  }
}

customElements.define("kp-origin", Origin);
