// The command that is being written, which may have many lines, and the cursor in it.

import type { Action } from "./keys.ts";

const segmenter = new Intl.Segmenter();

export class Line {
  text = "";
  cursor = 0;
  #cut = "";

  set(text: string, cursor = text.length): void {
    this.text = text;
    this.cursor = cursor;
  }

  get before(): string {
    return this.text.slice(0, this.cursor);
  }

  /** Puts text at the cursor, in place of so many code units before it. */
  insert(text: string, replaced = 0): void {
    const before = this.text.slice(0, this.cursor - replaced) + text;
    this.set(before + this.text.slice(this.cursor), before.length);
  }

  /** Carries out a move or a deletion. It says whether there was room for it. */
  edit(action: Action): boolean {
    const { text, cursor } = this;
    const edits: Partial<Record<Action, () => void>> = {
      left: () => this.#move(this.#previous()),
      right: () => this.#move(this.#next()),
      wordLeft: () => this.#move(this.#back(/[\p{L}\p{M}\p{N}]/u)),
      wordRight: () => this.#move(this.#wordEnd()),
      home: () => this.#move(this.#start(cursor)),
      end: () => this.#move(this.#end(cursor)),
      up: () => this.#toLineAt(this.#start(cursor) - 1),
      down: () => this.#toLineAt(this.#end(cursor) + 1),
      backspace: () => this.#remove(this.#previous()),
      delete: () => this.#remove(this.#next()),
      cutToStart: () => this.#cutTo(this.#start(cursor)),
      cutToEnd: () => this.#cutTo(this.#end(cursor)),
      cutArgument: () => this.#cutTo(this.#back(/\S/)),
      cutWordLeft: () => this.#cutTo(this.#back(/[\p{L}\p{M}\p{N}]/u)),
      cutWordRight: () => this.#cutTo(this.#wordEnd()),
      putBack: () => this.insert(this.#cut),
    };
    edits[action]?.();
    return text !== this.text || cursor !== this.cursor;
  }

  #move(to: number): void {
    this.cursor = to;
  }

  #remove(to: number): string {
    const { text, cursor } = this;
    const [start, end] = [Math.min(cursor, to), Math.max(cursor, to)];
    this.set(text.slice(0, start) + text.slice(end), start);
    return text.slice(start, end);
  }

  #cutTo(to: number): void {
    this.#cut = this.#remove(to) || this.#cut;
  }

  /** The character at an offset, as a reader sees it: with its accents, or a whole emoji. */
  #character(offset: number) {
    return segmenter.segment(this.text).containing(offset);
  }

  #previous(): number {
    return this.#character(this.cursor - 1)?.index ?? 0;
  }

  #next(): number {
    const found = this.#character(this.cursor);
    return found ? found.index + found.segment.length : this.cursor;
  }

  /** The start of the last run of such characters before the cursor. */
  #back(inWord: RegExp): number {
    const characters = [...this.before];
    const last = characters.findLastIndex((character) => inWord.test(character));
    const start = characters.findLastIndex((character, index) => index < last && !inWord.test(character)) + 1;
    return characters.slice(0, start).join("").length;
  }

  #wordEnd(): number {
    return this.cursor + (/^[^\p{L}\p{N}]*[\p{L}\p{M}\p{N}]*/u.exec(this.text.slice(this.cursor))?.[0].length ?? 0);
  }

  #start(offset: number): number {
    return this.text.slice(0, offset).lastIndexOf("\n") + 1;
  }

  #end(offset: number): number {
    return `${this.text}\n`.indexOf("\n", offset);
  }

  #toLineAt(offset: number): void {
    if (offset < 0 || offset > this.text.length) return;
    const wanted = Math.min(this.#start(offset) + this.cursor - this.#start(this.cursor), this.#end(offset));
    this.cursor = this.#character(wanted)?.index ?? wanted;
  }
}
