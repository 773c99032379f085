// The reader's own controller: its code, which is kept, and its run, which outlasts the page that started it.

import { writeStored } from "../../terminal/stored.ts";
import type { Run } from "../reconcile/run.ts";
import { followStored } from "./storage.ts";
import { Store } from "./store.ts";

const key = "kubepen-own-controller-v1";

export class OwnController extends Store {
  /** Undefined until the reader, a tour or a link gives some. */
  code: string | undefined;
  /** Whether the code is a link's, and has not been started. */
  foreign = false;
  unkept = false;
  /** The latest, which may have ended. */
  run: Run | undefined;

  constructor(private readonly stored: boolean) {
    super();
    if (!stored) return;
    followStored<{ code?: unknown }>(key, (value) => {
      this.code = typeof value?.code === "string" ? value.code : undefined;
      this.changed();
    });
  }

  edit(code: string, foreign = this.foreign): void {
    Object.assign(this, { code, foreign, unkept: this.stored && !writeStored(key, { code }) });
    this.changed();
  }

  /** Makes this the run, in place of any other. */
  adopt(run: Run): void {
    this.run?.stop();
    this.run = run;
    run.addEventListener("state", () => this.changed());
    this.edit(run.code, false);
  }
}
