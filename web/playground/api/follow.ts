// Keeps up with a collection: a list, then a watch from its version, and again whenever that is lost.

import { readWatch, type WatchEvent } from "../../answers/watch.ts";
import { type Fetch, messageOf, readJson, succeeded } from "./client.ts";

export interface Page {
  metadata: { resourceVersion?: string; continue?: string };
}

export interface Follower<List extends Page, Item extends Page> {
  path: string;
  query?: Record<string, string>;
  accept?: { list: string; watch: string };
  /** Lists again after this many seconds, for answers that age. Otherwise a watch is resumed for as long as it can be. */
  relistAfter?(): number;
  /** For a kind that has no watch: lists again every two seconds. */
  polls?: boolean;
  /** All the pages of one list, which replace whatever came before. */
  listed(pages: List[]): void;
  happened(event: WatchEvent<Item>): void;
  failed(message: string): void;
}

const pause = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Follows until the signal aborts. */
export async function follow<List extends Page, Item extends Page>(
  fetch: Fetch,
  signal: AbortSignal,
  follower: Follower<List, Item>,
): Promise<void> {
  const get = (accept = "application/json", query: Record<string, string>) =>
    fetch(`${follower.path}?${new URLSearchParams({ ...follower.query, ...query })}`, {
      headers: { Accept: accept },
      signal,
    });

  async function list(): Promise<string | undefined> {
    const pages: List[] = [];
    // In pages, so that neither the engine nor this tab is held up by one large answer.
    do {
      const next = pages.at(-1)?.metadata.continue;
      pages.push(await readJson<List>(get(follower.accept?.list, { limit: "500", ...(next && { continue: next }) })));
    } while (pages.at(-1)?.metadata.continue);
    signal.throwIfAborted();
    follower.listed(pages);
    return pages[0]?.metadata.resourceVersion;
  }

  let version: string | undefined;
  let failures = 0;
  while (!signal.aborted) {
    try {
      version ??= await list();
      if (follower.polls) {
        [version, failures] = [undefined, 0];
        await pause(2000);
        continue;
      }
      const seconds = follower.relistAfter?.();
      const query = { watch: "true", resourceVersion: version ?? "", ...(seconds && { timeoutSeconds: `${seconds}` }) };
      const response = await succeeded(get(follower.accept?.watch, query));
      failures = 0;
      for await (const event of readWatch<Item>(response)) {
        signal.throwIfAborted();
        version = event.type === "ERROR" ? undefined : event.object.metadata.resourceVersion;
        if (event.type === "ERROR") break;
        follower.happened(event);
      }
      if (seconds) version = undefined;
    } catch (error) {
      // One failure is what a stopped service worker looks like, and the next request starts it again.
      if (failures++ > 0 && !signal.aborted) {
        version = undefined;
        follower.failed(messageOf(error));
      }
    }
    await pause(Math.min(250 * 2 ** failures, 5000));
  }
}
