// The shared cluster: opened from its database on first use, and again after anything has ended it.

import { files as filesBeside, release } from "kubepen-release";
import { controlOver, fetchOver } from "../cluster.ts";
import { type Backend, Connection } from "../connection.ts";
import { isEmpty, openDatabase, readSetting, UnreadableError, writeSetting } from "../database.ts";
import { compileEngine, dropCachedEngines } from "../download.ts";
import { runEngine } from "../engine.ts";
import { EngineStoppedError, messageOf } from "../errors.ts";
import type { Greeting } from "../greeting.ts";
import { takeLock } from "../lock.ts";
import { applyFiles, type ManifestFile } from "../manifests.ts";
import { documentLoader } from "../openapi.ts";
import { callTab } from "../tab-webhooks.ts";
import type { WebhookCaller } from "../webhooks.ts";
import { adaptAnswer, adaptBody, adaptHeader } from "./quirks.ts";
import { notify, onNotice, scopeName, servesPlayground } from "./scope.ts";

/** The browser gives this site no IndexedDB. */
export class NoStorageError extends Error {}

type Files = Greeting["files"];

interface Session {
  backend: Backend;
  database: IDBDatabase;
  close(): void;
}

let compiled: Promise<WebAssembly.Module> | undefined;
let engine: Connection | undefined;
let session: Session | undefined;
/** Openings and greetings run one at a time, and requests wait behind them. */
let queue: Promise<unknown> = Promise.resolve();
let queued = 0;
let opening: Promise<Session> | undefined;
/** While a webhook is being called no request waits: it may be the webhook's own, for which a greeting waits. */
let webhookCalls = 0;

const callWebhook: WebhookCaller = (call, signal) => {
  webhookCalls++;
  return callTab(scopeName, call, signal).finally(() => webhookCalls--);
};

function inTurn<T>(work: () => Promise<T>): Promise<T> {
  queued++;
  const result = queue.then(() => work()).finally(() => queued--);
  queue = result.catch(() => {});
  return result;
}

export function compile(url: string): Promise<WebAssembly.Module> {
  compiled ??= compileEngine(url, (progress) => notify({ notice: "progress", progress })).catch((error) => {
    compiled = undefined;
    throw error;
  });
  return compiled;
}

/** Requests that arrive together share one attempt, so a failing download is not repeated for each. */
export async function storedCluster(): Promise<Backend> {
  if (session && (queued === 0 || webhookCalls > 0)) return session.backend;
  opening ??= inTurn(open).finally(() => {
    opening = undefined;
  });
  return (await opening).backend;
}

export function endStreams(): void {
  session?.backend.endStreams();
}

/** Opens the cluster for a page, and gives it the page's mode, clock and manifests. */
export function admit(greeting: Greeting): Promise<void> {
  return inTurn(async () => {
    const { backend, database } = await open(greeting);
    const { controllers, clock } = greeting.settings;
    const fetch = fetchOver(backend.serve);
    const control = controlOver(fetch);

    if (controllers) {
      await control("PUT", "controllers", JSON.stringify({ mode: controllers })).catch(async (error) => {
        // Full storage refuses the write, and must not lock a visitor out of a cluster that has this mode already.
        if ((await control<{ mode: string }>("GET", "controllers")).mode !== controllers) throw error;
      });
    }
    if (clock) await control("POST", "clock", JSON.stringify({ now: clock }));
    if (greeting.manifests.length === 0) return;
    // Applying them on every visit would undo what the visitor has changed since.
    const key = `manifests/${await digestOf(greeting.manifests)}`;
    if (await readSetting(database, key)) return;
    await applyFiles(fetch, greeting.manifests);
    await writeSetting(database, key, true);
  });
}

async function digestOf(files: ManifestFile[]): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", await new Blob(files.map(({ data }) => data)).arrayBuffer());
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function open(greeting?: Greeting): Promise<Session> {
  if (session) return session;
  // The download is the longest step, and needs nothing from the others.
  if (greeting) compile(greeting.files.engine).catch(() => {});
  const database = await openDatabase(scopeName).catch((error) => {
    if (error instanceof UnreadableError) throw error;
    throw new NoStorageError(`The browser's storage cannot be used: ${messageOf(error)}`);
  });
  let unlock = () => {};
  try {
    const known = await readSetting<{ release: string; files: Files }>(database, "files");
    const files = greeting?.files ?? (known?.release === release ? known.files : filesBeside);
    const connection = engine ?? (await startEngine(files));
    unlock = await lockDatabase();
    const { seed, clock } = await lastingSettings(database, greeting);
    const controllers = greeting?.settings.controllers ?? (servesPlayground ? "cloud" : "lifecycle");
    const backend = await connection.open({ controllers, seed, clock }, callWebhook, database).catch(async (error) => {
      if (error instanceof EngineStoppedError) throw error;
      throw (await isEmpty(database)) ? new NoStorageError(messageOf(error)) : new UnreadableError(messageOf(error));
    });
    if (files.engine !== (known?.files.engine ?? filesBeside.engine) || (known && known.release !== release)) {
      await writeSetting(database, "files", { release, files }).catch(() => {});
    }
    const close = () => {
      session = undefined;
      database.onclose = database.onversionchange = null;
      // From here on no transaction can begin, so nothing is written after the lock has gone.
      database.close();
      backend.close();
      unlock();
    };
    // The visitor has cleared the site's data, or a page deletes or upgrades the database.
    database.onclose = database.onversionchange = close;
    session = { backend, database, close };
    return session;
  } catch (error) {
    database.close();
    unlock();
    throw error;
  }
}

/** A cluster takes its seed and its first time when it is made. It stores its clock itself, and its seed is kept here. */
async function lastingSettings(database: IDBDatabase, greeting?: Greeting): Promise<Greeting["settings"]> {
  const seed = await readSetting<number>(database, "seed");
  if (!(await isEmpty(database))) return { seed };
  const settings = greeting?.settings ?? {};
  if (settings.seed !== seed) {
    await writeSetting(database, "seed", settings.seed).catch((error) => {
      throw new NoStorageError(`The browser's storage cannot be used: ${messageOf(error)}`);
    });
  }
  return settings;
}

async function startEngine(files: Files): Promise<Connection> {
  const module = await compile(files.engine);
  engine = await Connection.to((receiver) =>
    runEngine(module, documentLoader(files.openapi), receiver, dropCachedEngines),
  );
  engine.adaptHeader = adaptHeader;
  engine.adapt = adaptAnswer;
  engine.adaptBody = adaptBody;
  engine.onStopped = () => {
    engine = undefined;
    // The engine's calls fail first: closing would end its watches as if all were well.
    queueMicrotask(() => session?.close());
  };
  return engine;
}

/**
 * Two workers can be alive for one scope, as when a page unregisters one that still serves other tabs. Each would keep
 * its own copy of the cluster in memory, so only the holder of this lock may have it open, and it gives way when asked.
 */
async function lockDatabase(): Promise<() => void> {
  const asking = setInterval(() => notify({ notice: "wanted" }), 100);
  try {
    return await takeLock(scopeName);
  } catch (error) {
    throw new NoStorageError(`The browser's storage cannot be locked: ${messageOf(error)}`);
  } finally {
    clearInterval(asking);
  }
}

onNotice("wanted", () => session?.close());
