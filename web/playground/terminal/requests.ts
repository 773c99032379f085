// The list of each command's requests.

import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { repeat } from "lit/directives/repeat.js";
import { decodeSegment } from "../api/paths.ts";
import { counted } from "../formats/text.ts";
import { pathnameOf } from "../request/draft.ts";
import { workbench } from "../state/app.ts";
import { methodBadge, statusBadge } from "../views/parts.ts";
import { View } from "../views/view.ts";
import { draftOf } from "./origin.ts";
import type { Logged, RequestLog } from "./request-log.ts";

const mostCharacters = 300;

function breakable(text: string) {
  const shown = text.length > mostCharacters ? `${text.slice(0, mostCharacters)}…` : text;
  return shown.split(/(?=[/&])/).map((part) => html`${part}<wbr>`);
}

function row(logged: Logged) {
  const { request, code } = logged;
  const pathname = pathnameOf(request.path);
  const query = decodeSegment(request.path.slice(pathname.length));
  const open = () => {
    workbench.open(draftOf(request), logged);
    workbench.show(true);
  };
  return html`<li><button aria-current=${workbench.origin === logged} title="Open in the console" @click=${open}>
    ${methodBadge(request.method)}
    <code>${breakable(pathname)}${query && html`<span class="hint">${breakable(query)}</span>`}</code>
    ${code === undefined ? html`<span class="hint">waiting</span>` : statusBadge(code || "no answer")}
  </button></li>`;
}

/** The list is drawn again at every key in the console. */
const rows = (list: Logged[]) =>
  html`<ol>${list.map((logged) => guard([logged.code, workbench.origin === logged], () => row(logged)))}</ol>`;

class Requests extends View {
  declare log: RequestLog;

  protected override stores = () => [this.log, workbench];

  protected override render() {
    const { commands } = this.log;
    if (!commands.length) {
      return html`<p class="hint">The HTTP requests of each command are listed here. Click one to open it in the console.</p>`;
    }
    return html`<ol>${repeat(
      commands,
      (command) => command,
      ({ text, discovery, requests, leftOut }) => html`<li>
        <h3 title=${text}>${text}</h3>
        ${
          discovery.length
            ? html`<details>
                <summary>${counted(discovery.length, "request")} for discovery and OpenAPI</summary>
                ${rows(discovery)}
              </details>`
            : nothing
        }
        ${rows(requests)}
        ${leftOut ? html`<p class="hint">And ${counted(leftOut, "more request")}.</p>` : nothing}
      </li>`,
    )}</ol>`;
  }
}

customElements.define("kp-requests", Requests);
