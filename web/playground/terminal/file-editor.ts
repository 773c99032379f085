// The dialog that `kubectl edit` and `vi` open.

import { html } from "lit";
import { isRecord } from "../../answers/diff.ts";
import { Field } from "../api/schema.ts";
import { valueIn } from "../formats/text.ts";
import { catalog } from "../state/app.ts";
import { openDialog } from "../views/dialog.ts";
import "../views/editor.ts";
import { View } from "../views/view.ts";

interface Edit {
  path: string;
  text: string;
  signal: AbortSignal;
}

const noRemarks: never[] = [];

/** The schema of the object that a text holds. */
function schemaOf(text: string): Field | undefined {
  const [apiVersion, name] = ["apiVersion", "kind"].map(
    (key) => new RegExp(`^${key}: *"?([\\w./-]+)`, "m").exec(text)?.[1],
  );
  const object = text.startsWith("{") ? valueIn(text) : { apiVersion, kind: name };
  const kind = isRecord(object) ? catalog.find(`${object.apiVersion}`, `${object.kind}`) : undefined;
  const document = kind && catalog.document(kind.prefix).value;
  return kind && document && Field.ofKind(document, kind.group, kind.version, kind.name);
}

class FileEditor extends View {
  declare edit: Edit;

  protected override stores = () => [catalog];

  get #dialog(): HTMLDialogElement {
    return this.closest("dialog") as HTMLDialogElement;
  }

  protected override firstUpdated(): void {
    const dialog = this.#dialog;
    this.edit.signal.addEventListener("abort", () => dialog.close(), { signal: this.signal });
    // A click beside the dialog must not take the keyboard from the editor.
    dialog.addEventListener("mousedown", (event) => event.target === dialog && event.preventDefault());
    dialog.addEventListener("keydown", (event) => {
      // For the browsers that do not know `closedby`.
      if (event.key === "Escape" && dialog.hasAttribute("closedby")) event.preventDefault();
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      dialog.close("save");
    });
    // The editor is a text area at first, and CodeMirror takes over its focus and its cursor.
    queueMicrotask(() => {
      const area = this.querySelector("textarea");
      area?.setSelectionRange(0, 0);
      area?.focus();
    });
  }

  #edited(text: string): void {
    this.edit.text = text;
    // Whoever knows vi presses Escape all the time, and must not lose their work by it.
    this.#dialog.setAttribute("closedby", "none");
    this.requestUpdate();
  }

  protected override render() {
    const { path, text } = this.edit;
    const save = () => this.#dialog.close("save");
    return html`<div class="sheet">
      <h2>${path}</h2>
      <kp-editor label="Text of the file" hint="" .value=${text} .remarks=${noRemarks} .schema=${schemaOf(text)}
        @edit=${({ detail }: CustomEvent<string>) => this.#edited(detail)} @send=${save}></kp-editor>
      <div class="row end">
        <span class="hint grow keys">Ctrl+Space completes, Ctrl+S saves and closes</span>
        <button class="button" value="">Cancel</button>
        <button class="button primary" value="save">Save and close</button>
      </div>
    </div>`;
  }
}

customElements.define("kp-file-editor", FileEditor);

/** The editor knows only line feeds, so a file that has Windows' line ends gets them back. */
export async function editFile(file: { path: string; text: string }, signal: AbortSignal): Promise<string | undefined> {
  const edit = { path: file.path, text: file.text.replaceAll("\r\n", "\n"), signal };
  const content = html`<kp-file-editor .edit=${edit}></kp-file-editor>`;
  if (signal.aborted || (await openDialog(`Edit ${file.path}`, content, "file")) !== "save") return undefined;
  return file.text.includes("\r\n") && !/(?<!\r)\n/.test(file.text) ? edit.text.replaceAll("\n", "\r\n") : edit.text;
}
