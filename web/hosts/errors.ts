// The errors that the hosts raise, and the Status that stands for one in an answer.

import { realm } from "./realm.ts";

/** The body of every refusal by the API. */
export interface Status {
  kind: "Status";
  apiVersion: "v1";
  status: string;
  code: number;
  message: string;
  reason?: string;
  details?: { name?: string; kind?: string; causes?: { reason?: string; message?: string; field?: string }[] };
}

/** The cluster refused a call that was made through one of a handle's methods. */
export class StatusError extends Error {
  override readonly name = "StatusError";
  readonly code: number;
  readonly status: Status;

  constructor(status: Status) {
    super(status.message);
    this.code = status.code;
    this.status = status;
  }
}

/** The engine ended while it held this call's cluster. */
export class EngineStoppedError extends Error {
  override readonly name = "EngineStoppedError";
}

/** It is a TypeError, as fetch gives for a server that has gone. */
export class ClosedError extends TypeError {
  constructor() {
    super("The cluster is closed.");
  }
}

export function messageOf(error: unknown): string {
  // Not `instanceof`: the error may come from either side of a test runner's sandbox.
  return (error as Partial<Error> | undefined)?.message ?? String(error);
}

export function statusResponse(code: number, reason: string, message: string): Response {
  const status = { kind: "Status", apiVersion: "v1", metadata: {}, status: "Failure", message, reason, code };
  return new realm.Response(JSON.stringify(status), { status: code, headers: { "content-type": "application/json" } });
}

/** Gives the JSON of a successful answer, and throws any other. */
export async function readAnswer<T>(pending: Promise<Response>): Promise<T> {
  const response = await pending;
  const text = await response.text();
  const body = response.headers.get("content-type")?.includes("json") && text ? JSON.parse(text) : undefined;
  if (response.ok) return body;
  if (body?.kind === "Status") throw new StatusError(body);
  throw new Error(`The cluster's address answered ${response.status}: ${text.trim().slice(0, 200)}`);
}
