// The playground's shell, with the files that it had when the page was last open.

import type { Fetch } from "../../hosts/manifests.ts";
import { newShell } from "../../hosts/terminal/shell.ts";
import type { Shell, ShellFile, ShellOptions } from "../../hosts/terminal/types.ts";
import { session } from "../state/app.ts";
import { StoredFiles } from "./stored-files.ts";

interface Options extends Pick<ShellOptions, "edit" | "onProgress"> {
  onErased(): void;
  onTrouble(message: string): void;
}

const fetch: Fetch = (path, init) => session.fetch(`${path}`, init);

const sameBytes = (one: Uint8Array, other: Uint8Array) =>
  one.length === other.length && one.every((byte, index) => byte === other[index]);

const sameContent = ({ data: one }: ShellFile, { data: other }: ShellFile) =>
  one && other ? sameBytes(one, other) : one === other;

/** The copy in a share link is a stranger's, so the visitor's own files are neither shown to it nor changed. */
export async function openShell({ onErased, onTrouble, ...options }: Options): Promise<Shell> {
  if (session.link) return newShell(fetch, options);
  /** Another tab's change, while the shell makes it. The shell tells of it too, and it must not be sent back. */
  let foreign: { path: string; file?: ShellFile } | undefined;
  const stored = new StoredFiles({
    erased: onErased,
    troubled: onTrouble,
    async changedElsewhere(path, file) {
      foreign = { path, file };
      // A removal fails for a file that went with its folder.
      await (file ? shell.write([file]) : shell.remove(path).catch(() => {})).finally(() => {
        foreign = undefined;
      });
    },
  });
  const shell = newShell(fetch, {
    ...options,
    files: await stored.load(),
    onFile: (file) => (foreign?.file?.path === file.path && sameContent(foreign.file, file)) || stored.write(file),
    onRemoved: (path) => (foreign?.path === path && !foreign.file) || stored.remove(path),
  });
  return shell;
}
