// What the reader's controller has done, and what waits in its queue.

import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import { repeat } from "lit/directives/repeat.js";
import { counted } from "../formats/text.ts";
import { type Entry, mostEntries, type Run } from "../reconcile/run.ts";
import { statusBadge } from "./parts.ts";
import { View } from "./view.ts";

const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const mostRequeues = 5;

const row = ({ time, tone, text, line, code }: Entry) =>
  html`<li class=${tone}><time>${clock.format(time)}</time><span>${text}</span>${code ? statusBadge(code) : nothing}${line ? html`<small>line ${line}</small>` : nothing}</li>`;

class OwnLog extends View {
  static override properties = { run: {} };
  declare run: Run;
  /** The list scrolls with the log until the reader scrolls up. */
  #following = true;

  protected override stores = () => [this.run];

  protected override willUpdate(): void {
    const box = this.querySelector(".entries");
    if (box) this.#following = box.scrollTop + box.clientHeight > box.scrollHeight - 8;
  }

  protected override updated(): void {
    if (this.#following) this.querySelector(".entries")?.scrollTo(0, 1e9);
  }

  #requeues() {
    const delayed = [...this.run.queue.delayed].sort(([, a], [, b]) => a.due - b.due);
    if (!delayed.length) return nothing;
    return html`<ul class="requeues hint" aria-label="Requeues">
      ${delayed.slice(0, mostRequeues).map(([key, { due, cause }]) => html`<li><code>${key}</code> is due at ${clock.format(Math.min(due, 8e15))} (${cause})</li>`)}
      ${delayed.length > mostRequeues ? html`<li>and ${delayed.length - mostRequeues} more</li>` : nothing}
    </ul>`;
  }

  protected override render() {
    const { log, reconciles, errors, queue } = this.run;
    const rows = repeat(
      log,
      ({ id }) => id,
      (entry) => guard([entry], () => row(entry)),
    );
    return html`<div class="row toolbar">
        <h2>Log</h2>
        <span class="hint grow">${counted(reconciles, "reconcile")}, ${counted(errors, "error")}, ${queue.waiting.size} in the queue</span>
        <button class="button small" @click=${() => this.run.clearLog()}>Clear</button>
      </div>
      <div class="code entries" tabindex="0" role="group" aria-label="Controller log">
        ${log.length ? html`<ol>${rows}</ol>` : html`<p class="hint">Nothing has happened yet.</p>`}
      </div>
      ${log.length === mostEntries ? html`<p class="hint">These are the last ${mostEntries} lines.</p>` : nothing}
      ${this.#requeues()}`;
  }
}

customElements.define("kp-own-log", OwnLog);
