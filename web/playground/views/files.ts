// Takes in a user's files, wherever they are given: manifests are applied, and a snapshot is loaded.

import { formatOf } from "../formats/files.ts";
import { importer, session } from "../state/app.ts";
import { linkTo } from "../state/route.ts";
import { confirmed } from "./dialog.ts";

/** How far a change of the whole cluster reaches, to end a sentence with. */
export const reach = () => (session.isPrivate ? "in this tab's private cluster" : "in all tabs");

export function confirmReplacing(name: string): Promise<boolean> {
  const consequence = `Every object is replaced by those of the snapshot, ${reach()}.`;
  return confirmed(`Load ${name}?`, consequence, "Replace objects");
}

/** Shows what came of it on the Import page. */
export async function bringIn(source: string | File[], dryRun = false): Promise<void> {
  location.hash = linkTo("import");
  const files = typeof source === "string" ? [new File([source], "the pasted snapshot")] : source;
  const formats = await Promise.all(files.map(formatOf));
  const snapshot = files[formats.indexOf("snapshot")];
  if (!snapshot) return importer.apply(source, dryRun);
  if (dryRun) return importer.refuse("This is a snapshot, which has no dry run. Apply loads it.");
  if (files.length > 1)
    return importer.refuse(`${snapshot.name} is a snapshot, which replaces every object. Give it alone.`);
  if (await confirmReplacing(snapshot.name)) await importer.restore(snapshot);
}
