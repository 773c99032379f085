// sw.js: answers a site's Kubernetes requests from the shared cluster. The browser may stop it at any moment,
// so it holds nothing that it cannot get again.

import { files, release } from "kubepen-release";
import { UnreadableError } from "../database.ts";
import { ClosedError, EngineStoppedError, messageOf, StatusError, statusResponse } from "../errors.ts";
import type { Greeting, Welcome } from "../greeting.ts";
import { clusterPath, droppedHeader, handleHeader } from "../routes.ts";
import { answerForPage, dropOldPages, keepPage, keepReference } from "./offline.ts";
import { notify, onNotice, query, servesPlayground, worker } from "./scope.ts";
import { admit, compile, endStreams, NoStorageError, storedCluster } from "./stored-cluster.ts";

const routes = { origin: query.get("origin") ?? undefined, prefix: query.get("prefix") ?? undefined };
const ignore = () => {};

worker.addEventListener("install", (event) => event.waitUntil(install()));

async function install(): Promise<void> {
  // A release that works is replaced only by one that has all it needs to work offline too.
  if (servesPlayground && worker.registration.active) {
    await Promise.all([compile(files.engine), keepPage().catch(ignore)]);
  }
  worker.skipWaiting();
  notify({ notice: "update" });
}

worker.addEventListener("activate", (event) => event.waitUntil(dropOldPages().catch(ignore)));

// An open watch holds an update back, even after skipWaiting. Its reader resumes it with the next worker.
let updateAnnounced = false;
onNotice("update", () => {
  updateAnnounced = true;
  endStreams();
});

// If a request has started this worker again while it was being replaced, the update has to ask once more.
worker.registration.waiting?.postMessage("take over");
worker.addEventListener("message", ({ data }) => data === "take over" && worker.skipWaiting());

function isBeingReplaced(): boolean {
  return worker.registration.waiting !== null || (updateAnnounced && worker.registration.installing !== null);
}

worker.addEventListener("fetch", (event) => {
  const { request } = event;
  const forCluster = requestForCluster(request);
  const answer = forCluster ? serveMarked(forCluster) : servesPlayground && answerForPage(request);
  if (answer) event.respondWith(answer);
});

function requestForCluster(request: Request): Incoming | undefined {
  // Only fetch and XHR have no destination. So no answer is ever rendered as a page, or run as a script.
  if (request.destination !== "" || request.mode === "navigate") return undefined;
  if (request.headers.has(handleHeader)) return { request, url: request.url };
  // A site's router that fetches its own /api/ page.
  if (request.headers.get("accept")?.startsWith("text/html")) return undefined;
  const path = clusterPath(new URL(request.url), routes);
  return path === undefined ? undefined : { request, url: location.origin + path };
}

interface Incoming {
  request: Request;
  url: string;
}

/** The mark lets a handle tell the cluster's answer from one that the site's host gave in its place. */
async function serveMarked(incoming: Incoming): Promise<Response> {
  const response = await serve(incoming);
  if (incoming.request.headers.has(handleHeader) && response.type !== "error") response.headers.set(handleHeader, "1");
  return response;
}

async function serve({ request, url }: Incoming): Promise<Response> {
  const cluster = await storedCluster().catch((error) => statusResponse(503, "ServiceUnavailable", explain(error)));
  if (cluster instanceof Response) return cluster;
  try {
    const response = await cluster.serve(request, url);
    if (isBeingReplaced()) endStreams();
    return response;
  } catch (error) {
    if (error instanceof EngineStoppedError) {
      return statusResponse(500, "InternalError", `${error.message} It starts again with the next request.`);
    }
    if (!request.headers.has(handleHeader) || error instanceof ClosedError) return Response.error();
    return new Response(messageOf(error), { status: 502, headers: { [droppedHeader]: "1" } });
  }
}

function explain(error: unknown): string {
  if (!(error instanceof UnreadableError)) return messageOf(error);
  return `The cluster that is stored in this browser cannot be read, and was left as it is: ${error.message}.`;
}

/** A page repeats its greeting until it is answered, and each is to take effect once. */
const welcomes = new Map<string, Promise<Welcome>>();

worker.addEventListener("message", (event) => {
  const [port] = event.ports;
  if (event.data?.kubepen !== "greeting" || !port) return;
  const greeting: Greeting = event.data;
  port.postMessage("heard");
  if (greeting.release !== release) return port.postMessage({ outcome: "other-release" } satisfies Welcome);

  const welcome = welcomes.get(greeting.id) ?? welcomeFor(greeting);
  welcomes.set(greeting.id, welcome);
  // A first visit and a hard reload both leave the page uncontrolled until it is claimed.
  const claimed = worker.clients.claim().catch(ignore);
  event.waitUntil(
    Promise.all([welcome, claimed]).then(async ([answer]) => {
      port.postMessage(answer);
      setTimeout(() => welcomes.delete(greeting.id), 60_000);
      if (servesPlayground && answer.outcome === "ready") await keepReference();
    }),
  );
});

async function welcomeFor(greeting: Greeting): Promise<Welcome> {
  // On a slow connection the copy must not hold up a cluster that is ready.
  const copied = servesPlayground && Promise.race([keepPage().catch(ignore), pause(2000)]);
  try {
    await admit(greeting);
    await copied;
    return { outcome: "ready" };
  } catch (error) {
    const message = explain(error);
    if (error instanceof UnreadableError) return { outcome: "fallback", fallback: { reason: "unreadable", message } };
    if (error instanceof NoStorageError) return { outcome: "fallback", fallback: { reason: "unavailable", message } };
    return { outcome: "failed", message, status: error instanceof StatusError ? error.status : undefined };
  }
}

function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
