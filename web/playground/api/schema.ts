// Walks the schemas of an OpenAPI v3 document.

export interface Schema {
  $ref?: string;
  allOf?: Schema[];
  oneOf?: Schema[];
  anyOf?: Schema[];
  type?: string;
  format?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema | boolean;
  "x-kubernetes-validations"?: { rule: string; message?: string; messageExpression?: string }[];
  "x-kubernetes-group-version-kind"?: GroupVersionKind[];
  [keyword: string]: unknown;
}

export interface GroupVersionKind {
  group: string;
  version: string;
  kind: string;
}

export interface OpenApi {
  paths?: Record<string, Record<string, unknown>>;
  components?: { schemas?: Record<string, Schema> };
}

/** A schema with its reference followed, as a field of some object or as the root of one. */
export class Field {
  readonly schema: Schema;
  /** The name of the component that the schema refers to. */
  readonly component: string | undefined;

  constructor(
    private readonly document: OpenApi,
    declared: Schema,
    readonly name = "",
    readonly required = false,
  ) {
    // Kubernetes wraps a reference in allOf to give it a description of its own.
    this.component = (declared.$ref ?? declared.allOf?.[0]?.$ref)?.split("/").pop();
    this.schema = { ...document.components?.schemas?.[this.component ?? ""], ...declared };
  }

  static ofKind(document: OpenApi, group: string, version: string, kind: string): Field | undefined {
    const found = Object.entries(document.components?.schemas ?? {}).find(([, schema]) =>
      schema["x-kubernetes-group-version-kind"]?.some(
        (other) => other.group === group && other.version === version && other.kind === kind,
      ),
    );
    return found && new Field(document, { $ref: found[0] });
  }

  /** What a list or a map holds. */
  get element(): Field | undefined {
    const inner = this.schema.items ?? this.schema.additionalProperties;
    return typeof inner === "object" ? new Field(this.document, inner, this.name) : undefined;
  }

  /** What is left after looking through lists and maps. */
  get innermost(): Field {
    return this.element?.innermost ?? this;
  }

  get childNames(): string[] {
    return Object.keys(this.innermost.schema.properties ?? {});
  }

  get children(): Field[] {
    const { properties = {}, required = [] } = this.innermost.schema;
    return Object.entries(properties).map(
      ([key, child]) => new Field(this.document, child, key, required.includes(key)),
    );
  }

  /** The field that holds the value at a path in an object. */
  at([step, ...rest]: (string | number)[]): Field | undefined {
    if (step === undefined) return this;
    return (this.element ?? this.children.find((child) => child.name === step))?.at(rest);
  }

  get type(): string {
    const { type, oneOf, anyOf } = this.schema;
    const element = this.element;
    if (element) return type === "array" ? `${element.type}[]` : `map[string]${element.type}`;
    if (this.component)
      return (
        this.component
          .split(".")
          .pop()
          ?.replace(/_v\d+$/, "") ?? ""
      );
    if (this.schema["x-kubernetes-int-or-string"]) return "integer | string";
    return type ?? ((oneOf ?? anyOf ?? []).flatMap((option) => option.type ?? []).join(" | ") || "any");
  }

  /** The default, unless it is only the zero value that upstream's generator writes for a Go field. */
  get default(): unknown {
    const text = JSON.stringify(this.schema.default);
    const zero = text === '""' || (text === "{}" && this.component) || (this.required && /^(0|false)$/.test(text));
    return zero ? undefined : this.schema.default;
  }

  get values(): unknown[] {
    return this.innermost.schema.enum ?? [];
  }

  get rules(): NonNullable<Schema["x-kubernetes-validations"]> {
    return [...(this.schema["x-kubernetes-validations"] ?? []), ...(this.element?.rules ?? [])];
  }
}
