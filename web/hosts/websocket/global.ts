// Answers watches that a page opens as WebSockets, which never reach a service worker.

import { readWatch } from "../answers/watch.ts";
import type { Fetch } from "./manifests.ts";
import { clusterPath, type Routes } from "./routes.ts";

const bearerProtocol = "base64url.bearer.authorization.k8s.io.";

/** Replaces the page's WebSocket with one that leaves all other addresses to the real one. Gives the undoing. */
export function shimWebSockets(fetch: Fetch, routes: Routes): () => void {
  const Real = WebSocket;

  class WatchSocket extends EventTarget {
    readonly url: string;
    readonly bufferedAmount = 0;
    readonly extensions = "";
    readyState: number = Real.CONNECTING;
    protocol = "";
    binaryType: BinaryType = "blob";
    readonly #ending = new AbortController();

    constructor(url: URL, path: string, protocols: string[]) {
      super();
      this.url = url.href.replace(/^http/, "ws");
      const { CONNECTING, OPEN, CLOSING, CLOSED } = Real;
      Object.assign(this, { CONNECTING, OPEN, CLOSING, CLOSED });
      for (const type of ["open", "message", "error", "close"]) {
        const handlers = this as unknown as Record<string, ((event: Event) => void) | null>;
        handlers[`on${type}`] = null;
        this.addEventListener(type, (event) => handlers[`on${type}`]?.(event));
      }
      this.#watch(path, protocols).then(
        () => this.#closed({ code: 1000, wasClean: true }),
        () => {
          if (this.#ending.signal.aborted) return this.#closed(this.#ending.signal.reason);
          this.dispatchEvent(new Event("error"));
          this.#closed({ code: 1006 });
        },
      );
    }

    /** The server reads nothing from a watch's socket. */
    send(): void {
      if (this.readyState === Real.CONNECTING) throw new DOMException("Still connecting.", "InvalidStateError");
    }

    close(code = 1000, reason = ""): void {
      if (this.readyState >= Real.CLOSING) return;
      this.readyState = Real.CLOSING;
      this.#ending.abort({ code, reason, wasClean: true });
    }

    async #watch(path: string, protocols: string[]): Promise<void> {
      const { signal } = this.#ending;
      const token = protocols.find((protocol) => protocol.startsWith(bearerProtocol))?.slice(bearerProtocol.length);
      const headers = new Headers();
      if (token) headers.set("authorization", `Bearer ${atob(token.replaceAll("-", "+").replaceAll("_", "/"))}`);
      const response = await fetch(path, { headers, signal });
      // A refused handshake shows a page nothing but an error.
      if (!response.ok) throw new Error("refused");
      signal.throwIfAborted();
      this.protocol = protocols.find((protocol) => !protocol.startsWith(bearerProtocol)) ?? "";
      this.readyState = Real.OPEN;
      this.dispatchEvent(new Event("open"));

      const { origin } = new URL(this.url);
      for await (const event of readWatch(response)) {
        signal.throwIfAborted();
        this.dispatchEvent(new MessageEvent("message", { data: `${JSON.stringify(event)}\n`, origin }));
      }
    }

    #closed(init: CloseEventInit): void {
      this.readyState = Real.CLOSED;
      this.dispatchEvent(new CloseEvent("close", init));
    }
  }

  globalThis.WebSocket = new Proxy(Real, {
    construct(target, args: [string | URL, (string | string[])?], newTarget) {
      const url = new URL(args[0], location.href);
      url.protocol = url.protocol.replace("ws", "http");
      const path = clusterPath(url, routes);
      const watches = /^(1|true)$/i.test(url.searchParams.get("watch") ?? "") || url.pathname.includes("/watch/");
      if (path === undefined || !watches) return Reflect.construct(target, args, newTarget);
      return new WatchSocket(url, path, [args[1] ?? []].flat());
    },
    get(target, key) {
      if (key !== Symbol.hasInstance) return Reflect.get(target, key);
      return (value: unknown) => value instanceof Real || value instanceof WatchSocket;
    },
  });
  return () => {
    globalThis.WebSocket = Real;
  };
}
