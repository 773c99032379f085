// Watches the controller's kind and the kinds that it owns, and says which key each change is about.

import { abortWith } from "../../hosts/abort.ts";
import { type ApiObject, acceptMetadata, type Fetch, messageOf } from "../api/client.ts";
import { canWatch, collectionPath, type Kind } from "../api/discovery.ts";
import { follow, type Page } from "../api/follow.ts";
import type { Key, KindName, Setup } from "./messages.ts";
import { keyText } from "./queue.ts";

export interface Surroundings {
  fetch: Fetch;
  signal: AbortSignal;
  find(name: KindName): Promise<Kind>;
  enqueue(key: Key, cause: string): void;
  /** With no problem, the kind has been listed and is being watched. */
  report(source: KindName, problem?: string): void;
}

const groupOf = (apiVersion: string) => apiVersion.slice(0, Math.max(apiVersion.indexOf("/"), 0));

const ownKey = ({ metadata: { name, namespace } }: ApiObject): Key => (namespace ? { namespace, name } : { name });

function ownerKey({ metadata: { ownerReferences, namespace } }: ApiObject, owner: Kind): Key | undefined {
  const found = ownerReferences?.find((reference) => reference.controller);
  if (found?.kind !== owner.name || groupOf(found.apiVersion) !== owner.group) return undefined;
  return owner.namespaced ? { namespace, name: found.name } : { name: found.name };
}

async function watchKind(around: Surroundings, source: KindName, owner?: KindName): Promise<void> {
  /** The key of each object that was last seen. It is also due when the object goes, or gets another owner. */
  const known = new Map<string, Key>();

  async function followUntilLost(): Promise<void> {
    const kind = await around.find(source);
    const ownerKind = owner && (await around.find(owner));
    if (!canWatch(kind)) throw new Error("it cannot be watched");
    const saw = (object: ApiObject, what: string) => {
      const name = keyText(object.metadata);
      const key = ownerKind ? ownerKey(object, ownerKind) : ownKey(object);
      const cause = `${kind.name} ${object.metadata.name} ${what}`;
      for (const each of [known.get(name), key]) if (each) around.enqueue(each, cause);
      if (key && what !== "deleted") known.set(name, key);
      else known.delete(name);
    };
    const lost = new AbortController();
    abortWith(lost, around.signal);
    await follow<Page & { items: ApiObject[] | null }, ApiObject>(around.fetch, lost.signal, {
      path: collectionPath(kind),
      accept: { list: acceptMetadata("PartialObjectMetadataList"), watch: acceptMetadata("PartialObjectMetadata") },
      listed(pages) {
        around.report(source);
        const items = pages.flatMap((page) => page.items ?? []);
        const present = new Set(items.map(({ metadata }) => keyText(metadata)));
        for (const [name, key] of known) {
          if (!present.has(name) && known.delete(name)) around.enqueue(key, `${kind.name} ${name} gone`);
        }
        for (const item of items) saw(item, "listed");
      },
      happened: ({ type, object }) => saw(object, type.toLowerCase()),
      // The kind is looked up again, since a new definition may give it another path.
      failed: (message) => lost.abort(new Error(message)),
    });
    lost.signal.throwIfAborted();
  }

  while (!around.signal.aborted) {
    await followUntilLost().catch((error) => around.signal.aborted || around.report(source, messageOf(error)));
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/** Watches until the signal aborts. A kind that the cluster lacks is waited for. */
export function watchAll(setup: Setup, around: Surroundings): void {
  watchKind(around, setup.for);
  for (const owned of setup.owns) watchKind(around, owned, setup.for);
}
