// Buttons that open one of a kind's operations in the console.

import { html, nothing } from "lit";
import type { Kind } from "../api/discovery.ts";
import { operationsOf } from "../api/operations.ts";
import type { Target } from "../request/ready.ts";
import { catalog, workbench } from "../state/app.ts";

/** Nothing, if the kind has no such action. The view must follow the catalog, whose document may still be loading. */
export function tryButton(kind: Kind, action: string, label: string, target?: Target) {
  const document = catalog.document(kind.prefix).value;
  const operation =
    document && operationsOf(document, kind).find((each) => each.action === action && !each.subresource);
  if (!operation) return nothing;
  return html`<button class="button" @click=${() => workbench.openOperation(kind, operation, { target })}>${label}</button>`;
}
