// Tells a snapshot from manifests, so that each is taken wherever it is given.

import { isRecord } from "../../answers/diff.ts";
import { jsonValue } from "./text.ts";

/** Unlike `file.text()`, a FileReader follows a byte-order mark, as the server does. */
function textOf(file: Blob): Promise<string> {
  const reader = new FileReader();
  reader.readAsText(file);
  return new Promise((resolve) => reader.addEventListener("loadend", () => resolve(`${reader.result}`)));
}

/** Undefined for what is neither. The server then says what is wrong with it. */
export async function formatOf(file: Blob): Promise<"snapshot" | "manifests" | undefined> {
  const text = await textOf(file);
  // The second test is for a snapshot that was cut short.
  const value = text.includes("kubepen-snapshot") ? jsonValue(text) : undefined;
  if (isRecord(value) ? value.format === "kubepen-snapshot" : /^\s*\{\s*"format":\s*"kubepen-snapshot"/.test(text)) {
    return "snapshot";
  }
  return text.includes("apiVersion") ? "manifests" : undefined;
}
