// A Pod's log, live. Only a Pod's page loads it.

import { html, nothing } from "lit";
import type { ApiObject } from "../api/client.ts";
import { session } from "../state/app.ts";
import { LiveLog, mostLines } from "../state/log.ts";
import { notice } from "./parts.ts";
import { inputValue, View } from "./view.ts";

type Lists<Item> = Record<string, Item[] | undefined> | undefined;

interface ContainerStatus {
  name: string;
  containerID?: string;
  state?: { waiting?: { reason?: string } };
  lastState?: { terminated?: { containerID?: string } };
}

const states = { opening: "Opening…", following: "Following", ended: "Ended", refused: "" };

function namesIn({ spec }: ApiObject): string[] {
  const lists = ["containers", "initContainers", "ephemeralContainers"];
  return lists.flatMap((list) => (spec as Lists<{ name: string }>)?.[list] ?? []).map(({ name }) => name);
}

/** What changes when the same request would get another log. */
function runOf({ metadata, spec, status }: ApiObject, container: string) {
  const lists = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];
  const all = lists.flatMap((list) => (status as Lists<ContainerStatus>)?.[list] ?? []);
  const { containerID, state, lastState } = all.find(({ name }) => name === container) ?? {};
  const { nodeName } = spec as { nodeName?: string };
  return [metadata.uid, nodeName, containerID, state?.waiting?.reason, lastState?.terminated?.containerID];
}

class LogView extends View {
  static override properties = { pod: {} };
  declare pod: ApiObject;
  container = "";
  previous = false;
  timestamps = false;
  #log: LiveLog | undefined;
  #shown = "";
  /** The text scrolls with the log until the reader scrolls up. */
  #atEnd = true;

  protected override stores = () => [this.#log];

  protected override willUpdate(): void {
    const { pod, previous, timestamps } = this;
    const names = namesIn(pod);
    if (!names.includes(this.container)) this.container = names[0] ?? "";
    const query = new URLSearchParams({
      container: this.container,
      previous: `${previous}`,
      timestamps: `${timestamps}`,
    });
    const path = `/api/v1/namespaces/${pod.metadata.namespace}/pods/${pod.metadata.name}/log?${query}`;
    const wanted = [path, ...runOf(pod, this.container)].join();
    if (wanted === this.#shown || this.signal.aborted) return;
    this.#log?.stop();
    this.#log = new LiveLog(session.fetch, path);
    this.#shown = wanted;
    this.#atEnd = true;
  }

  protected override updated(): void {
    const text = this.querySelector("pre");
    if (text && this.#atEnd) text.scrollTop = text.scrollHeight;
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#log?.stop();
  }

  #scrolled = ({ target }: Event) => {
    const { scrollTop, scrollHeight, clientHeight } = target as HTMLElement;
    this.#atEnd = scrollHeight - scrollTop - clientHeight < 8;
  };

  #text({ state, message, text, cut }: LiveLog) {
    if (state === "refused") return notice("info", message);
    const placed = (this.pod.spec as { nodeName?: string }).nodeName;
    const blank = placed ? "Nothing has been written." : "The Pod has no Node yet, and so no log.";
    return html`${message ? notice("error", `The log is not current: ${message} Trying again…`) : nothing}
      <pre class="code log" tabindex="0" role="group" aria-label="Log" @scroll=${this.#scrolled}
        >${text || (state === "opening" ? nothing : html`<span class="hint">${blank}</span>`)}</pre>
      ${cut ? html`<p class="hint">This is the end of the log, at most ${mostLines.toLocaleString("en")} lines.</p>` : nothing}`;
  }

  protected override render() {
    const log = this.#log;
    if (!log) return nothing;
    return html`<div class="row toolbar">
        <h3 class="grow">Log <span class="hint">${states[log.state]}</span></h3>
        <label class="check"><input type="checkbox" @change=${() => this.set({ timestamps: !this.timestamps })}>Timestamps</label>
        <label class="check"><input type="checkbox" @change=${() => this.set({ previous: !this.previous })}>Previous run</label>
        <select aria-label="Container" @change=${(event: Event) => this.set({ container: inputValue(event) })}>
          ${namesIn(this.pod).map((name) => html`<option .selected=${name === this.container}>${name}</option>`)}
        </select>
      </div>
      ${this.#text(log)}`;
  }
}

customElements.define("kp-log", LogView);
