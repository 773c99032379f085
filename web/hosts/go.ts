// Go's side of JavaScript: what a Go program can reach, and how one that was started at build time finds it again.

import { type Go, newGo, type Surroundings } from "kubepen-go";

function noSuchFile(_path: string, _flags: number, _mode: number, done: (error: Error) => void): void {
  done(Object.assign(new Error("no such file"), { code: "ENOENT" }));
}

/** Go reaches only the host and these globals. It has no fetch and no files, and leaves nothing among the user's globals. */
export function confinedGo(kubepenHost: object, surroundings: Omit<Surroundings, "globalThis">): Go {
  const reach = { kubepenHost, Object, Array, Uint8Array, Date, TextEncoder, TextDecoder, crypto, performance };
  // Node has none, and no database to use it on.
  Object.assign(reach, { IDBKeyRange: globalThis.IDBKeyRange });
  const go = newGo({ ...surroundings, globalThis: reach });
  // Go's stand-in for files fails with "not implemented", which would become the message for an unknown time zone.
  (reach as unknown as { fs: { open: typeof noSuchFile } }).fs.open = noSuchFile;
  return go;
}

/** Reports an exception that passes through Go, also in a call that the browser makes itself, as for a database's event. */
export function onException(go: Go, report: (error: unknown) => void): void {
  const resume = go._resume.bind(go);
  go._resume = () => {
    try {
      resume();
    } catch (error) {
      report(error);
      throw error;
    }
  };
}

// Go's memory names a JavaScript value by its place in a table that the support script keeps to itself. The script
// comes from the same Go as the engine, and the build fails if the table is not as this file expects.

/** The places that the support script fills at each start, and the one of them that holds Go's global object. */
const fixedPlaces = 7;
const globalPlace = 5;

/** Says how each further value is found from the global object. A place that Go has given up has no path. */
export function describeValues(go: Go): string {
  const paths = new Map<unknown, string[]>([[go._values[globalPlace], []]]);
  for (const [holder, path] of paths) {
    if (Object.getPrototypeOf(holder ?? 0) !== Object.prototype) continue;
    for (const [name, value] of Object.entries(holder as object))
      if (!paths.has(value)) paths.set(value, [...path, name]);
  }
  const described = go._values.slice(fixedPlaces).map((value) => {
    if (value !== null && !paths.has(value)) throw new Error(`Go holds a value that cannot be found again: ${value}`);
    return value === null ? null : paths.get(value);
  });
  return JSON.stringify(described);
}

/** Runs a program from the point at which the build saved it, or a plain one from its start. The promise is `go.run`'s. */
export async function resume(go: Go, module: WebAssembly.Module, instance: WebAssembly.Instance): Promise<void> {
  const [section] = WebAssembly.Module.customSections(module, "host");
  if (!section) return go.run(instance);
  const paths: (string[] | null)[] = JSON.parse(new TextDecoder().decode(section));
  const running = go.run(instance);
  for (const path of paths) {
    const value = path?.reduce((holder, name) => Reflect.get(holder as object, name), go._values[globalPlace]);
    if (path) go._ids.set(value, go._values.length);
    go._values.push(value);
    go._goRefCounts.push(Number.POSITIVE_INFINITY);
  }
  go._resume();
  return running;
}
