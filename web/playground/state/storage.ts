// What the page keeps in localStorage, which all its tabs share.

import { readStored } from "../../terminal/stored.ts";

/** Calls `load` with the stored value, now and whenever another tab stores one. */
export function followStored<T>(key: string, load: (value: T | null) => void): void {
  const read = () => {
    try {
      load(readStored(key) as T | null);
    } catch {
      // It is not of the shape that `load` reads.
    }
  };
  addEventListener("storage", (event) => event.key === key && read());
  read();
}
