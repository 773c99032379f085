// What the element and the code that is loaded later to run it know of each other.
import type { Change } from "../answers/diff.ts";
import type { Block } from "./block.ts";

export interface Answer {
  /** Such as "201 Created". */
  status: string;
  warnings: string[];
  body: string;
  diffs?: { title: string; changes: Change[] }[];
  /** What follows the diffs of a live answer. */
  explanation?: Node | string;
  /** The status that the author named, when this is another. */
  expected?: string;
  /** Set when the author's `show` hides fields. A stream has no whole body. */
  partial?: { show: string[]; whole?: string };
}

export interface Progress {
  loaded: number;
  total: number;
}

/** One example, as the runner drives it. */
export interface Step {
  /** The block as it is now, with the reader's edits. */
  read(): Block;
  /** Shows a live answer, or with none goes back to the recorded one. */
  answer(answer?: Answer): void;
  /** Shows these in place of an answer. */
  show(...nodes: (Node | string)[]): void;
  /** Adds to the body of an answer that streams. */
  append(text: string): void;
  /** Says that the answer streams and how to stop it, or with nothing that it has ended. */
  streaming(stop?: () => void): void;
  /** Tells the reader what is going on. */
  say(text: string, isError?: boolean): void;
  /** Shows how much of a download has come, or with nothing that it is over. */
  progress(progress?: Progress): void;
  /** The address of the site's playground, or "" if it has none. */
  playground: string;
}

/** The step whose button the reader has pressed, which shows what is being done for it. */
export interface Asker {
  target: Step;
  doing: string;
}

export interface Outcome {
  isStopped?: boolean;
  /** How the step's end differs from what the page leads a reader to expect. */
  surprise?: string;
}
