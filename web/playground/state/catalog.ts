// The kinds and their OpenAPI documents: from static files at first, and from the cluster once it runs.

import { type ApiObject, acceptMetadata, type Fetch, messageOf, readJson } from "../api/client.ts";
import { discover, type Kind } from "../api/discovery.ts";
import { follow, type Page } from "../api/follow.ts";
import type { OpenApi } from "../api/schema.ts";
import { Store } from "./store.ts";

interface Loading {
  /** The versions of the definitions that the document was asked for with. */
  stamp: string;
  promise: Promise<OpenApi>;
  /** The latest that has arrived, which stays on the page while a newer one loads. */
  value?: OpenApi;
  error?: string;
}

export class Catalog extends Store {
  kinds: Kind[] = [];
  /** Whether `kinds` is the cluster's own list, with the user's definitions. */
  live = false;
  error = "";

  #builtInGroups = new Set<string>();
  /** The resourceVersion of each CustomResourceDefinition, by its name. */
  #definitions = new Map<string, string>();
  #documents = new Map<string, Loading>();
  #refreshes = 0;

  constructor(
    private readonly builtIn: Fetch,
    private readonly cluster: Fetch,
  ) {
    super();
  }

  async start(): Promise<void> {
    // If the static files fail, the cluster answers in their place.
    this.kinds = await discover(this.builtIn).catch(() => []);
    this.#builtInGroups = new Set(this.kinds.map((kind) => kind.group));
    this.changed();
    const versionOf = ({ metadata }: ApiObject) => [metadata.name, metadata.resourceVersion] as const;
    await follow<Page & { items: ApiObject[] | null }, ApiObject>(this.cluster, new AbortController().signal, {
      path: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
      accept: { list: acceptMetadata("PartialObjectMetadataList"), watch: acceptMetadata("PartialObjectMetadata") },
      listed: (pages) => {
        this.#definitions = new Map(pages.flatMap((page) => page.items ?? []).map(versionOf));
        this.refresh();
      },
      happened: ({ type, object }) => {
        if (type === "DELETED") this.#definitions.delete(object.metadata.name);
        else this.#definitions.set(...versionOf(object));
        this.refresh();
      },
      failed: (message) => this.#fail(message),
    });
  }

  #fail(message: string): void {
    this.error = message;
    this.changed();
  }

  async refresh(): Promise<void> {
    // A file of many definitions is many events, and only the last needs an answer.
    const turn = ++this.#refreshes;
    await new Promise((resolve) => setTimeout(resolve, 30));
    if (turn !== this.#refreshes) return;
    try {
      const kinds = await discover(this.cluster);
      if (turn !== this.#refreshes) return;
      Object.assign(this, { kinds, live: true, error: "" });
      this.changed();
    } catch (error) {
      this.#fail(messageOf(error));
    }
  }

  find(apiVersion: string, name: string): Kind | undefined {
    return this.kinds.find((kind) => kind.apiVersion === apiVersion && kind.name === name);
  }

  isBuiltIn(group: string): boolean {
    return this.#builtInGroups.has(group);
  }

  /** Whether a definition brings a group, and neither the server nor the mode `cloud`. */
  isDefined(group: string): boolean {
    return !this.isBuiltIn(group) && group !== "metrics.k8s.io";
  }

  isAskedFor(prefix: string): boolean {
    return this.#documents.has(prefix);
  }

  /** The document of a group and version. Asking starts its download, and subscribers hear when that ends. */
  document(prefix: string): Loading {
    const group = prefix.startsWith("/apis/") ? (prefix.split("/")[2] ?? "") : "";
    const stamp = [...this.#definitions].filter(([name]) => name.slice(name.indexOf(".") + 1) === group).join();
    const earlier = this.#documents.get(prefix);
    if (earlier?.stamp === stamp) return earlier;
    const source = !stamp && this.isBuiltIn(group) ? this.builtIn : this.cluster;
    const loading: Loading = { stamp, promise: readJson(source(`/openapi/v3${prefix}`)), value: earlier?.value };
    loading.promise
      .then(
        (value) => Object.assign(loading, { value }),
        (error) => Object.assign(loading, { error: messageOf(error) }),
      )
      .then(() => this.changed());
    this.#documents.set(prefix, loading);
    return loading;
  }

  /** Forgets the downloads that failed, so that they are tried again. */
  retry(): void {
    for (const [prefix, { error }] of this.#documents) if (error) this.#documents.delete(prefix);
    this.changed();
  }
}
