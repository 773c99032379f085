// Applies the manifests that a user pastes, picks or drops.

import { readWarnings } from "../../answers/warnings.ts";
import { type ApiObject, type Fetch, messageOf, readJson } from "../api/client.ts";
import { Store } from "./store.ts";

export interface Outcome {
  /** Whether the manifests were the editor's text, whose lines an error then names. */
  pasted: boolean;
  dryRun: boolean;
  objects: ApiObject[];
  warnings: string[];
  error: string;
}

export class Importer extends Store {
  text = "";
  namespace = "default";
  busy = false;
  outcome: Outcome | undefined;

  constructor(private readonly fetch: Fetch) {
    super();
  }

  /** Files are sent as the bytes that they are: the server reads every encoding. */
  async apply(source: string | File[], dryRun = false): Promise<void> {
    const pasted = typeof source === "string";
    const files = new FormData();
    if (!pasted) for (const file of source) files.append("file", file);
    const query = new URLSearchParams({
      namespace: this.namespace.trim() || "default",
      ...(dryRun && { dryRun: "All" }),
    });
    const outcome: Outcome = { pasted, dryRun, objects: [], warnings: [], error: "" };
    this.busy = true;
    this.outcome = undefined;
    this.changed();
    try {
      const response = await this.fetch(`/_kubepen/manifests?${query}`, {
        method: "POST",
        body: pasted ? source : files,
      });
      outcome.warnings = readWarnings(response);
      outcome.objects = (await readJson<{ items: ApiObject[] | null }>(response)).items ?? [];
    } catch (error) {
      outcome.error = messageOf(error);
    }
    this.busy = false;
    this.outcome = outcome;
    this.changed();
  }
}
