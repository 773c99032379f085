// Web Locks, for holders whose end is not the end of one function.

/** Resolves, once the lock is held, with the function that lets it go. A stopped worker lets go by itself. */
export function takeLock(name: string): Promise<() => void> {
  return new Promise((resolve, reject) => {
    navigator.locks.request(name, () => new Promise<void>((unlock) => resolve(unlock))).catch(reject);
  });
}
