// The shell's files in IndexedDB, which all of a site's tabs share. docs/formats.md describes the database.

import { deleteDatabase, resultOf } from "../../hosts/database.ts";
import type { ShellFile } from "../../hosts/terminal/types.ts";
import { messageOf } from "../api/client.ts";

const version = 1;
const name = `kubepen-files:${new URL(".", location.href).pathname}`;

/** Every path below a folder's. "0" is the character after the slash. */
const below = (path: string) => IDBKeyRange.bound(`${path}/`, `${path}0`, false, true);

interface Listeners {
  /** Another tab has changed what is at this path. With no file, it is gone. */
  changedElsewhere(path: string, file: ShellFile | undefined): Promise<void>;
  /** Some tab is deleting all the files. */
  erased(): void;
  /** Why changes are not being kept, or "" once they are again. */
  troubled(message: string): void;
}

export const eraseStoredFiles = () => deleteDatabase(name);

export class StoredFiles {
  #database: IDBDatabase | undefined;
  #tabs = new BroadcastChannel(name);
  /** The changes that are not yet stored, in their order. One with no file is a removal. */
  #pending = new Map<string, { file?: ShellFile }>();
  #saving = false;

  constructor(private readonly listeners: Listeners) {}

  /** Gives no files if they cannot be read, and then leaves the database as it is. */
  async load(): Promise<ShellFile[]> {
    try {
      const request = indexedDB.open(name, version);
      request.onupgradeneeded = () => request.result.createObjectStore("files", { keyPath: "path" });
      const database = await resultOf(request);
      database.onversionchange = () => {
        this.#database = undefined;
        database.close();
        this.#tabs.close();
        this.listeners.erased();
      };
      database.onclose = () => {
        this.#database = undefined;
        this.listeners.troubled(
          "The terminal's files are no longer kept: the browser has cleared this site's storage.",
        );
      };
      const files = await resultOf<ShellFile[]>(database.transaction("files").objectStore("files").getAll());
      this.#database = database;
      this.#followTabs(database);
      return files;
    } catch (error) {
      const isNewer = error instanceof DOMException && error.name === "VersionError";
      const cause = isNewer ? "a newer release has stored its own, which are left as they are." : messageOf(error);
      this.listeners.troubled(`The terminal's files will not be kept: ${cause}`);
      return [];
    }
  }

  /** A message has only paths, and each tab reads what is stored there. So tabs that write at once end up alike. */
  #followTabs(database: IDBDatabase): void {
    let turn = Promise.resolve();
    const take = async (changes: [path: string, removed: boolean][]) => {
      for (const [path, removed] of changes) {
        const file = await resultOf(database.transaction("files").objectStore("files").get(path));
        // A folder that was removed and made again has lost what it held.
        if (removed && file) await this.listeners.changedElsewhere(path, undefined);
        if (!this.#pending.has(path)) await this.listeners.changedElsewhere(path, file);
      }
    };
    this.#tabs.onmessage = ({ data }) => {
      // If the shell has not started or has no room, a reload brings the files.
      turn = turn.then(() => take(data)).catch(() => {});
    };
  }

  write(file: ShellFile): void {
    this.#note(file.path, { file });
  }

  remove(path: string): void {
    for (const other of this.#pending.keys()) if (other.startsWith(`${path}/`)) this.#pending.delete(other);
    this.#pending.delete(path);
    // Under a key of its own, so that a file which takes a folder's place does not cancel the folder's removal.
    this.#note(`${path}/`, {});
  }

  #note(key: string, change: { file?: ShellFile }): void {
    if (!this.#database) return;
    this.#pending.delete(key);
    this.#pending.set(key, change);
    this.#save();
  }

  /** What fails stays pending, and is tried again with the next change. */
  #save(): void {
    if (this.#saving || !this.#database || !this.#pending.size) return;
    const changes = [...this.#pending];
    const transaction = this.#database.transaction("files", "readwrite");
    const files = transaction.objectStore("files");
    this.#saving = true;
    for (const [key, { file }] of changes) {
      if (file) files.put(file);
      else for (const gone of [key.slice(0, -1), below(key.slice(0, -1))]) files.delete(gone);
    }
    transaction.oncomplete = () => {
      for (const [key, change] of changes) if (this.#pending.get(key) === change) this.#pending.delete(key);
      this.#saving = false;
      this.listeners.troubled("");
      if (this.#database) this.#tabs.postMessage(changes.map(([key, { file }]) => [key.replace(/\/$/, ""), !file]));
      this.#save();
    };
    transaction.onabort = () => {
      this.#saving = false;
      const isFull = transaction.error?.name === "QuotaExceededError";
      const cause = isFull ? "the browser's storage is full. Remove a large file." : messageOf(transaction.error);
      this.listeners.troubled(`The latest changes to the terminal's files are not kept: ${cause}`);
      const same = (key: string, change: object) => this.#pending.get(key) === change;
      if (this.#pending.size !== changes.length || !changes.every((change) => same(...change))) this.#save();
    };
  }
}
