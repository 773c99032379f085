// What the playground, the docs element and cluster.run know of a shell.

import type { Progress } from "../options.ts";
import type { Bytes } from "../protocol.ts";

export interface Size {
  columns: number;
  rows: number;
}

/** A file, or a folder if it has no data. A relative path is from the shell's current folder. */
export interface ShellFile {
  path: string;
  data?: Bytes;
  /** The permission bits. By default they are 644 for a file and 755 for a folder. */
  mode?: number;
}

/** A request that a command has sent to the cluster. */
export interface CommandRequest {
  /** The program and its arguments. */
  command: string[];
  method: string;
  /** With its query. */
  path: string;
  /** By their names in lower case. A repeated header is there once for each value. */
  headers: [name: string, value: string][];
  body: Bytes;
  /** The answer's code, once its head has come, or 0 if none came. It is never rejected. */
  status: Promise<number>;
  /** The path of the request's explanation, or undefined if no answer came. It is never rejected. */
  explanation: Promise<string | undefined>;
}

export interface ShellOptions {
  /** The files to start with, as `onFile` has told of them. */
  files?: ShellFile[];
  /** Answers the URLs that start with each key. The function gets the rest of the URL. */
  addresses?: Record<string, (rest: string) => Promise<Response>>;
  /** For a cluster with a seed and a frozen clock: commands wait for the controllers, and `sleep` moves the clock on. */
  repeatable?: boolean;
  /** Opens an editor, and gives the saved text, or undefined if nothing was saved. The signal closes the editor. */
  edit?(file: { path: string; text: string }, signal: AbortSignal): Promise<string | undefined>;
  /** Tells of the program's download. */
  onProgress?(progress: Progress): void;
  /** Tells of each file and folder that is made or changed, by its absolute path. /tmp and caches are left out. */
  onFile?(file: ShellFile): void;
  /** Tells of each one that is removed. A folder takes all that it held with it. */
  onRemoved?(path: string): void;
}

export interface JobOptions {
  /** Gives the job a terminal, which echoes `input`, edits its lines and knows Ctrl-C and Ctrl-D. Lines end with "\n". */
  terminal?: Size;
  /** Without a terminal, all of the standard input. */
  stdin?: Bytes;
  /** Files to write once the jobs before this one have ended. If one does not fit, the job does not run. */
  files?: ShellFile[];
  /** The shell slows down for a promise. A command that was started with & goes on calling this after the job's end. */
  onOutput(data: Bytes, stream: "stdout" | "stderr"): unknown;
  onRequest?(request: CommandRequest): void;
}

/** Something that a script needed and that the shell lacks. */
export interface Missing {
  line: number;
  kind: "command" | "flag" | "network";
  name: string;
}

export interface Ending {
  /** 130 after an interruption. */
  exitCode: number;
  missing: Missing[];
  /** The shell's current folder. */
  folder: string;
  /** What was typed into the job's terminal and read by no program. Its lines end with "\n". */
  unread?: string;
}

export interface Job {
  /** It is rejected if the program cannot be loaded, which a later job tries again, if a file does not fit, or if the shell is closed. */
  readonly ended: Promise<Ending>;
  /** Keys for the job's terminal. Ctrl-C among them also ends a program that has stopped listening. */
  input(keys: string): void;
  resize(size: Size): void;
  interrupt(): void;
}

export interface Completion {
  /** The end of the line, which a word takes the place of. */
  replaces: string;
  /** A word that is whole ends with a space. */
  words: { text: string; description?: string }[];
}

/** Nothing is fetched until the first call. Scripts run one after another, and share variables, the folder and files. */
export interface Shell {
  /** Resolves once the program has been fetched and has started. */
  ready(): Promise<void>;
  start(script: string, options: JobOptions): Job;
  /** Makes the folders above each file too. It is rejected, with the cause, for a file that does not fit. */
  write(files: ShellFile[]): Promise<void>;
  remove(path: string): Promise<void>;
  /** Completes a line that ends at the cursor. */
  complete(line: string): Promise<Completion>;
  /** Says whether a script goes on in the next line, as after an open quote, a pipe or a here-document's start. */
  isUnfinished(script: string): Promise<boolean>;
  close(): void;
}
