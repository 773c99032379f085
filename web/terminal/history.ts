// The commands that were run, and the reader's walk through them.

import { plain } from "./output.ts";
import { readStored, writeStored } from "./stored.ts";

const mostCommands = 500;
const mostCharacters = 200_000;

export class History {
  /** Oldest first. */
  #commands: string[] = [];
  #place = 0;
  /** What the reader had written when the walk began. */
  #draft = "";
  #key: string | undefined;

  constructor(key?: string) {
    this.#key = key;
    this.rewind();
  }

  /** Ends a walk, and takes in what other tabs have added. */
  rewind(): void {
    const stored = this.#key && readStored(this.#key);
    if (Array.isArray(stored)) this.#commands = stored.map((command) => plain(String(command)));
    this.#place = this.#commands.length;
  }

  /** As in bash, a space at the start keeps a command out, which is how a reader hides a password. */
  add(command: string): void {
    this.rewind();
    if (command.startsWith(" ") || command.length > mostCharacters / 4 || command === this.#commands.at(-1)) return;
    this.#commands = [...this.#commands, command].slice(-mostCommands);
    while (this.#commands.join("").length > mostCharacters) this.#commands.shift();
    if (this.#key && !writeStored(this.#key, this.#commands)) this.#key = undefined;
  }

  /** The nearest older command. A search wants one that holds what was written before the walk. */
  older(shown: string, searching: boolean): string | undefined {
    if (this.#place === this.#commands.length) this.#draft = shown;
    const place = this.#commands
      .slice(0, this.#place)
      .findLastIndex((command) => !searching || (command !== shown && command.includes(this.#draft)));
    if (place >= 0) this.#place = place;
    return this.#commands[place];
  }

  newer(): string | undefined {
    if (this.#place === this.#commands.length) return undefined;
    return this.#commands[++this.#place] ?? this.#draft;
  }
}
