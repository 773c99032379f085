// Makes a user's functions the servers in an image's containers. wasm/images.go is the engine's side.

import { messageOf } from "./errors.ts";
import { realm, tagOf } from "./realm.ts";
import type { WebhookCaller } from "./webhooks.ts";

/** Takes a request that came through a `proxy`. Its URL has the Pod's address and port. */
export type ImageHandler = (request: Request) => Response | Promise<Response>;

/** Each image's function. A name with no tag stands for every tag. */
export type ImageHandlers = Record<string, ImageHandler>;

export function checkImageHandlers(handlers: ImageHandlers = {}): Map<string, ImageHandler> {
  if (tagOf(handlers) !== "Object") {
    throw new TypeError(`imageHandlers is a ${tagOf(handlers)}, and must be an object of functions by image.`);
  }
  for (const [image, handler] of Object.entries(handlers)) {
    if (!/^\S+$/.test(image)) {
      throw new TypeError(`imageHandlers has the key ${JSON.stringify(image)}, which must be an image's name.`);
    }
    if (typeof handler !== "function") throw new TypeError(`imageHandlers["${image}"] must be a function.`);
  }
  return new Map(Object.entries(handlers));
}

export function imageCallerOf(handlers: Map<string, ImageHandler>): WebhookCaller {
  return async ({ image = "", method, url, headers, body }, signal) => {
    const handler = handlers.get(image);
    if (!handler) return { unregistered: true };
    try {
      const bytes = body ? Uint8Array.from(atob(body), (character) => character.charCodeAt(0)) : undefined;
      const response = await handler(new realm.Request(url, { method, headers, body: bytes, signal }));
      if (typeof response?.arrayBuffer !== "function") {
        return { error: `the function for ${image} returned ${tagOf(response)}, and must return a Response` };
      }
      let answer = "";
      for (const byte of new Uint8Array(await response.arrayBuffer())) answer += String.fromCharCode(byte);
      // Fetch has decoded the body of a Response that came from a network.
      const kept = [...response.headers].filter(([name]) => !response.url || !/^content-(encoding|length)$/.test(name));
      return { status: response.status, headers: kept, body: btoa(answer) };
    } catch (error) {
      return { error: `the function for ${image} threw: ${messageOf(error)}` };
    }
  };
}
