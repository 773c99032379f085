// CodeMirror, set up for the bodies of requests. This module is loaded after the first paint.

import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, type Language, syntaxHighlighting } from "@codemirror/language";
import { Annotation, Compartment, type Range, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  hoverTooltip,
  keymap,
  lineNumbers,
  placeholder,
  tooltips,
  WidgetType,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Field } from "../api/schema.ts";
import { looksLikeJson } from "../formats/text.ts";
import type { Remark } from "../request/remarks.ts";
import { complete, explain } from "./assist.ts";
import { offsetOf, parseTree } from "./positions.ts";

interface Options {
  label: string;
  hint: string;
  text: string;
  /** Without one, the text is YAML or JSON, whichever it looks like. */
  language?: Language;
  schema(): Field | undefined;
  edited(text: string): void;
  send(): void;
}

const colours = HighlightStyle.define([
  { tag: tags.propertyName, class: "tok-key" },
  { tag: [tags.string, tags.content], class: "tok-string" },
  { tag: [tags.number, tags.bool, tags.null, tags.keyword], class: "tok-literal" },
  { tag: tags.comment, class: "tok-comment" },
]);

/** The server's words under the line that they are about. */
class RemarkWidget extends WidgetType {
  constructor(private readonly remark: Remark) {
    super();
  }

  override toDOM(): HTMLElement {
    const { severity, message, field } = this.remark;
    const textContent = field && !field.startsWith("[") && severity === "error" ? `${field}: ${message}` : message;
    return Object.assign(document.createElement("div"), { className: `remark ${severity}`, textContent });
  }
}

const setRemarks = StateEffect.define<DecorationSet>();
const remarks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, changes, startState }) {
    // A remark goes when its line is edited: it may no longer be true.
    const untouched = (offset: number) => {
      const { from, to } = startState.doc.lineAt(offset);
      return !changes.touchesRange(from, to);
    };
    const kept = marks.update({ filter: untouched });
    return effects.find((effect) => effect.is(setRemarks))?.value ?? kept.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});

const replaced = Annotation.define<boolean>();
const languages = { json: json(), yaml: yaml() };
const languageOf = (text: string) => languages[looksLikeJson(text) ? "json" : "yaml"];

export class Editor {
  readonly view: EditorView;
  #language = new Compartment();
  #fixed: Language | undefined;

  constructor({ label, hint, text, language, schema, edited, send }: Options) {
    this.#fixed = language;
    const run = () => {
      send();
      return true;
    };
    this.view = new EditorView({
      doc: text,
      extensions: [
        this.#language.of(language ?? languageOf(text)),
        syntaxHighlighting(colours),
        lineNumbers(),
        history(),
        remarks,
        placeholder(hint),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        tooltips({ position: "fixed" }),
        autocompletion({ icons: false, override: [(context) => complete(schema(), context)] }),
        hoverTooltip((view, offset) => explain(schema(), view, offset), { hideOnChange: true }),
        // Tab indents nothing, so that the keyboard can always leave the editor.
        keymap.of([
          { key: "Mod-Enter", run },
          { key: "Tab", run: acceptCompletion },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((each) => each.annotation(replaced))) edited(state.doc.toString());
        }),
      ],
    });
  }

  setText(text: string): void {
    const { state } = this.view;
    const language = this.#fixed ?? languageOf(text);
    if (this.#language.get(state) !== language) this.view.dispatch({ effects: this.#language.reconfigure(language) });
    if (state.doc.toString() === text) return;
    this.view.dispatch({ changes: { from: 0, to: state.doc.length, insert: text }, annotations: replaced.of(true) });
    this.view.scrollDOM.scrollTop = 0;
  }

  focusAt(anchor: number): void {
    this.view.dispatch({ selection: { anchor } });
    this.view.focus();
  }

  /** Marks the line of each remark, and brings the first into view. */
  mark(list: Remark[]): void {
    const { doc } = this.view.state;
    const tree = list.some((remark) => !remark.line) ? parseTree(doc.toString()) : undefined;
    const marks = list.flatMap((remark): Range<Decoration>[] => {
      const line = remark.line
        ? doc.line(Math.min(remark.line, doc.lines))
        : doc.lineAt(offsetOf(tree, remark.field ?? ""));
      return [
        Decoration.line({ class: `remarked ${remark.severity}` }).range(line.from),
        Decoration.widget({ widget: new RemarkWidget(remark), block: true, side: 1 }).range(line.to),
      ];
    });
    const first = Math.min(...marks.map(({ from }) => from));
    const scroll = marks.length ? [EditorView.scrollIntoView(first, { yMargin: 60 })] : [];
    this.view.dispatch({ effects: [setRemarks.of(Decoration.set(marks, true)), ...scroll] });
  }
}
