// The fields in which two JSON values differ.

/** One field that differs. `before` is absent when it was added, and `after` when it was removed. */
export interface Change {
  type: "added" | "removed" | "changed";
  /** As the server names a field: `spec.containers[0].image`, `metadata.labels[app.kubernetes.io/name]`. */
  path: string;
  before?: unknown;
  after?: unknown;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The path of a field or list item under `parent`. */
export function childPath(parent: string, key: string | number): string {
  if (typeof key === "number" || !/^[\w$-]+$/.test(key)) return `${parent}[${key}]`;
  return parent ? `${parent}.${key}` : key;
}

/** Lists the differences. A subtree that only one side has is one change, and the order of keys is none. */
export function diffObjects(before: unknown, after: unknown, path = ""): Change[] {
  if (before === after) return [];
  if (before === undefined) return [{ type: "added", path, after }];
  if (after === undefined) return [{ type: "removed", path, before }];
  if (Array.isArray(before) && Array.isArray(after)) {
    const longer = before.length > after.length ? before : after;
    return longer.flatMap((_, index) => diffObjects(before[index], after[index], childPath(path, index)));
  }
  if (isRecord(before) && isRecord(after)) {
    // Maps, so that a field called "constructor" is not found on the prototype.
    const [left, right] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    const keys = new Set([...right.keys(), ...left.keys()]);
    return [...keys].flatMap((key) => diffObjects(left.get(key), right.get(key), childPath(path, key)));
  }
  return [{ type: "changed", path, before, after }];
}

/** A change on one line, such as `~ spec.replicas: 2 → 3`. */
export function describeChange({ type, path, before, after }: Change): string {
  const [was, is] = [JSON.stringify(before), JSON.stringify(after)];
  return { added: `+ ${path}: ${is}`, removed: `- ${path}: ${was}`, changed: `~ ${path}: ${was} → ${is}` }[type];
}
