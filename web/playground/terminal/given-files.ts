// Reads the files and folders that a reader drops or picks.

import type { ShellFile } from "../../hosts/terminal/types.ts";

/** The shell's own limits, which are checked here before anything is read. */
const [mostFiles, mostBytes] = [20_000, 64 << 20];

interface Given {
  path: string;
  /** None for a folder. */
  file?: File;
}

/** A chart is often a repository's root, and its history is of no use here. */
const isLeftOut = (path: string) => path.split("/").includes(".git");

async function* walk(entry: FileSystemEntry): AsyncGenerator<Given> {
  const path = entry.fullPath.slice(1);
  if (isLeftOut(path)) return;
  if (entry.isFile) {
    yield { path, file: await new Promise<File>((...ends) => (entry as FileSystemFileEntry).file(...ends)) };
    return;
  }
  yield { path };
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const batch = () => new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends));
  for (let entries = await batch(); entries.length; entries = await batch()) {
    for (const each of entries) yield* walk(each);
  }
}

async function* listed(sources: (File | FileSystemEntry)[]): AsyncGenerator<Given> {
  for (const source of sources) {
    if (!(source instanceof File)) yield* walk(source);
    else if (!isLeftOut(source.webkitRelativePath))
      yield { path: source.webkitRelativePath || source.name, file: source };
  }
}

/** The paths are relative, and the bytes are as they are on the disk. */
export async function readGiven(sources: (File | FileSystemEntry)[]): Promise<ShellFile[]> {
  const given: Given[] = [];
  let bytes = 0;
  for await (const each of listed(sources)) {
    bytes += each.file?.size ?? 0;
    if (given.push(each) > mostFiles || bytes > mostBytes) {
      throw new Error(`The terminal holds at most ${mostFiles.toLocaleString("en")} files and ${mostBytes >> 20} MiB.`);
    }
  }
  const files: ShellFile[] = [];
  for (const { path, file } of given) files.push({ path, data: file && new Uint8Array(await file.arrayBuffer()) });
  return files;
}
