// Makes a user's functions the webhooks of a cluster. wasm/webhooks.go is the engine's side.

import { messageOf } from "./errors.ts";
import type { Header } from "./protocol.ts";
import { newAbortController, realm, tagOf } from "./realm.ts";

/** Takes the POST of an AdmissionReview or a ConversionReview. Its signal aborts when the cluster stops waiting. */
export type Webhook = (request: Request) => Response | Promise<Response>;

/** Each Service's function, by "NAMESPACE/SERVICE". */
export type Webhooks = Record<string, Webhook>;

/** A call and its outcome are plain data, so that they pass between threads and tabs as they are. */
export interface WebhookCall {
  /** "NAMESPACE/SERVICE", or empty for a webhook that has a url. */
  service: string;
  url: string;
  headers: Record<string, string>;
  body: string;
  /** The certificates to trust, as PEM. */
  caBundle: string;
  /** A request for an image's handler has these two, and both its body and its answer's are in base64. */
  image?: string;
  method?: string;
}

export type WebhookOutcome =
  { status: number; headers: Header[]; body: string } | { error: string } | { unregistered: true };

export type WebhookCaller = (call: WebhookCall, signal: AbortSignal) => Promise<WebhookOutcome>;

export function checkWebhooks(webhooks: Webhooks = {}): Map<string, Webhook> {
  if (tagOf(webhooks) !== "Object") {
    throw new TypeError(`webhooks is a ${tagOf(webhooks)}, and must be an object of functions by "NAMESPACE/SERVICE".`);
  }
  for (const [service, webhook] of Object.entries(webhooks)) {
    if (!/^[a-z0-9-]+\/[a-z0-9.-]+$/.test(service)) {
      throw new TypeError(`webhooks has the key ${JSON.stringify(service)}, which must be like "NAMESPACE/SERVICE".`);
    }
    if (typeof webhook !== "function") throw new TypeError(`webhooks["${service}"] must be a function.`);
  }
  return new Map(Object.entries(webhooks));
}

export function callerOf(webhooks: Map<string, Webhook>): WebhookCaller {
  return async ({ service, url, headers, body }, signal) => {
    const webhook = webhooks.get(service);
    if (!webhook) return { unregistered: true };
    try {
      const response = await webhook(new realm.Request(url, { method: "POST", headers, body, signal }));
      if (typeof response?.text !== "function") {
        return { error: `the function for ${service} returned ${tagOf(response)}, and must return a Response` };
      }
      return { status: response.status, headers: [...response.headers], body: await response.text() };
    } catch (error) {
      return { error: `the function for ${service} threw: ${messageOf(error)}` };
    }
  };
}

/** Runs calls that whoever asked for them can abandon. */
export class WebhookCalls<Id> {
  readonly #running = new Map<Id, AbortController>();

  async run(id: Id, caller: WebhookCaller, call: WebhookCall): Promise<WebhookOutcome> {
    const controller = newAbortController();
    this.#running.set(id, controller);
    try {
      return await caller(call, controller.signal);
    } catch (error) {
      return { error: messageOf(error) };
    } finally {
      this.#running.delete(id);
    }
  }

  abandon(id: Id): void {
    this.#running.get(id)?.abort();
  }

  abandonAll(): void {
    for (const controller of this.#running.values()) controller.abort();
  }
}
