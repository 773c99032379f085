// The operations in an OpenAPI v3 document: those of a kind, and the one that a request calls.

import type { Kind } from "./discovery.ts";
import { Field, type GroupVersionKind, type OpenApi, type Schema } from "./schema.ts";

export interface Operation {
  id: string;
  method: string;
  template: string;
  /** `post`, `list`, `get`, `put`, `patch`, `delete`, `deletecollection` or `connect`. */
  action: string;
  /** The resource, and its subresource or "". */
  plural: string;
  subresource: string;
  description: string;
  /** The kind that it takes or gives, which for a subresource may not be the resource's. */
  subject?: GroupVersionKind;
  pathParameters: Field[];
  queryParameters: Field[];
  body?: Field;
  contentTypes: string[];
  responses: { code: string; description: string; body?: Field }[];
}

type Content = Record<string, { schema?: Schema }>;

interface Parameter {
  name: string;
  in: string;
  description?: string;
  required?: boolean;
  schema?: Schema;
}

interface Declared {
  operationId?: string;
  description?: string;
  parameters?: Parameter[];
  requestBody?: { content?: Content; required?: boolean };
  responses?: Record<string, { description?: string; content?: Content }>;
  "x-kubernetes-action"?: string;
  "x-kubernetes-group-version-kind"?: GroupVersionKind;
}

const actions = ["post", "list", "get", "put", "patch", "delete", "deletecollection", "connect"];
const resourceTemplate =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/\{namespace\})?\/([^/]+)(?:\/\{name\}\/?(.*))?$/;
const scaleKind = { group: "autoscaling", version: "v1", kind: "Scale" };
const known = new WeakMap<OpenApi, Operation[]>();

function operationsAt(document: OpenApi, template: string, item: Record<string, unknown>): Operation[] {
  // The deprecated /watch/ paths do not match: a list takes `watch=true` instead.
  const [, plural, subresource = ""] = resourceTemplate.exec(template) ?? [];
  if (!plural) return [];
  const bodyOf = (content: Content = {}, required = false) => {
    const schema = Object.values(content)[0]?.schema;
    return schema && new Field(document, schema, "body", required);
  };
  return Object.entries(item).flatMap(([method, value]) => {
    if (method === "parameters") return [];
    const declared = value as Declared;
    const parameters = (place: string) =>
      [...(declared.parameters ?? []), ...((item.parameters ?? []) as Parameter[])]
        .filter((parameter) => parameter.in === place)
        .map(
          ({ name, description, required, schema }) => new Field(document, { ...schema, description }, name, required),
        );
    return {
      id: declared.operationId ?? `${method} ${template}`,
      method: method.toUpperCase(),
      template,
      action: declared["x-kubernetes-action"] ?? method,
      plural,
      subresource,
      description: declared.description ?? "",
      // A custom kind's document names the kind itself for its scale too.
      subject: subresource === "scale" ? scaleKind : declared["x-kubernetes-group-version-kind"],
      pathParameters: parameters("path").sort(
        (a, b) => template.indexOf(`{${a.name}}`) - template.indexOf(`{${b.name}}`),
      ),
      queryParameters: parameters("query"),
      body: bodyOf(declared.requestBody?.content, declared.requestBody?.required),
      contentTypes: Object.keys(declared.requestBody?.content ?? {}),
      responses: Object.entries(declared.responses ?? {}).map(([code, { description = "", content }]) => ({
        code,
        description,
        body: bodyOf(content),
      })),
    };
  });
}

function allOperations(document: OpenApi): Operation[] {
  const rank = ({ action, subresource }: Operation) => actions.indexOf(action) + (subresource ? actions.length : 0);
  const tier = (operation: Operation) => (operation.action === "connect" ? 2 : operation.subresource ? 1 : 0);
  const operations =
    known.get(document) ??
    Object.entries(document.paths ?? {})
      .flatMap(([template, item]) => operationsAt(document, template, item))
      .sort(
        (a, b) =>
          tier(a) - tier(b) ||
          a.subresource.localeCompare(b.subresource) ||
          rank(a) - rank(b) ||
          b.template.length - a.template.length,
      );
  known.set(document, operations);
  return operations;
}

export const operationsOf = (document: OpenApi, kind: Kind) =>
  allOperations(document).filter((operation) => operation.plural === kind.plural);

export function operationFor(document: OpenApi, method: string, pathname: string): Operation | undefined {
  const segments = pathname.split("/");
  return allOperations(document).find((operation) => {
    const pattern = operation.template.split("/");
    return (
      operation.method === method &&
      pattern.length === segments.length &&
      pattern.every((part, index) => part.startsWith("{") || part === segments[index])
    );
  });
}

/** A few words that tell an operation from the others of its kind, such as "Patch status". */
export function titleOf({ action, method, subresource, template }: Operation, kind: Kind): string {
  if (action === "list" && kind.namespaced && !template.includes("{namespace}")) return "List in all namespaces";
  const verbs: Record<string, string> = {
    post: "Create",
    list: "List",
    get: "Read",
    put: "Replace",
    patch: "Patch",
    delete: "Delete",
    deletecollection: "Delete collection",
    connect: "Connect to",
  };
  return `${verbs[action] ?? method} ${subresource}`.trim();
}
