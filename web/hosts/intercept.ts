// The page's side of the shared cluster.

import { files, release } from "kubepen-release";
import { abortWith } from "./abort.ts";
import { type Cluster, type Fallback, newHandle } from "./cluster.ts";
import { ClosedError, messageOf, StatusError } from "./errors.ts";
import { type Greeting, nameOf, type Welcome } from "./greeting.ts";
import { headerBytes } from "./headers.ts";
import { filesOf } from "./manifests.ts";
import { inNode } from "./node/builtins.ts";
import { type InterceptOptions, settingsOf } from "./options.ts";
import { createCluster } from "./private.ts";
import { greet, register, scriptURL, UnavailableError, untilUpdated } from "./registration.ts";
import { droppedHeader, handleHeader, routesOf } from "./routes.ts";
import { checkBrowser } from "./support.ts";
import { offerWebhooks } from "./tab-webhooks.ts";
import { checkWebhooks } from "./webhooks.ts";
import { carryWebSockets } from "./websocket/global.ts";

/**
 * Registers the service worker, and resolves once the page's plain fetch of Kubernetes' paths is answered. The cluster
 * is stored, and shared between tabs. Where that cannot be, the handle is to a private cluster, and `fallback` says why.
 */
export async function intercept(options: InterceptOptions = {}): Promise<Cluster> {
  const cluster = await joinShared(options, false);
  if (!options.webSockets) return cluster;
  const restore = carryWebSockets(cluster.fetch, routesOf(options));
  return { ...cluster, close: () => cluster.close().finally(restore) };
}

/** As `intercept`, without the WebSockets, whose code the playground does not load. */
export async function joinShared(options: InterceptOptions, playground: boolean): Promise<Cluster> {
  if (!globalThis.location) throw new Error("intercept() needs a page. In Node, use createCluster().");
  if (!inNode) checkBrowser();
  const routes = routesOf(options);
  const manifests = filesOf(options.manifests);
  const settings = settingsOf(options);
  const greeting: Greeting = { kubepen: "greeting", id: uniqueId(), release, files, settings, manifests };
  const script = scriptURL(options.serviceWorker);
  if ("imageHandlers" in options) throw new TypeError("imageHandlers is an option of createCluster, not of intercept.");
  const webhooks = checkWebhooks(options.webhooks);

  let withdraw = () => {};
  const registering = register(script, routes, playground);
  const welcome = await registering
    .then(async (registration) => {
      // Before the greeting, whose manifests the webhooks must see.
      withdraw = await offerWebhooks(nameOf(registration.scope), uniqueId(), webhooks);
      return greet(registration, greeting, options.onProgress);
    })
    .catch((error): Welcome => {
      if (!(error instanceof UnavailableError)) return { outcome: "failed", message: messageOf(error) };
      return { outcome: "fallback", fallback: { reason: "unavailable", message: error.message } };
    });
  if (welcome.outcome !== "ready") withdraw();
  if (welcome.outcome === "failed") throw welcome.status ? new StatusError(welcome.status) : new Error(welcome.message);

  if (welcome.outcome === "ready") return newHandle(sharedLink(await registering, withdraw), manifests);

  const fallback = welcome.outcome === "fallback" ? welcome.fallback : otherRelease(script);
  console.warn(
    `Kubepen runs a private cluster, which is not kept and does not answer plain fetch. ${fallback.message}`,
  );
  const controllers = options.controllers ?? (playground ? "cloud" : undefined);
  return { ...(await createCluster({ ...options, controllers })), fallback };
}

function otherRelease(script: URL): Fallback {
  const advice = "Reload the page. If the site takes sw.js from the npm package, copy it again with `npx kubepen-sw`.";
  return { reason: "unavailable", message: `This page and ${script.pathname} are of different releases. ${advice}` };
}

/** `crypto.randomUUID` is missing on plain http, where the fallback must still work. */
function uniqueId(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/**
 * WebKit sends a request to the site's host if the worker's process dies, and the host's 404 is not the cluster's.
 * So this throws unless the answer has the worker's mark. It hides the mark, which a real server does not send.
 */
function fromWorker(response: Response): Response {
  const headers = new Headers(response.headers);
  if (!headers.has(handleHeader)) {
    throw new TypeError("The browser sent the request to the site's host, and not to Kubepen's service worker.");
  }
  headers.delete(handleHeader);
  return Object.defineProperty(response, "headers", { value: headers });
}

/** The pauses before a request that got no answer is sent again, in milliseconds. */
const retryPauses = [0, 50, 200, 500, 1000, 2000];

function sharedLink(registration: ServiceWorkerRegistration, onClose: () => void) {
  const closing = new AbortController();
  // A browser stops a worker that has been idle for 30 seconds, and its controllers with it.
  const pings = setInterval(() => navigator.serviceWorker.controller?.postMessage("ping"), 20_000);

  async function send(request: Request): Promise<Response> {
    const { method } = request;
    const { pathname, search } = new URL(request.url);
    const headers = new Headers(request.headers);
    headers.set(handleHeader, "1");
    // Chromium empties a header that is not UTF-8, and a request with no token is the administrator's.
    if (headers.has("authorization")) headers.set("authorization", headerBytes(headers.get("authorization") as string));
    const writes = method !== "GET" && method !== "HEAD";
    // A worker may be stopped between a commit and its answer. With an id, the second sending gets the first answer.
    if (writes && !headers.has("kubepen-request-id")) headers.set("kubepen-request-id", uniqueId());
    const body = writes ? await request.arrayBuffer() : undefined;
    const stop = new AbortController();
    const { signal } = stop;
    abortWith(stop, request.signal);
    const release = abortWith(stop, closing.signal);

    for (let tries = 0; ; tries++) {
      await untilUpdated(registration);
      let response: Response;
      try {
        response = fromWorker(await fetch(location.origin + pathname + search, { method, headers, body, signal }));
      } catch (error) {
        if (signal.aborted || tries === retryPauses.length) throw error;
        await new Promise((resolve) => setTimeout(resolve, retryPauses[tries]));
        continue;
      }
      // Closing the handle must end a stream. It need not remember any other request that has been answered.
      const streams = /[?&](watch|follow)=|\/(watch|proxy)\//.test(pathname + search);
      if (!streams && headers.get("kubepen-tunnel") !== "open") release();
      if (response.headers.has(droppedHeader)) throw new TypeError(await response.text());
      return response;
    }
  }

  function close(): void {
    onClose();
    clearInterval(pings);
    closing.abort(new ClosedError());
  }
  return { shared: true, send, close };
}
