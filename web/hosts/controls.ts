// Typed calls of the control routes for tests: faults, the request log, explanations, the clock and containers' logs.
// docs/faults.md, docs/explain.md and docs/logs.md have the rules.

import { readAnswer } from "./errors.ts";
import type { Fetch } from "./manifests.ts";
import { timeText } from "./options.ts";

export type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete" | "deletecollection";

/** Which requests a fault takes. A field that is left out matches all. */
interface FaultMatch {
  verb?: Verb;
  /** The plural, as in RBAC: "pods", "deployments.apps", "deployments/status". */
  resource?: string;
  namespace?: string;
  name?: string;
  /** The start of the User-Agent header. */
  userAgent?: string;
  /** How many requests: 1 by default, or -1 for all until the faults are cleared. */
  count?: number;
  /** A wait before the action, such as "1.5s". */
  delay?: string;
}

export type Fault = FaultMatch &
  (
    | { action: "status"; code: number; reason?: string; message?: string; retryAfterSeconds?: number }
    | { action: "throttle"; retryAfterSeconds?: number }
    | { action: "delay"; delay: string }
    | { action: "loseAnswer"; code?: number; reason?: string; message?: string }
    | { action: "conflict" | "dropWatch" | "expire" }
  );

export interface LoggedRequest {
  time: string;
  method: string;
  path: string;
  verb: string;
  apiGroup?: string;
  resource?: string;
  namespace?: string;
  name?: string;
  query?: Record<string, string>;
  user?: string;
  userAgent?: string;
  /** 0 while the request has no answer. */
  code: number;
  fault?: Fault["action"];
}

export interface Clock {
  now: Date;
  frozen: boolean;
}

export interface Controls {
  /** Makes the next matching requests fail or wait. */
  addFault(fault: Fault): Promise<void>;
  /** The faults that are not used up, each with the count that is left. */
  faults(): Promise<Fault[]>;
  clearFaults(): Promise<void>;
  /** The latest requests, oldest first. */
  requests(): Promise<LoggedRequest[]>;
  clearRequests(): Promise<void>;
  /** From now on, explains every write and every read that is refused, whichever client sends it. */
  explain(): Promise<void>;
  /** The latest explanations since the last call of `explain`, as text to print. */
  explanations(): Promise<string>;
  clock(): Promise<Clock>;
  /** Sets the clock and freezes it. */
  setClock(time: Date | string): Promise<void>;
  /** Moves the clock on by a number of milliseconds, or by a duration such as "1h30m". */
  advanceClock(duration: number | string): Promise<void>;
  /** Lets a frozen clock run. */
  resumeClock(): Promise<void>;
  /** Adds lines to a container's log. The namespace is "default" unless it is given, and a Pod's only container needs no name. */
  appendLog(to: { namespace?: string; pod: string; container?: string }, ...lines: string[]): Promise<void>;
}

/** Calls a route under /_kubepen/, and gives the JSON of its answer. */
export type Control = <T>(method: string, route: string, body?: BodyInit) => Promise<T>;

export function controlsOver(control: Control, fetch: Fetch): Controls {
  const items = async <T>(route: string) => (await control<{ items: T[] | null }>("GET", route)).items ?? [];
  const change = async (method: string, route: string, body?: object) => {
    await control(method, route, body && JSON.stringify(body));
  };
  return {
    addFault: (fault) => change("POST", "faults", fault),
    faults: () => items("faults"),
    clearFaults: () => change("DELETE", "faults"),
    requests: () => items("requests"),
    clearRequests: () => change("DELETE", "requests"),
    explain: () => change("POST", "explanations"),
    async explanations() {
      const response = await fetch("/_kubepen/explanations?format=text");
      return response.ok ? response.text() : readAnswer(Promise.resolve(response));
    },
    async clock() {
      const { now, frozen } = await control<{ now: string; frozen: boolean }>("GET", "clock");
      return { now: new Date(now), frozen };
    },
    setClock: async (time) => change("POST", "clock", { now: timeText(time) }),
    advanceClock: (by) => change("POST", "clock", { advance: typeof by === "number" ? `${by}ms` : by }),
    resumeClock: () => change("POST", "clock", { frozen: false }),
    appendLog: (to, ...lines) => change("POST", "logs", { ...to, lines }),
  };
}
