// What the page keeps in localStorage, which all its tabs share. Where that is denied or full, nothing is kept, and
// what the tab holds in memory still serves.

/** Calls `load` with the stored value, now and whenever another tab stores one. */
export function followStored<T>(key: string, load: (value: T | null) => void): void {
  const read = () => {
    try {
      load(JSON.parse(localStorage.getItem(key) ?? "null"));
    } catch {
      // Denied, or not of the shape that `load` reads.
    }
  };
  addEventListener("storage", (event) => event.key === key && read());
  read();
}

export function store(key: string, value: unknown): void {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // This must not fail the request that was just answered.
  }
}
