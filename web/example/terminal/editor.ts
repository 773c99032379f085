// The editor that `kubectl edit` and `vi` open.
import { make } from "../nodes.ts";
import { openDock } from "./dock.ts";

/** Gives the saved text, or undefined if nothing was saved. */
export function editFile(file: { path: string; text: string }, signal: AbortSignal): Promise<string | undefined> {
  const name = file.path.replace(/.*\//, "");
  const area = make("textarea", { "aria-label": name, spellcheck: "false", autocapitalize: "off", wrap: "off" });
  const save = make("button", { class: "run", title: "Ctrl+Enter" }, "Save");
  const cancel = make("button", {}, "Cancel");
  area.value = file.text;
  const close = openDock(`Editing ${name}`, [save, cancel], area);
  area.setSelectionRange(0, 0);
  area.focus();
  return new Promise<string | undefined>((resolve) => {
    save.onclick = () => resolve(area.value);
    cancel.onclick = () => resolve(undefined);
    signal.addEventListener("abort", () => resolve(undefined));
    area.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) save.click();
    };
  }).finally(close);
}
