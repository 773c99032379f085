// The end of one container's log, kept current.

import { type Fetch, messageOf, succeeded } from "../api/client.ts";
import { Store } from "./store.ts";

export const mostLines = 1000;
const mostCharacters = 200_000;

export class LiveLog extends Store {
  text = "";
  state: "opening" | "following" | "ended" | "refused" = "opening";
  /** Why the server gives no log, or why the text is not current. */
  message = "";
  /** Whether earlier lines may be left out. */
  cut = false;
  #connection = new AbortController();

  /** The path ends in the query that chooses the log. */
  constructor(
    private readonly fetch: Fetch,
    private readonly path: string,
  ) {
    super();
    this.#follow();
  }

  stop(): void {
    this.#connection.abort();
  }

  async #follow(): Promise<void> {
    const { signal } = this.#connection;
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        const response = await this.fetch(`${this.path}&follow=true&tailLines=${mostLines}`, { signal });
        if (response.status >= 400 && response.status < 500) {
          await succeeded(response).catch((error) => this.#update("refused", messageOf(error)));
          return;
        }
        await succeeded(response);
        failures = 0;
        await this.#read(response);
        return;
      } catch (error) {
        // One failure is what a stopped service worker looks like, and the next request starts it again.
        if (failures > 0) this.#update("opening", messageOf(error));
      }
      await new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 5000)));
    }
  }

  async #read(response: Response): Promise<void> {
    this.text = "";
    this.#update("following");
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let part = await reader?.read(); part?.value !== undefined; part = await reader?.read()) {
      const all = this.text + part.value;
      const lines = all.slice(-mostCharacters).split("\n");
      this.cut ||= lines.length > mostLines || all.length > mostCharacters;
      this.text = lines.slice(-mostLines - 1).join("\n");
      this.changedSoon();
    }
    this.#update("ended");
  }

  #update(state: LiveLog["state"], message = ""): void {
    Object.assign(this, { state, message });
    this.changed();
  }
}
