// What Tab adds to the line, and the list that it shows when there is a choice.

import type { Completion } from "../hosts/terminal/types.ts";
import { plain } from "./output.ts";

type Words = Completion["words"];

const mostListed = 120;

/** A name may hold anything. */
const inOneLine = (text: string) => plain(text).replace(/[\t\n]/g, " ");

export function sharedStart(words: Words): string {
  const [first = "", ...others] = words.map(({ text }) => plain(text));
  const characters = [...first];
  while (!others.every((other) => other.startsWith(characters.join("")))) characters.pop();
  return characters.join("");
}

/** Descriptions take a row for each word, so they are shown only if all the rows fit. */
export function listOf(words: Words, columns: number, rows: number): string {
  const names = words.slice(0, mostListed).map(({ text }) => inOneLine(text).trimEnd());
  const width = Math.max(...names.map((name) => name.length)) + 2;
  const described = words.length < rows && width + 12 < columns && words.some((word) => word.description);
  const across = described ? 1 : Math.max(1, Math.floor(columns / width));
  const down = Math.ceil(names.length / across);
  const lines = Array.from({ length: down }, (_, row) => {
    const cells = names.filter((_, index) => index % down === row).map((name) => name.padEnd(width));
    if (!described) return cells.join("").trimEnd();
    const [description, room] = [inOneLine(words[row]?.description ?? ""), columns - width - 1];
    return `${cells[0]}\x1b[90m${description.length > room ? `${description.slice(0, room - 1)}…` : description}\x1b[m`;
  });
  if (words.length > mostListed) lines.push(`And ${words.length - mostListed} more.`);
  return `${lines.join("\n")}\n`;
}
