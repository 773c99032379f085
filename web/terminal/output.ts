// What of a command's output reaches the screen.
//
// Output holds whatever anyone has put in an object, so only text, colours, cursor moves and erasing pass. Nothing else
// is ever parsed by xterm.js: no link, clipboard or title, no request for a report, and no mode that outlasts a command.

// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are this file's subject.

const controls = /\x1b\[[0-?]{0,64}[ -/]?[@-~]|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;
const harmless = /^\x1b\[[\d;:]*[mA-HJK]$/;
const unfinished = /\x1b(\[[0-?]{0,64}[ -/]?)?$/;

/** A lone escape is shown as kubectl shows it, so that the text after it makes sense. */
const filtered = (control: string) => (harmless.test(control) ? control : control === "\x1b" ? "^[" : "");

/** Gives the filter for one stream, whose parts may end within a character or a sequence. */
export function outputFilter(): (data: Uint8Array) => string {
  const decoder = new TextDecoder();
  let held = "";
  return (data) => {
    const text = held + decoder.decode(data, { stream: true });
    held = unfinished.exec(text)?.[0] ?? "";
    return text.slice(0, text.length - held.length).replace(controls, filtered);
  };
}

/** Text with no control character but tabs and line feeds. */
export const plain = (text: string) => text.replace(/\r\n?/g, "\n").replace(/[^\P{Cc}\t\n]/gu, "");
