// How the service worker reaches the functions that pages have registered as webhooks.
//
// The worker may be stopped at any time, so it keeps no list of them. A page holds a Web Lock for each function, and
// listens on a channel of the same name. The browser's list of locks then says who is there, and a lock that comes
// free says that its page has gone.

import { takeLock } from "./lock.ts";
import { callerOf, type Webhook, type WebhookCall, WebhookCalls, type WebhookOutcome } from "./webhooks.ts";

/** With no call, the worker has stopped waiting. */
interface ToPage {
  id: string;
  call?: WebhookCall;
}

interface ToWorker {
  id: string;
  outcome: WebhookOutcome;
}

const prefixOf = (scopeName: string, service: string) => `${scopeName} webhook ${service} `;

/** Runs in a page. Gives the function that withdraws the offer. */
export async function offerWebhooks(
  scopeName: string,
  id: string,
  webhooks: Map<string, Webhook>,
): Promise<() => void> {
  const caller = callerOf(webhooks);
  const calls = new WebhookCalls<string>();
  const offer = async (service: string) => {
    const prefix = prefixOf(scopeName, service);
    const rank = ((await latestOffer(prefix))?.rank ?? 0) + 1;
    const channel = new BroadcastChannel(`${prefix}${rank} ${id}`);
    channel.onmessage = async ({ data: { id, call } }: MessageEvent<ToPage>) => {
      if (!call) return calls.abandon(id);
      const outcome = await calls.run(id, caller, call);
      if (channel.onmessage) channel.postMessage({ id, outcome } satisfies ToWorker);
    };
    return { channel, unlock: await takeLock(channel.name) };
  };
  const offers = await Promise.all([...webhooks.keys()].map(offer));
  return () => {
    for (const { channel, unlock } of offers) {
      unlock();
      channel.onmessage = null;
      channel.close();
    }
    calls.abandonAll();
  };
}

async function latestOffer(prefix: string): Promise<{ name: string; rank: number } | undefined> {
  const { held = [] } = await navigator.locks.query();
  return held
    .flatMap(({ name, mode }) => (mode === "exclusive" && name?.startsWith(prefix) ? name : []))
    .map((name) => ({ name, rank: Number.parseInt(name.slice(prefix.length), 10) }))
    .sort((one, other) => other.rank - one.rank)[0];
}

/** Runs in the service worker, and calls the page that was the last to register a function for the Service. */
export async function callTab(scopeName: string, call: WebhookCall, signal: AbortSignal): Promise<WebhookOutcome> {
  const offer = call.service && (await latestOffer(prefixOf(scopeName, call.service)));
  if (!offer) return { unregistered: true };
  signal.throwIfAborted();
  const id = crypto.randomUUID();
  const channel = new BroadcastChannel(offer.name);
  const done = new AbortController();
  return new Promise<WebhookOutcome>((resolve, reject) => {
    channel.onmessage = ({ data }: MessageEvent<ToWorker>) => data.id === id && resolve(data.outcome);
    const gone = () => reject(new Error(`the page that registered ${call.service} was closed before it answered`));
    navigator.locks.request(offer.name, { mode: "shared", signal: done.signal }, gone).catch(reject);
    const abandon = () => {
      channel.postMessage({ id } satisfies ToPage);
      reject(signal.reason);
    };
    signal.addEventListener("abort", abandon, { signal: done.signal });
    channel.postMessage({ id, call } satisfies ToPage);
  }).finally(() => {
    done.abort();
    channel.close();
  });
}
