// The editor as an element. It is a plain text area until CodeMirror has loaded, and stays one if that fails.

import type { Language } from "@codemirror/language";
import { html, type PropertyValues } from "lit";
import type { Field } from "../api/schema.ts";
import type { Editor } from "../editor/editor.ts";
import type { Remark } from "../request/remarks.ts";
import { inputValue, View } from "./view.ts";

/** It reports `edit`, with the text, and `send`. */
class EditorElement extends View {
  static override properties = { value: {}, remarks: {}, label: {}, hint: {} };
  declare value: string;
  declare remarks: Remark[];
  declare label: string;
  declare hint: string;
  declare schema: Field | undefined;
  declare language: Language | undefined;
  #editor: Editor | undefined;

  #edited = (text: string) => {
    this.value = text;
    this.dispatchEvent(new CustomEvent("edit", { detail: text }));
  };

  protected override async firstUpdated(): Promise<void> {
    const module = await import("../editor/editor.ts").catch(() => undefined);
    if (!module || !this.isConnected) return;
    const typing = this.contains(document.activeElement) ? this.querySelector("textarea") : null;
    this.#editor = new module.Editor({
      label: this.label,
      hint: this.hint,
      text: this.value,
      language: this.language,
      schema: () => this.schema,
      edited: this.#edited,
      send: () => this.dispatchEvent(new Event("send")),
    });
    this.signal.addEventListener("abort", () => this.#editor?.view.destroy());
    this.#editor.mark(this.remarks);
    this.requestUpdate();
    await this.updateComplete;
    if (typing) this.#editor.focusAt(typing.selectionStart);
  }

  protected override updated(changed: PropertyValues): void {
    if (changed.has("value")) this.#editor?.setText(this.value);
    if (changed.has("remarks")) this.#editor?.mark(this.remarks);
  }

  protected override render() {
    return (
      this.#editor?.view.dom ??
      html`<textarea aria-label=${this.label} placeholder=${this.hint} spellcheck="false" .value=${this.value}
        @input=${(event: Event) => this.#edited(inputValue(event))}></textarea>`
    );
  }
}

customElements.define("kp-editor", EditorElement);
