// Gets a page controlled by a service worker of the page's own release.

import { files } from "kubepen-release";
import { messageOf } from "./errors.ts";
import { type Greeting, type Notice, nameOf, type Welcome } from "./greeting.ts";
import type { InterceptOptions } from "./options.ts";
import { handleHeader, type Routes } from "./routes.ts";

/** This page cannot have the service worker. The message says what would change that. */
export class UnavailableError extends Error {}

export function scriptURL(given?: string | URL): URL {
  if (given) return new URL(given, location.href);
  const beside = new URL("../sw.js", files.engine);
  return location.href.startsWith(new URL(".", beside).href) ? beside : new URL("/sw.js", location.href);
}

export async function register(script: URL, routes: Routes, playground: boolean): Promise<ServiceWorkerRegistration> {
  const scope = new URL(".", script).href;
  if (!location.href.startsWith(scope)) {
    throw new UnavailableError(
      `${script} can serve only pages under ${scope}. Move it to this page's folder or above.`,
    );
  }
  try {
    if (!navigator.serviceWorker) throw new Error("this window has none; they need https or localhost");
    const existing = await navigator.serviceWorker.getRegistration();
    const theirs = existing?.installing ?? existing?.waiting ?? existing?.active;
    const theirScript = theirs && existing?.scope.startsWith(scope) ? new URL(theirs.scriptURL) : undefined;
    if (theirScript && theirScript.pathname !== script.pathname) {
      throw new Error(`the site's own, ${theirScript.pathname}, serves this page, and a page can have only one`);
    }
    const url = new URL(script);
    // Another page in the playground's folder must not take its offline copy away.
    if (playground || theirScript?.searchParams.has("playground")) url.searchParams.set("playground", "");
    if (routes.origin) url.searchParams.set("origin", routes.origin);
    if (routes.prefix) url.searchParams.set("prefix", routes.prefix);
    // Registering waits in line behind the browser's check for an update, which takes long on a bad connection.
    if (existing && theirs === existing.active && theirs?.scriptURL === url.href) return existing;
    // The playground's worker is built with it, so its first visit need not wait for this.
    if (!playground) await checkScript(script);
    const registration = await navigator.serviceWorker.register(url, { updateViaCache: "none" });
    if (!registration) throw new Error("the browser blocks them");
    return registration;
  } catch (error) {
    throw unusable(script, error);
  }
}

function unusable(script: URL, cause: unknown): UnavailableError {
  return new UnavailableError(`The service worker ${script.pathname} cannot be used: ${messageOf(cause)}`);
}

/** Matches sw.js, and a script that imports it. */
const ourScript = new RegExp(String.raw`${handleHeader}|importScripts\([^)]*(kubepen|["'/]sw\.js)`);

/** A site's own worker may have the very name of ours. Registering that with our query would replace it by itself. */
async function checkScript(script: URL): Promise<void> {
  // With no connection nothing can be told, and a worker that is installed may still serve.
  const response = await fetch(script.pathname, { cache: "no-cache" }).catch(() => undefined);
  // A dev server answers for a missing file with the app's page.
  if (response?.status === 404 || (response?.ok && response.headers.get("content-type")?.includes("html"))) {
    throw new Error("the site has no such file. Copy it there with `npx kubepen-sw`");
  }
  if (response?.ok && !ourScript.test(await response.text())) {
    throw new Error("that file is the site's own and not Kubepen's, and a page can have only one service worker");
  }
}

/** Resolves with the worker's answer, and if that is "ready", once the worker controls the page. */
export async function greet(
  registration: ServiceWorkerRegistration,
  greeting: Greeting,
  onProgress: InterceptOptions["onProgress"],
): Promise<Welcome> {
  const channel = new BroadcastChannel(nameOf(registration.scope));
  channel.onmessage = ({ data }: MessageEvent<Notice>) => {
    if (data.notice === "progress") onProgress?.(data.progress);
  };
  try {
    const welcome = await ask(registration, greeting);
    if (welcome.outcome !== "other-release") return welcome;
    await registration.update().catch(() => {});
    return await ask(registration, greeting);
  } finally {
    channel.close();
  }
}

/** A worker of ours acknowledges a greeting at once. One that stays silent this often is someone else's. */
const silentTries = 30;

async function ask(registration: ServiceWorkerRegistration, greeting: Greeting): Promise<Welcome> {
  let heard = false;
  for (let tries = 0; heard || tries < silentTries; tries++) {
    const worker = await newestActive(registration);
    const { port1, port2 } = new MessageChannel();
    const welcome = await new Promise<Welcome | undefined>((resolve) => {
      const timer = setTimeout(resolve, 1000);
      port1.onmessage = ({ data }: MessageEvent<Welcome | "heard">) => {
        heard = true;
        if (data === "heard") return;
        clearTimeout(timer);
        resolve(data);
      };
      worker.postMessage(greeting, [port2]);
    });
    port1.close();
    if (!heard && tries === 0) {
      const script = new URL(worker.scriptURL);
      await checkScript(script).catch((error) => Promise.reject(unusable(script, error)));
    }
    if (!welcome || worker !== registration.active) continue;
    if (welcome.outcome !== "ready" || (await controlledBy(worker))) return welcome;
  }
  throw new UnavailableError(`${registration.active?.scriptURL} does not answer as Kubepen's service worker does.`);
}

/** A worker of ours takes over as soon as it has installed. This many looks, some two minutes, are enough for that. */
const waitingLooks = 480;

/** Waits out an installation that is under way, since its worker is about to replace the active one. */
async function newestActive(registration: ServiceWorkerRegistration): Promise<ServiceWorker> {
  for (let looks = 0; ; looks++) {
    const coming = registration.installing ?? registration.waiting;
    if (!coming) break;
    if (registration.installing) looks = 0;
    if (looks === waitingLooks) {
      throw new UnavailableError(`${coming.scriptURL} does not take over. Close the site's other tabs, and reload.`);
    }
    await eventOrTimeout(coming, "statechange");
  }
  if (registration.active) return registration.active;
  throw new UnavailableError("The service worker could not be installed. Reload the page to try again.");
}

/** How long a request waits for an update to take over, in milliseconds. Another page may be keeping it out. */
const updateWait = 10_000;

/**
 * Chromium lets an update take over once it has stopped the old worker. A request that arrives meanwhile starts the old
 * one again, and the update then waits for minutes.
 */
export async function untilUpdated(registration: ServiceWorkerRegistration): Promise<void> {
  const deadline = Date.now() + updateWait;
  while (registration.waiting && Date.now() < deadline) await eventOrTimeout(registration.waiting, "statechange");
}

async function controlledBy(worker: ServiceWorker): Promise<boolean> {
  const { serviceWorker } = navigator;
  if (serviceWorker.controller !== worker) await eventOrTimeout(serviceWorker, "controllerchange");
  return serviceWorker.controller === worker;
}

/** A registration's fields and its workers' events are updated apart, so the caller looks again soon in any case. */
function eventOrTimeout(target: EventTarget, type: string): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      target.removeEventListener(type, done);
      resolve();
    };
    const timer = setTimeout(done, 250);
    target.addEventListener(type, done);
  });
}
