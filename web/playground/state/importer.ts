// Applies the manifests, or loads the snapshot, that a user pastes, picks or drops.

import { readWarnings } from "../../answers/warnings.ts";
import { filesOf, formOf } from "../../hosts/manifests.ts";
import { type ApiObject, messageOf, readJson } from "../api/client.ts";
import type { Session } from "./session.ts";
import { Store } from "./store.ts";

export interface Outcome {
  /** Whether the manifests were the editor's text, whose lines an error then names. */
  pasted: boolean;
  dryRun: boolean;
  objects: ApiObject[];
  warnings: string[];
  error: string;
  /** The name of the snapshot that was loaded. */
  restored?: string;
}

export class Importer extends Store {
  text = "";
  namespace = "default";
  busy = false;
  outcome: Outcome | undefined;

  constructor(private readonly session: Session) {
    super();
    // What was applied is gone with the objects.
    session.addEventListener("replaced", () => this.#report(undefined));
  }

  #report(outcome: Partial<Outcome> | undefined): void {
    this.outcome = outcome && { pasted: false, dryRun: false, objects: [], warnings: [], error: "", ...outcome };
    this.changed();
  }

  async #run(work: () => Promise<Partial<Outcome>>, pasted = false): Promise<void> {
    this.busy = true;
    this.#report(undefined);
    const outcome = await work().catch((error) => ({ error: messageOf(error) }));
    this.busy = false;
    this.#report({ pasted, ...outcome });
  }

  refuse(error: string): void {
    this.#report({ error });
  }

  restore(snapshot: File): Promise<void> {
    return this.#run(() => this.session.restore(snapshot).then(() => ({ restored: snapshot.name })));
  }

  /** Files are sent as the bytes that they are: the server reads every encoding. */
  apply(source: string | File[], dryRun = false): Promise<void> {
    const pasted = typeof source === "string";
    const query = new URLSearchParams({
      namespace: this.namespace.trim() || "default",
      ...(dryRun && { dryRun: "All" }),
    });
    return this.#run(async () => {
      const init = { method: "POST", ...(pasted ? { body: source } : await formOf(filesOf(source))) };
      const response = await this.session.fetch(`/_kubepen/manifests?${query}`, init);
      const { items } = await readJson<{ items: ApiObject[] | null }>(response);
      return { dryRun, warnings: readWarnings(response), objects: items ?? [] };
    }, pasted);
  }
}
