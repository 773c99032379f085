// The cluster that this tab talks to: the visitor's own, or a private copy of the one in a share link.

import { type Cluster, createCluster } from "../../hosts/index.ts";
import { startPlayground } from "../../hosts/playground.ts";
import { type Fetch, messageOf, succeeded } from "../api/client.ts";
import { type Shared, sharePrefix, unpackShare } from "../formats/share.ts";
import { Store } from "./store.ts";

const modes = ["none", "lifecycle", "all", "cloud"] as const;
const replaces = /^(POST \/_kubepen\/reset|PUT \/_kubepen\/snapshot)\b/;

/** The link that the current entry of the tab's history belongs to, or "". */
const linkOfEntry = (): string | undefined =>
  location.hash.startsWith(sharePrefix) ? location.hash : history.state?.link;

/** Besides `change`, it reports `replaced` when this tab or another has reset the cluster or loaded a snapshot. */
export class Session extends Store {
  /** The fragment of the share link that this tab shows, or "" on the visitor's own cluster. */
  readonly link = linkOfEntry() ?? "";
  cluster: Cluster | undefined;
  progress: { loaded: number; total: number } | undefined;
  error = "";

  #tabs = new BroadcastChannel(`kubepen-playground ${new URL(".", location.href).pathname}`);
  #started: (cluster: Cluster) => void = () => {};
  #ready = new Promise<Cluster>((resolve) => {
    this.#started = resolve;
  });

  constructor() {
    super();
    // Each entry of the history remembers its cluster, so that a reload or Back never lands on the other one.
    const mark = () => history.replaceState({ link: this.link }, "");
    addEventListener("hashchange", () => ((linkOfEntry() ?? this.link) === this.link ? mark() : location.reload()));
    mark();
    this.#tabs.onmessage = () => this.isPrivate || this.dispatchEvent(new Event("replaced"));
  }

  /** Whether the cluster is this tab's alone, and ends with it. */
  get isPrivate(): boolean {
    return Boolean(this.link) || this.cluster?.shared === false;
  }

  /** Waits for the engine, however many tries its download takes. */
  readonly fetch: Fetch = async (path, init) => {
    const response = await (await this.#ready).fetch(path, init);
    // Here, so that it is also noticed of a request that was written in the console.
    if (response.ok && replaces.test(`${init?.method} ${path}`)) this.#replaced();
    return response;
  };

  async reset(): Promise<void> {
    await (await this.#ready).reset();
    this.#replaced();
  }

  async restore(snapshot: Blob): Promise<void> {
    await succeeded(this.fetch("/_kubepen/snapshot", { method: "PUT", body: snapshot }));
  }

  #replaced(): void {
    if (!this.isPrivate) this.#tabs.postMessage("replaced");
    this.dispatchEvent(new Event("replaced"));
  }

  /** Starts the cluster, or tries again. `opened` gets a link's contents before the engine is loaded. */
  async start(opened: (shared: Shared) => void): Promise<void> {
    this.error = "";
    this.progress = undefined;
    this.changed();
    try {
      this.cluster = await (this.link ? this.#openLink(opened) : this.#openOwn());
      this.#started(this.cluster);
    } catch (error) {
      this.error = messageOf(error);
    }
    this.changed();
  }

  #onProgress = (progress: Session["progress"]) => {
    this.progress = progress;
    this.changedSoon();
  };

  #openOwn(): Promise<Cluster> {
    const named = new URLSearchParams(location.search).get("controllers");
    const controllers = modes.find((mode) => mode === named);
    if (named !== null && !controllers) {
      throw new Error(`“?controllers=${named}” in the address is not a mode. Use none, lifecycle, all or cloud.`);
    }
    return startPlayground({ controllers, onProgress: this.#onProgress });
  }

  async #openLink(opened: (shared: Shared) => void): Promise<Cluster> {
    const shared = await unpackShare(this.link);
    opened(shared);
    const controllers = modes.find((mode) => mode === shared.controllers) ?? "all";
    const cluster = await createCluster({ controllers, onProgress: this.#onProgress });
    try {
      await succeeded(cluster.fetch("/_kubepen/snapshot", { method: "PUT", body: JSON.stringify(shared.snapshot) }));
    } catch (error) {
      cluster.close();
      throw new Error(`The objects in this link cannot be loaded: ${messageOf(error)}`);
    }
    return cluster;
  }
}
