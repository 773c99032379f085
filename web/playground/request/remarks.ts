// What there is to say about single lines of a request's body, once it has been refused or warned about.

import { childPath, isRecord } from "../../answers/diff.ts";
import { failureIn } from "../api/client.ts";
import { misfitsIn } from "../api/misfits.ts";
import type { Field } from "../api/schema.ts";
import { pointerSteps, syntaxFault, valueIn } from "../formats/text.ts";
import { isJsonPatch } from "./draft.ts";
import type { Exchange } from "./exchange.ts";

export interface Remark {
  severity: "error" | "warning";
  message: string;
  /** The place is a field as the server names it, or else a line. */
  field?: string;
  line?: number;
}

export const errorAt = (line: number, message: string): Remark => ({ severity: "error", message, line });

export const hasConflict = ({ value }: Exchange) =>
  Boolean(failureIn(value)?.details?.causes?.some(({ reason }) => reason === "FieldManagerConflict"));

function unknownFields(severity: Remark["severity"], text: string): Remark[] {
  const found = text.matchAll(/(?:unknown|duplicate) field "([^"]+)"|(?<=\s)\.(\S+): field not declared in schema/g);
  return [...found].map(([message, field, applied]) =>
    field ? { severity, message, field } : { severity, message: "field not declared in schema", field: applied },
  );
}

function causes({ value }: Exchange): Remark[] {
  return (failureIn(value)?.details?.causes ?? []).map(({ field = "", message = "", reason }) => ({
    severity: "error",
    field: field === "<nil>" ? "" : field.replace(/^\./, ""),
    message:
      reason === "FieldManagerConflict" ? `${message}. Leave the field out, or take it with force=true.` : message,
  }));
}

function misfits({ draft }: Exchange, schema: Field | undefined): Remark[] {
  const body = valueIn(draft.body);
  const inOperation = (operation: unknown) => {
    if (!isRecord(operation)) return [];
    const steps = pointerSteps(operation.path);
    const path = steps
      .filter((step) => step !== "-")
      .reduce((above, step) => childPath(above, /^\d+$/.test(step) ? Number(step) : step), "");
    return misfitsIn(schema?.at(steps), operation.value, path);
  };
  const found = isJsonPatch(draft) ? [body].flat().flatMap(inOperation) : misfitsIn(schema, body);
  return found.map((misfit) => ({ severity: "error", ...misfit }));
}

/** The first of these sources that has anything to say is the most exact. */
function errors(exchange: Exchange, schema: Field | undefined): Remark[] {
  const { draft, response, value, failedOperation } = exchange;
  const message = failureIn(value)?.message ?? "";
  if (failedOperation !== undefined) {
    return [
      {
        severity: "error",
        field: `[${failedOperation}]`,
        message: "This operation cannot be carried out: its path does not exist, or its test failed.",
      },
    ];
  }
  const named = causes(exchange);
  // The server blames a patch as a whole for a value that it cannot decode.
  if (named.some(({ field }) => field !== "patch") || ![400, 422, 500].includes(response.status)) return named;
  // Its parser names the line on which the faulty block starts, and ours the fault itself.
  const fault = syntaxFault(draft.body);
  if (fault) return [errorAt(fault.line, fault.message)];
  const found = [...unknownFields("error", message), ...misfits(exchange, schema)];
  const lines = [...message.matchAll(/\bline (\d+): ([^\n]+)/g)].map(([, line, text = ""]) =>
    errorAt(Number(line), text),
  );
  return [found, lines].find((remarks) => remarks.length) ?? named;
}

/** `schema` is that of the object which the body holds or patches. */
export const remarksOf = (exchange: Exchange, schema: Field | undefined): Remark[] => [
  ...errors(exchange, schema),
  ...exchange.warnings.flatMap((text) => unknownFields("warning", text)),
];
