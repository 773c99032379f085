// An explanation's stages: the few that did something, and then all of them, folded.

import { html, nothing } from "lit";
import { counted } from "../formats/text.ts";
import { notice } from "../views/parts.ts";
import type { Explanation, Note, Stage, StageChange } from "./explanation.ts";

const mostChanges = 200;
const longestValue = 400;
/** Longer lists of changes and of fields start folded. */
const mostUnfolded = 3;

function valueText(value: unknown): string {
  // The spaces let a long value wrap between its fields.
  const text = JSON.stringify(value, null, 1)
    .replace(/(?<=[[{])\n *|\n *(?=[\]}])/g, "")
    .replace(/\n */g, " ");
  return text.length > longestValue ? `${text.slice(0, longestValue)}…` : text;
}

const breakable = (field: string) => field.split(/(?=[.[])/).map((step) => html`<wbr>${step}`);

function changeRow({ op, field, value, old }: StageChange) {
  const [tone, sign, word] = {
    add: ["added", "+", "Added"],
    remove: ["removed", "−", "Removed"],
    replace: ["changed", "~", "Changed"],
  }[op];
  const values = [old, value].filter((each) => each !== undefined).map(valueText);
  return html`<li class=${tone} data-sign=${sign}><span class="unseen">${word} </span><b>${breakable(field)}</b>: ${values.join(" → ")}</li>`;
}

function changeList(all: StageChange[] = []) {
  const changes = all.filter(({ quiet }) => !quiet);
  if (!changes.length) return nothing;
  const list = html`<ul class="stage-changes">${changes.slice(0, mostChanges).map(changeRow)}
    ${changes.length > mostChanges ? html`<li>And ${counted(changes.length - mostChanges, "more change")}.</li>` : nothing}</ul>`;
  if (changes.length <= mostUnfolded) return list;
  const names = changes.slice(0, 5).map(({ field }) => field.split(".").at(-1));
  return html`<details><summary>${counted(changes.length, "change")}: <span class="hint">${names.join(", ")}</span></summary>${list}</details>`;
}

function noteRow({ field, text, rule, values = [], fields }: Note) {
  if (fields) {
    return html`<li><details ?open=${fields.length <= mostUnfolded}><summary>${text} ${counted(fields.length, "field")}</summary>
      <ul class="stage-changes">${fields.map((each) => html`<li>${breakable(each)}</li>`)}</ul></details></li>`;
  }
  return html`<li>${field ? html`<code>${breakable(field)}</code>: ` : nothing}${text}
    ${
      rule
        ? html`<div class="stage-rule"><code>${rule}</code>
            ${values.map(({ of, is }) => html`<div>where <code>${breakable(of)}</code> is <code class="tok-string">${is}</code></div>`)}</div>`
        : nothing
    }</li>`;
}

const verdicts = { refused: "Refused", warned: "Warning", skipped: "Does not apply", changed: "", passed: "" };

function stageRow({ kind, name, outcome, message, notes, changes }: Stage) {
  return html`<li data-outcome=${outcome} data-kind=${kind}>
    <p><strong>${name}</strong> ${verdicts[outcome] ? html`<span class="stage-verdict">${verdicts[outcome]}</span>` : nothing}
      <span class="hint">${message}</span></p>
    ${notes ? html`<ul class="stage-notes">${notes.map(noteRow)}</ul>` : nothing}
    ${changeList(changes)}
  </li>`;
}

const stageList = (label: string, stages: Stage[]) =>
  stages.length ? html`<ol class="stages" aria-label=${label}>${stages.map(stageRow)}</ol>` : nothing;

const folded = (label: string, stages: Stage[]) =>
  stages.length
    ? html`<details class="stage-fold"><summary>${label} <span class="hint">(${stages.length})</span></summary>${stageList(label, stages)}</details>`
    : nothing;

export function stagesOf({ summary, user, stages, cut }: Explanation) {
  // A reader whose request was refused wants the cause before what led up to it.
  const refused = stages.filter(({ outcome }) => outcome === "refused");
  const notable = stages.filter((stage) => stage.notable && !refused.includes(stage));
  const others = stages.filter(({ notable }) => !notable);
  const hasLead = notable.length + refused.length > 0;
  return html`<p class="stage-summary">${summary} ${user ? html`<span class="hint">It was sent as ${user}.</span>` : nothing}</p>
    ${stageList("What refused it", refused)}
    ${refused.length ? folded("What else happened to it", notable) : stageList("What happened to it", hasLead ? notable : others)}
    ${
      hasLead
        ? folded(
            "Stages that let it pass",
            others.filter(({ outcome }) => outcome !== "skipped"),
          )
        : nothing
    }
    ${
      hasLead
        ? folded(
            "Stages that do not apply",
            others.filter(({ outcome }) => outcome === "skipped"),
          )
        : nothing
    }
    ${cut ? notice("info", "Later stages are left out, since there were too many or they were too large.") : nothing}`;
}
