// The ways to start the reader's controller, each of which follows a click.

import { catalog, ownController, session } from "../state/app.ts";
import { confirmed } from "../views/dialog.ts";
import { examples } from "./examples.ts";
import { Run } from "./run.ts";

export function startCode(code: string): Run {
  const run = new Run(code, session.fetch, catalog);
  ownController.adopt(run);
  return run;
}

/** Asks first if that would lose code of the reader's own. Says whether the example is now the code. */
export async function loadExample(name: string): Promise<boolean> {
  const { code } = ownController;
  const isOwn = code?.trim() && !Object.values(examples).includes(code);
  const consequence = "The code in the editor is not one of the examples. Copy it first if you want to keep it.";
  if (isOwn && !(await confirmed("Replace the controller's code?", consequence, "Replace it"))) return false;
  ownController.edit(examples[name] ?? "", false);
  return true;
}

/** Resolves once the example runs, or with false if the reader keeps their own code. */
export async function startExample(name: string): Promise<boolean> {
  if (!(await loadExample(name))) return false;
  const run = startCode(ownController.code ?? "");
  await new Promise((resolve) => run.addEventListener("state", resolve, { once: true }));
  if (run.state !== "running") throw new Error(`The controller did not start. ${run.fault?.text ?? ""}`);
  return true;
}
