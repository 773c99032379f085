// A reader's own controller. Only the reconcile function runs in the sandbox: the watches, the queue and the making of
// requests are the page's. This file has all that passes between the two.

export interface KindName {
  apiVersion: string;
  kind: string;
}

export interface Key {
  name: string;
  namespace?: string;
}

/** What the code gave to `controller()`, but for its function. */
export interface Setup {
  name: string;
  for: KindName;
  owns: KindName[];
}

export interface Fault {
  text: string;
  /** In the reader's code. */
  line?: number;
}

/** One use of the client. It names no path, so there is none to choose. */
export interface Call extends KindName, Partial<Key> {
  verb: "get" | "list" | "create" | "update" | "patch" | "apply" | "delete";
  options: Record<string, unknown>;
  body?: string;
}

export interface Outcome {
  fault?: Fault;
  requeueAfter?: number;
}

export type FromSandbox =
  | ({ type: "ready" } & Setup)
  | ({ type: "fatal" } & Fault)
  | ({ type: "log"; tone: "said" | "warning" | "error" } & Fault)
  | ({ type: "call"; id: number } & Call)
  | ({ type: "done" } & Outcome);

export type ToSandbox =
  | { type: "reconcile"; key: Key }
  /** With the code 0, no request was answered, and `text` says why. */
  | { type: "answer"; id: number; code: number; text: string };

export const limits = { callsAtOnce: 4, linesASecond: 100, lineLength: 2000, bodyLength: 4 << 20 };
