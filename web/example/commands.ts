// Reads a block of commands: one script, or a session with prompts and output.
import { type Attributes, type Block, type Command, fail, isBlank, pageCluster, readOptions, split } from "./block.ts";

const prompt = /^\$(?: |$)/;
const secondPrompt = /^>(?: |$)/;
/**
 * The parts of a script that say whether it goes on: a here-string, a here-document's start, an escape, a comment,
 * quoted text, and a quote that is never closed.
 */
const scriptPart =
  /<<<|<<-?[ \t]*["'\\]?([A-Za-z_][\w.-]*)["']?|\\[\s\S]|(?:^|\s)#.*|'[^']*'|"(?:\\[\s\S]|[^"\\])*"|(["'])/g;
const goesOn = /(?:\\|(?:\||&&)[ \t]*)$/;

export function readCommands(text: string, ...attributes: Attributes[]): Block {
  const [top, rest] = split(text);
  const block = readOptions(top, attributes);
  block.cluster ||= pageCluster;
  if (block.expect) fail(block, "expect is not for a block of commands");
  if (block.show.length) fail(block, "show is not for a block of commands");
  block.prompts = prompt.test(rest[0] ?? "");
  if (block.check && block.prompts) fail(block, "a check is a script: write it with no prompts");

  if (block.prompts && !block.check) block.commands = readSession(rest, top.length + 1);
  else block.commands = [{ line: 1, script: block.check ? `(set -e; ${text}\n)` : text }];
  return block;
}

/** Takes all of the lines, which start with a prompt at the block's line `first`. */
function readSession(lines: string[], first: number): Command[] {
  const end = first + lines.length;
  const commands: Command[] = [];
  while (lines.length) {
    const line = end - lines.length;
    const script = takeCommand(lines);
    const next = lines.findIndex((text) => prompt.test(text));
    const under = lines.splice(0, next < 0 ? lines.length : next);
    // Empty lines and comments at the end lead to the next prompt.
    const output = under.slice(0, under.findLastIndex((text) => !isBlank(text) && text[0] !== "#") + 1).join("\n");
    if (!isBlank(script)) commands.push(output ? { line, script, output } : { line, script });
  }
  return commands;
}

/** Takes the lines of the command that starts in the first one, and gives it without its prompts. */
function takeCommand(lines: string[]): string {
  const script: string[] = [];
  const take = (mark: RegExp | "") => {
    const line = lines.shift()?.replace(mark, "") ?? "";
    script.push(line);
    return line;
  };
  const isContinued = () => secondPrompt.test(lines[0] ?? "");
  take(prompt);
  // The lines from here on have not been found whole.
  let from = 0;
  while (lines.length) {
    const { isOpen, ends } = scan(script.slice(from).join("\n"));
    if (!isOpen) {
      const mark = isContinued() ? secondPrompt : "";
      for (const end of ends) while (lines.length && take(mark).trim() !== end);
      from = script.length;
      if (!isContinued()) break;
    }
    take(secondPrompt);
  }
  return script.join("\n");
}

/** Says whether a script goes on in the next line, and gives the words that end its here-documents. */
function scan(script: string) {
  const parts = [...script.matchAll(scriptPart)];
  const last = parts.at(-1);
  return {
    isOpen: parts.some((part) => part[2]) || goesOn.test(script.slice(last ? last.index + last[0].length : 0)),
    ends: parts.flatMap((part) => part[1] ?? []),
  };
}
