// What a terminal's bytes mean at the prompt.

import { plain } from "./output.ts";

const bindings = {
  enter: ["\r", "\n"],
  complete: ["\t"],
  clear: ["\x0c"],
  search: ["\x12"],
  up: ["\x1b[A", "\x10"],
  down: ["\x1b[B", "\x0e"],
  left: ["\x1b[D", "\x02"],
  right: ["\x1b[C", "\x06"],
  wordLeft: ["\x1b[1;5D", "\x1b[1;3D", "\x1bb"],
  wordRight: ["\x1b[1;5C", "\x1b[1;3C", "\x1bf"],
  home: ["\x1b[H", "\x01"],
  end: ["\x1b[F", "\x05"],
  backspace: ["\x7f"],
  delete: ["\x1b[3~", "\x04"],
  cutToStart: ["\x15"],
  cutToEnd: ["\x0b"],
  cutArgument: ["\x17"],
  cutWordLeft: ["\x1b\x7f", "\b"],
  cutWordRight: ["\x1bd", "\x1b[3;5~"],
  putBack: ["\x19"],
};

export type Action = keyof typeof bindings;

/** A key or a paste. `bytes` is what a command gets, if one starts before the prompt has read it. */
export type Key = { bytes: string } & ({ action: Action } | { text: string });

export const interruptKey = "\x03";

const actions = new Map(
  Object.entries(bindings).flatMap(([action, keys]) => keys.map((key) => [key, action as Action] as const)),
);

/** Has xterm.js put marks around each paste. */
export const markPastes = "\x1b[?2004h";
const [pasteStart, pasteEnd] = ["\x1b[200~", "\x1b[201~"];

/** xterm.js gives a paste in one piece. */
export const withoutMarks = (data: string) =>
  data.startsWith(pasteStart) ? data.slice(pasteStart.length, -pasteEnd.length) : data;

// biome-ignore lint/suspicious/noControlCharactersInRegex: a key's sequence starts with an escape.
const oneKey = /\x1b(?:\[[\d;]*.|O.|.)?|\p{Cc}|\P{Cc}+/gsu;

/** Text that is taken as it is, so that a tab in it completes nothing. Only a line break at its very end is Enter. */
function pasted(data: string): Key[] {
  const text = plain(data).replace(/\n$/, "");
  return [{ text, bytes: text }, ...(/[\r\n]$/.test(data) ? [{ action: "enter", bytes: "\r" } as const] : [])];
}

export function keysIn(data: string): Key[] {
  if (data.startsWith(pasteStart)) return pasted(withoutMarks(data));
  return (data.match(oneKey) ?? []).flatMap((bytes): Key[] => {
    const action = actions.get(bytes);
    return action ? [{ action, bytes }] : /^\p{Cc}/u.test(bytes) ? [] : [{ text: bytes, bytes }];
  });
}

/** What was typed while a command ran, and that it did not read. Its whole lines run, and the rest waits. */
export function keysTypedAhead(unread: string): Key[] {
  const end = unread.lastIndexOf("\n") + 1;
  return [unread.slice(0, end), unread.slice(end)].filter(Boolean).flatMap(pasted);
}
