// Reads the Warning headers of an answer.

import { headerText } from "../hosts/headers.ts";

/** The text of each warning. Fetch joins repeated headers with commas, and the texts hold commas too. */
export function readWarnings(response: Response): string[] {
  const quoted = headerText(response.headers.get("Warning") ?? "").matchAll(/\d{3} \S+ "((?:[^"\\]|\\.)*)"/g);
  return [...quoted].map(([, text = ""]) => text.replace(/\\(.)/g, "$1"));
}
