// The shared cluster's IndexedDB database. docs/browser.md describes the format; wasm/journal.go reads and writes
// the records.

const version = 1;

/** Holds room for deletions and no data. wasm/reserve.go writes it. */
const reserveKey = "reserve";

/** The stored cluster exists, and this release cannot use it. */
export class UnreadableError extends Error {}

export function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Opens a database at whatever version it has, so that nothing is ever upgraded by accident. */
async function openAsItIs(name: string): Promise<IDBDatabase> {
  const request = indexedDB.open(name);
  request.onupgradeneeded = () => {
    request.result.createObjectStore("records");
    request.result.createObjectStore("settings");
  };
  return resultOf(request);
}

export async function openDatabase(name: string): Promise<IDBDatabase> {
  const database = await openAsItIs(name);
  const stores = database.objectStoreNames;
  if (database.version === version && stores.contains("records") && stores.contains("settings")) return database;
  database.close();
  throw new UnreadableError(
    database.version > version
      ? `a newer release stored it, in version ${database.version} of the database, and this one reads version ${version}`
      : "its database lacks an object store",
  );
}

export async function isEmpty(database: IDBDatabase): Promise<boolean> {
  const first = database.transaction("records").objectStore("records").getAllKeys(null, 1);
  return (await resultOf(first)).length === 0;
}

export function readSetting<T>(database: IDBDatabase, key: string): Promise<T | undefined> {
  return resultOf(database.transaction("settings").objectStore("settings").get(key));
}

export function writeSetting(database: IDBDatabase, key: string, value: unknown): Promise<void> {
  return new Promise((resolve, reject) => {
    const transaction = database.transaction("settings", "readwrite");
    transaction.objectStore("settings").put(value, key);
    transaction.oncomplete = () => resolve();
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Gives all that a database holds as JSON, whichever release wrote it. */
export async function dumpDatabase(name: string): Promise<Blob> {
  const database = await openAsItIs(name);
  try {
    const names = [...database.objectStoreNames];
    const stores: Record<string, unknown[]> = {};
    const transaction = names.length > 0 ? database.transaction(names) : undefined;
    await Promise.all(
      names.map(async (storeName) => {
        const store = (transaction as IDBTransaction).objectStore(storeName);
        const [keys, values] = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
        stores[storeName] = values.flatMap((value, index) => {
          const key = keys[index];
          if (storeName === "settings" && key === reserveKey) return [];
          return { key, ...(value instanceof Uint8Array ? { base64: base64Of(value) } : { value }) };
        });
      }),
    );
    const dump = { format: "kubepen-database", version: database.version, stores };
    return new Blob([JSON.stringify(dump, null, 1)], { type: "application/json" });
  } finally {
    database.close();
  }
}

function base64Of(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export async function deleteDatabase(name: string): Promise<void> {
  await resultOf(indexedDB.deleteDatabase(name));
}
