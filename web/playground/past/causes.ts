// A change's cause in words.

import { html } from "lit";
import type { Cause } from "../../hosts/history.ts";
import { linkTo } from "../state/route.ts";
import { isHelm } from "./trees.ts";

const routes: Record<string, string> = {
  "/_kubepen/manifests": "Import of manifests",
  "/_kubepen/snapshot": "Loading of a snapshot",
};

export function nameOf(cause: Cause): string {
  if (cause.rewindsTo) return `Rewind to revision ${cause.rewindsTo}`;
  if (isHelm(cause)) return "helm";
  return cause.controller ?? cause.command ?? routes[cause.path ?? ""] ?? `${cause.verb} request`;
}

export function sentenceOf(cause: Cause) {
  if (!cause.controller)
    return `${cause.user} sent ${cause.verb} ${cause.path}${cause.command ? `, with ${cause.command}` : ""}.`;
  return cause.wokenBy
    ? html`${cause.controller} did this because of <a href=${linkTo("timeline", `${cause.wokenBy}`)}>revision ${cause.wokenBy}</a>.`
    : `${cause.controller} found this to do by itself.`;
}

export const timeOf = (time: string) => new Date(time).toTimeString().slice(0, 8);
