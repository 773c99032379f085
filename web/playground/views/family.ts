// A live picture of an object's owners and dependents.

import { html, nothing, type TemplateResult } from "lit";
import { repeat } from "lit/directives/repeat.js";
import type { Metadata } from "../api/client.ts";
import { canWatch, type Kind } from "../api/discovery.ts";
import type { Target } from "../request/ready.ts";
import { catalog, session } from "../state/app.ts";
import { objectLink } from "../state/route.ts";
import { LiveTable, type Row } from "../state/table.ts";
import { notice } from "./parts.ts";
import { View } from "./view.ts";

/** An object, or only the reference to an owner that does not exist. */
interface Member {
  uid: string;
  kind: string;
  name: string;
  found?: { table: LiveTable; row: Row };
  owners: Member[];
  dependents: Member[];
}

const mostSiblings = 12;
const mostMembers = 200;

function link(tables: LiveTable[]): Member[] {
  const members = new Map<string, Member>();
  const member = (uid: string, kind: string, name: string) =>
    members.get(uid) ?? (members.set(uid, { uid, kind, name, owners: [], dependents: [] }).get(uid) as Member);
  for (const table of tables) {
    for (const row of table.rows) {
      const { uid, name, ownerReferences = [] } = row.object.metadata;
      const self = Object.assign(member(uid, "", ""), { kind: table.kind.name, name, found: { table, row } });
      self.owners = ownerReferences.map((owner) => member(owner.uid, owner.kind, owner.name));
      for (const owner of self.owners) owner.dependents.push(self);
    }
  }
  return [...members.values()];
}

/** The object and all that own it, directly or not. Iterating a Set visits what is added meanwhile, once. */
function lineOf(focus: Member): Set<Member> {
  const line = new Set([focus]);
  for (const member of line) for (const owner of member.owners) line.add(owner);
  return line;
}

/** A few words on an object's state, from the server's own columns. */
function stateOf({ found }: Member): { text: string; tone: string } {
  if (!found) return { text: "does not exist", tone: "removed" };
  const { table, row } = found;
  if (row.object.metadata.deletionTimestamp) return { text: "being deleted", tone: "removed" };
  const [status, ready, desired] = ["Status", "Ready", "Desired"].map((column) => table.cell(row, column));
  const count = `${ready ?? ""}${desired === undefined ? "" : `/${desired}`}`;
  const [, have, want] = /^(\d+)\/(\d+)$/.exec(count) ?? [];
  const text = [status, want && `${count} ready`].filter(Boolean).join(" · ");
  return { text, tone: !want || want === "0" || status === "Completed" ? "" : have === want ? "added" : "changed" };
}

class Family extends View {
  declare kind: Kind;
  declare target: Target;
  /** Any kind can own or be owned, so all are watched: one table for each path. */
  #tables = new Map<string, LiveTable>();

  protected override stores = () => [catalog, ...this.#tables.values()];

  #kinds(): Kind[] {
    const wanted = (kind: Kind) =>
      kind.preferred &&
      canWatch(kind) &&
      (kind.name !== "Event" || (kind.group === this.kind.group && this.kind.name === "Event"));
    return catalog.live ? catalog.kinds.filter(wanted) : [];
  }

  #currentTables = () => this.#kinds().flatMap((kind) => this.#tables.get(`${kind.prefix}/${kind.plural}`) ?? []);

  protected override willUpdate(): void {
    for (const kind of this.#kinds()) {
      const key = `${kind.prefix}/${kind.plural}`;
      if (this.#tables.has(key)) continue;
      this.#tables.set(key, new LiveTable(session.fetch, this.signal, kind, { namespace: this.target.namespace }));
    }
  }

  #branch(
    members: Member[],
    focus: Member,
    line: Set<Member>,
    above: Member[],
    drawn: { count: number },
  ): TemplateResult {
    const shown = members.filter((member, index) => line.has(member) || index < mostSiblings);
    const node = (member: Member) => {
      const { text, tone } = stateOf(member);
      const { found } = member;
      const href = found ? objectLink(found.table.kind, found.row.object.metadata) : nothing;
      // An owner of its own owner is drawn once more, and not followed.
      const goesOn = member.dependents.length && !above.includes(member) && drawn.count++ < mostMembers;
      return html`<li>
        <a class="member ${tone}" href=${href} aria-current=${member === focus ? "true" : nothing} title=${member.name}>
          <small>${member.kind}</small> <strong><bdi>${member.name}</bdi></strong> ${text ? html`<span>${text}</span>` : nothing}
        </a>
        ${goesOn ? this.#branch(member.dependents, focus, line, [...above, member], drawn) : nothing}
      </li>`;
    };
    return html`<ul>
      ${repeat(shown, (member) => member.uid, node)}
      ${shown.length < members.length ? html`<li><span class="member">and ${members.length - shown.length} more</span></li>` : nothing}
    </ul>`;
  }

  protected override render() {
    const tables = this.#currentTables();
    if (!tables.length || tables.some((table) => !table.loaded && !table.error))
      return html`<p class="family hint">Looking for relatives…</p>`;
    const isTarget = ({ name, namespace }: Metadata) =>
      name === this.target.name && namespace === this.target.namespace;
    const focus = link(tables).find(
      ({ kind, found }) =>
        kind === this.kind.name && found?.table.kind.group === this.kind.group && isTarget(found.row.object.metadata),
    );
    if (!focus)
      return html`<p class="family hint">The picture appears once the ${this.kind.name} “${this.target.name}” exists.</p>`;
    const line = lineOf(focus);
    const tops = [...line].filter((member) => !member.owners.length);
    const failed = tables.find((table) => table.error);
    return html`<div class="family" tabindex="0" role="group" aria-label="Owners and dependents">
        ${this.#branch(tops.length ? tops : [focus], focus, line, [], { count: 0 })}
        ${line.size + focus.dependents.length === 1 ? html`<p class="hint">It has no owner and no dependent. An entry in <code>metadata.ownerReferences</code> makes one.</p>` : nothing}
      </div>
      ${failed ? notice("warning", `${failed.kind.name} may be missing from the picture: ${failed.error}`) : nothing}`;
  }
}

customElements.define("kp-family", Family);
