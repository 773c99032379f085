// Keeps a copy of the playground, so that it reloads with no connection.
//
// Every file under assets/ is named after its content, and index.html is the only file that says which belong
// together. So a page never mixes releases, wherever each of its files comes from.

import { pageFiles, pagesDigest } from "kubepen-pages";
import { files } from "kubepen-release";
import { scopeName, worker } from "./scope.ts";

const root = worker.registration.scope;
const cachePrefix = `${scopeName} `;
const cacheName = cachePrefix + pagesDigest;

const isTerminalScript = (url: string) => url.startsWith(`${root}assets/terminal-`) && url.endsWith(".js");
const pageURLs = pageFiles.map((path) => root + path);

/** Gives the answer to a request for one of the playground's files, and nothing for any other. */
export function answerForPage(request: Request): Promise<Response> | undefined {
  const url = request.url.replace(/[?#].*/, "");
  if (request.method !== "GET") return undefined;
  if (request.mode === "navigate") {
    if (url !== root && url !== `${root}index.html`) return undefined;
    return fetch(request).catch(async () => (await caches.match(root, { cacheName })) ?? Response.error());
  }
  if (!url.startsWith(`${root}assets/`) || url === files.engine || url === files.terminal) return undefined;
  return Promise.resolve(isTerminalScript(url) && keepTerminal())
    .then(() => caches.match(url))
    .then(
      (cached) => cached ?? fetch(request),
      () => fetch(request),
    );
}

async function keep(urls: string[]): Promise<void> {
  const cache = await caches.open(cacheName);
  const kept = new Set((await cache.keys()).map((request) => request.url));
  await Promise.all(urls.filter((url) => !kept.has(url)).map((url) => cache.add(url)));
}

/** The page goes in last, so that a copy of it always has its files. */
export async function keepPage(): Promise<void> {
  const page = await fetch(root, { cache: "no-cache" });
  const named = [...(await page.clone().text()).matchAll(/\bassets\/[\w.-]+/g)].map(([path]) => path);
  // The host may have moved on to another release, whose own worker will keep it.
  if (!page.ok || !named.some((path) => path.endsWith(".js") && pageFiles.includes(path))) return;
  const urls = new Set([...named.map((path) => root + path), ...pageURLs, files.worker]);
  await keep([...urls].filter((url) => !isTerminalScript(url)));
  // A navigation refuses a response that was redirected, as this one is on some hosts.
  await (await caches.open(cacheName)).put(root, new Response(await page.blob(), page));
}

/** Gives a function that keeps the files at its first call, or at the next one if that fails. */
function keeper(urls: string[]): () => Promise<void> {
  let kept: Promise<void> | undefined;
  return () => {
    kept ??= keep(urls).catch(() => {
      kept = undefined;
    });
    return kept;
  };
}

/** The reference needs these, but the first request does not, so they come after the engine. */
export const keepReference = keeper([files.openapi, files["api.json"], files["apis.json"]]);

/** A visitor who never opens the terminal fetches none of it. Its program has a cache of its own. */
const keepTerminal = keeper([...pageURLs.filter(isTerminalScript), files.terminalWorker]);

/** The release before this one stays, for its open tabs: they load some scripts late, and the host has dropped them. */
export async function dropOldPages(): Promise<void> {
  const older = (await caches.keys()).filter((name) => name.startsWith(cachePrefix) && name !== cacheName);
  for (const name of older.slice(0, -1)) await caches.delete(name);
}
