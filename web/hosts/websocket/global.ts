// Carries a page's WebSockets to the cluster, since they never reach a service worker.
//
// This file replaces the page's WebSocket class. socket.ts is what the page sees of one connection, frames.ts is the
// WebSocket protocol, and tunnel.ts moves its bytes with fetch. The cluster answers as it does on a port.

import type { Fetch } from "../manifests.ts";
import { type Routes, streamPath } from "../routes.ts";
import { ClusterSocket, eventTypes } from "./socket.ts";

/** Replaces the page's WebSocket with one that leaves all other addresses to the browser's. Gives the undoing. */
export function carryWebSockets(fetch: Fetch, routes: Routes): () => void {
  const Native = globalThis.WebSocket;
  const carried = new WeakMap<object, ClusterSocket>();
  let carrying = true;

  // Being a subclass, it has the constants, and a page can extend it or patch its prototype.
  class Replacement extends Native {
    // biome-ignore lint/correctness/noUnreachableSuper: the browser's constructor would open a connection.
    constructor(...args: ConstructorParameters<typeof WebSocket>) {
      const url = carrying ? httpURL(args[0]) : undefined;
      const path = url && streamPath(url, routes);
      if (url && path) {
        const target = Reflect.construct(EventTarget, [], new.target) as Replacement;
        carried.set(target, new ClusterSocket(target, fetch, url, path, args[1]));
        // biome-ignore lint/correctness/noConstructorReturn: an EventTarget with this prototype takes the socket's place.
        return target;
      }
      super(...args);
    }

    /** A socket from before the replacement is a WebSocket too. */
    static override [Symbol.hasInstance](this: typeof WebSocket, value: object): boolean {
      // biome-ignore lint/complexity/noThisInStatic: it may be a subclass of the page's.
      return Object.prototype.isPrototypeOf.call((this === Replacement ? Native : this).prototype, value);
    }

    override send(...args: Parameters<WebSocket["send"]>): void {
      if (carried.has(this)) carried.get(this)?.send(...args);
      else super.send(...args);
    }

    override close(...args: Parameters<WebSocket["close"]>): void {
      if (carried.has(this)) carried.get(this)?.close(...args);
      else super.close(...args);
    }
  }

  function forward(name: string, read: (socket: ClusterSocket) => unknown, write?: Setter): void {
    function get(this: object) {
      const socket = carried.get(this);
      return socket ? read(socket) : Reflect.get(Native.prototype, name, this);
    }
    function set(this: object, value: unknown) {
      const socket = carried.get(this);
      if (socket) write?.(socket, value);
      else Reflect.set(Native.prototype, name, value, this);
    }
    Object.defineProperty(Replacement.prototype, name, {
      get,
      set: write && set,
      configurable: true,
      enumerable: true,
    });
  }

  for (const name of ["url", "readyState", "bufferedAmount", "extensions", "protocol"] as const) {
    forward(name, (socket) => socket[name]);
  }
  forward(
    "binaryType",
    (socket) => socket.binaryType,
    (socket, value) => {
      if (value === "blob" || value === "arraybuffer") socket.binaryType = value;
    },
  );
  for (const type of eventTypes) {
    forward(
      `on${type}`,
      (socket) => socket.handler(type),
      (socket, value) => socket.setHandler(type, value),
    );
  }

  globalThis.WebSocket = Object.defineProperty(Replacement, "name", { value: Native.name });
  return () => {
    // The page may have kept this class, or built another on it.
    carrying = false;
    if (globalThis.WebSocket === Replacement) globalThis.WebSocket = Native;
  };
}

type Setter = (socket: ClusterSocket, value: unknown) => void;

/** Gives nothing for an address that the browser refuses, so that the page gets the browser's own error. */
function httpURL(address: string | URL): URL | undefined {
  try {
    const url = new URL(address, globalThis.document?.baseURI ?? location.href);
    return url.href.includes("#") ? undefined : new URL(url.href.replace(/^ws/, "http"));
  } catch {
    return undefined;
  }
}
