// Draws the prompt with the command that is being written, and output above it.
//
// Only xterm.js knows how wide a character is and where a line has wrapped, so positions are read from it. It parses
// what it is given later, so each drawing waits in a queue for those before it.

import type { IMarker, Terminal } from "@xterm/xterm";

export interface Input {
  prompt: string;
  text: string;
  cursor: number;
}

const continuation = "> ";
const coloured = (prompt: string) => `\x1b[34m${prompt}\x1b[m`;
const shown = (text: string) => text.replaceAll("\t", "    ").replaceAll("\n", `\n${coloured(continuation)}`);

/** The offsets at which rows start, if every character that may be wide is. So there are never more rows than this. */
function rowStarts({ prompt, text }: Input, columns: number): number[] {
  const widthOf = (character: string) => (character === "\t" ? 4 : character < "\u1100" ? 1 : 2);
  const starts = [0];
  let column = [...prompt].reduce((sum, character) => sum + widthOf(character), 0);
  let offset = 0;
  for (const character of text) {
    const width = widthOf(character);
    if (character === "\n") {
      starts.push(offset + 1);
      column = continuation.length;
    } else if (column + width > columns) {
      starts.push(offset);
      column = width;
    } else {
      column += width;
    }
    offset += character.length;
  }
  return starts;
}

/** What to write before the cursor and after it. The cursor cannot go above the screen, so a taller input is cut. */
function visiblePart(input: Input, { cols, rows }: Terminal): [string, string] {
  const { prompt, text, cursor } = input;
  const starts = rowStarts(input, cols);
  const room = Math.max(1, rows - 1);
  const row = starts.findLastIndex((start) => start <= cursor);
  const first = Math.max(0, Math.min(row - (room >> 1), starts.length - room));
  const [start = 0, end] = [starts[first], starts[first + room]];
  const lead = start === 0 ? prompt : text[start - 1] === "\n" ? continuation : "";
  const rest = end === undefined ? text.slice(cursor) : text.slice(cursor, end).replace(/\n$/, "");
  return [coloured(lead) + shown(text.slice(start, cursor)), shown(rest)];
}

export class Screen {
  /** The row on which the prompt starts, while there is one. */
  #top: IMarker | undefined;
  #input: Input | undefined;
  #drawn: Input | undefined;
  #queue: ((done: () => void) => void)[] = [];

  constructor(private readonly terminal: Terminal) {}

  /** Callbacks, unlike promises, let xterm.js go on in the same task, so that no frame shows half of a drawing. */
  #enqueue(draw: (done: () => void) => void): void {
    const next = () =>
      this.#queue[0]?.(() => {
        this.#queue.shift();
        next();
      });
    if (this.#queue.push(draw) === 1) next();
  }

  get #position(): { row: number; column: number } {
    const { baseY, cursorY, cursorX } = this.terminal.buffer.active;
    return { row: baseY + cursorY, column: cursorX };
  }

  #moveTo(row: number, column: number): string {
    return `\x1b[${Math.max(0, row - this.terminal.buffer.active.baseY) + 1};${column + 1}H`;
  }

  #erase(): string {
    const row = this.#top?.line;
    this.#top?.dispose();
    this.#top = this.#drawn = undefined;
    return row === undefined ? "" : `${this.#moveTo(row, 0)}\x1b[J`;
  }

  /** Erases the input, and then calls back with the cursor at the start of a row. */
  #onFreshRow(then: () => void): void {
    const { terminal } = this;
    terminal.write(`${this.#erase()}\x1b[m`, () => terminal.write(this.#position.column ? "\n" : "", then));
  }

  #draw(input: Input, done: () => void): void {
    const { terminal } = this;
    const [before, after] = visiblePart(input, terminal);
    this.#onFreshRow(() => {
      this.#top = terminal.registerMarker();
      this.#drawn = input;
      terminal.write(`\x1b[J${before}`, () => {
        const { row, column } = this.#position;
        const wraps = column >= terminal.cols && !after.startsWith("\n");
        if (!after && !wraps) return done();
        // The space makes the row that the cursor goes to when the one before is full.
        terminal.write(after || " ", () =>
          terminal.write(this.#moveTo(wraps ? row + 1 : row, wraps ? 0 : column), done),
        );
      });
    });
  }

  /** What was added at the end of the drawn input, if writing only that will do. A screen reader then says no more. */
  #addition(input: Input): string | undefined {
    const drawn = this.#drawn;
    if (drawn?.prompt !== input.prompt || !input.text.startsWith(drawn.text)) return undefined;
    if (drawn.cursor < drawn.text.length || input.cursor < input.text.length) return undefined;
    const added = input.text.slice(drawn.text.length);
    return /^[ -~]*$/.test(added) && this.#position.column + added.length < this.terminal.cols ? added : undefined;
  }

  #refresh(): void {
    const input = this.#input;
    this.#enqueue((done) => {
      if (!input || input !== this.#input) return this.terminal.write("", done);
      const added = this.#addition(input);
      if (added === undefined) return this.#draw(input, done);
      this.#drawn = input;
      this.terminal.write(added, done);
    });
  }

  show(input: Input): void {
    this.#input = input;
    this.#refresh();
  }

  /** Leaves the whole input on the screen, with a mark after it, and goes to the next row. */
  leave(input: Input, mark = ""): void {
    this.#input = undefined;
    const whole = `${coloured(input.prompt)}${shown(input.text)}${mark}\n`;
    this.#enqueue((done) => this.#onFreshRow(() => this.terminal.write(whole, done)));
  }

  /** Resolves once the text has been parsed. */
  print(text: string): Promise<void> {
    return new Promise((resolve) => {
      this.#enqueue((done) =>
        this.terminal.write(this.#erase() + text, () => {
          resolve();
          done();
        }),
      );
      if (this.#input) this.#refresh();
    });
  }

  /** Prints the page's own words, on rows of their own and broken between words. */
  remark(text: string): void {
    this.#enqueue((done) => {
      const rows = text.replace(new RegExp(`(.{1,${this.terminal.cols - 1}})(?: |$|\\n)`, "g"), "$1\n");
      this.#onFreshRow(() => this.terminal.write(`\x1b[90m${rows}\x1b[m`, done));
    });
    this.#refresh();
  }

  /** xterm.js does not wrap the cursor's line again, so the input is taken away while the size changes. */
  resize(fit: () => void): void {
    this.#enqueue((done) =>
      this.terminal.write(this.#erase(), () => {
        // Not from within the parser's callback, which a resize would run again.
        queueMicrotask(() => {
          fit();
          done();
        });
      }),
    );
    this.#refresh();
  }
}
