// Fetches an answer's explanation, and the script that shows it, for a view.

import { type Fetch, messageOf } from "../api/client.ts";
import { Store } from "../state/store.ts";
import { loading, notice } from "../views/parts.ts";
import type { Explanation } from "./explanation.ts";

export class Explained extends Store {
  explanation: Explanation | undefined;
  /** Gives the stages, or why there are none. */
  view: () => unknown = () => loading("Reading the explanation…");

  constructor(fetch: Fetch, path: Promise<string | undefined> | string | undefined) {
    super();
    this.#read(fetch, path)
      .catch((error) => {
        this.view = () => notice("info", `There is no explanation: ${messageOf(error)}`);
      })
      .then(() => this.changed());
  }

  async #read(fetch: Fetch, path: Promise<string | undefined> | string | undefined): Promise<void> {
    const [{ explanationAt, stagesOf }, at] = await Promise.all([import("./views.ts"), path]);
    if (!at) throw new Error("the cluster gave none.");
    const explanation = await explanationAt(fetch, at);
    let stages: unknown;
    this.explanation = explanation;
    this.view = () => (stages ??= stagesOf(explanation));
  }
}
