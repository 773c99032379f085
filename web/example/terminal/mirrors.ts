// Answers the addresses that an author has mapped to folders of the site.
import type { ShellOptions } from "../../hosts/terminal/types.ts";

/** Takes words of the form PREFIX=FOLDER. */
export function mirrorsOf(words: string[]): ShellOptions["addresses"] {
  const entries = words.map((word) => {
    const at = word.indexOf("=");
    const folder = new URL(word.slice(at + 1).replace(/\/?$/, "/"), document.baseURI);
    return [word.slice(0, at), (rest: string) => fetchFrom(folder, rest)];
  });
  return Object.fromEntries(entries);
}

async function fetchFrom(folder: URL, rest: string): Promise<Response> {
  if (folder.origin !== location.origin) throw new Error(`the mirror ${folder} is not a folder of this site`);
  const url = new URL(rest.replace(/^\/*/, "./").replace(/[?#].*/s, ""), folder);
  // Some servers decode a slash, or drop what follows a semicolon, before they resolve "..".
  if (!url.href.startsWith(folder.href) || /%2f|%5c|;/i.test(url.href.slice(folder.href.length))) {
    throw new Error(`the address leaves the site's folder ${folder.pathname}`);
  }
  return fetch(url, { redirect: "error" }).catch(() => {
    throw new Error(`the site gave no answer for ${url.pathname}, or sent it elsewhere`);
  });
}
