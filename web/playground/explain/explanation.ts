// An explanation as the cluster gives it. docs/explain.md describes the fields.

import { type Fetch, succeeded } from "../api/client.ts";
import { parseJson } from "../formats/text.ts";

export interface Note {
  field?: string;
  text: string;
  rule?: string;
  values?: { of: string; is: string }[];
  fields?: string[];
}

export interface StageChange {
  op: "add" | "remove" | "replace";
  path: string;
  field: string;
  value?: unknown;
  old?: unknown;
  quiet?: boolean;
}

export interface Stage {
  kind: string;
  name: string;
  outcome: "passed" | "skipped" | "changed" | "warned" | "refused";
  notable?: boolean;
  message?: string;
  notes?: Note[];
  start?: unknown;
  changes?: StageChange[];
}

export interface Explanation {
  method: string;
  user?: string;
  summary: string;
  stages: Stage[];
  cut?: boolean;
}

export async function explanationAt(fetch: Fetch, path: string): Promise<Explanation> {
  return parseJson(await (await succeeded(fetch(path))).text());
}
