// The service worker's own globals. TypeScript cannot load their library beside the DOM's, so here is what we use.

import { type Notice, nameOf } from "../greeting.ts";

interface Extendable {
  waitUntil(work: Promise<unknown>): void;
}

export interface FetchEvent extends Extendable {
  request: Request;
  respondWith(response: Promise<Response>): void;
}

interface Events {
  install: Extendable;
  activate: Extendable;
  fetch: FetchEvent;
  message: Extendable & MessageEvent;
}

export const worker = self as unknown as {
  registration: ServiceWorkerRegistration;
  clients: { claim(): Promise<void> };
  skipWaiting(): Promise<void>;
  addEventListener<Type extends keyof Events>(type: Type, listener: (event: Events[Type]) => void): void;
};

/** What the registering page put in this script's URL. */
export const query = new URLSearchParams(location.search);
export const servesPlayground = query.has("playground");

export const scopeName = nameOf(worker.registration.scope);
const channel = new BroadcastChannel(scopeName);

export function notify(notice: Notice): void {
  channel.postMessage(notice);
}

export function onNotice(kind: Notice["notice"], listener: () => void): void {
  channel.addEventListener("message", ({ data }: MessageEvent<Notice>) => {
    if (data.notice === kind) listener();
  });
}
