// The cluster as a whole: snapshots, export, controllers and reset.

import { html, nothing } from "lit";
import { messageOf, succeeded } from "../api/client.ts";
import { controllers, session } from "../state/app.ts";
import { confirmed } from "./dialog.ts";
import { download, filePicker, notice } from "./parts.ts";
import { downloadSnapshot, openShare } from "./share.ts";
import { inputValue, View } from "./view.ts";

const modes = {
  all: "All: simulated workloads too",
  lifecycle: "Lifecycle: garbage collection",
  none: "None: a bare API server",
};

class ClusterPage extends View {
  outcome: unknown = nothing;

  protected override stores = () => [session, controllers];

  protected override firstUpdated(): void {
    controllers.read();
  }

  /** Runs an action, and shows what came of it. One that the user called off gives no text. */
  async #act(action: () => Promise<string | undefined>): Promise<void> {
    const report = (outcome: unknown) => this.set({ outcome });
    report(nothing);
    try {
      const text = await action();
      if (text) report(notice("success", text));
    } catch (error) {
      report(notice("error", html`<strong>Nothing was changed.</strong> ${messageOf(error)}`));
    }
    controllers.read();
  }

  #save = async () => {
    await downloadSnapshot();
    return "The snapshot is in your downloads.";
  };

  #load = async (file: File) => {
    const consequence = "Every object in this cluster is replaced by those of the snapshot, in all tabs.";
    if (!(await confirmed(`Load ${file.name}?`, consequence, "Replace objects"))) return undefined;
    await succeeded(session.fetch("/_kubepen/snapshot", { method: "PUT", body: file }));
    return `Loaded ${file.name}.`;
  };

  #export = async () => {
    const manifests = await (await succeeded(session.fetch("/_kubepen/manifests"))).blob();
    if (!manifests.size) return "There is nothing to export yet. Create or import an object first.";
    download("kubepen-manifests.yaml", manifests);
    return "The manifests are in your downloads.";
  };

  #reset = async () => {
    const consequence =
      "Every object that you made is deleted, in all tabs. Download a snapshot first if you may want them.";
    if (!(await confirmed("Reset the cluster?", consequence, "Reset"))) return undefined;
    await session.reset();
    return "The cluster is as new.";
  };

  protected override render() {
    const waiting = !session.cluster;
    const button = (label: string, action: () => Promise<string | undefined>, style = "") =>
      html`<button class="button ${style}" ?disabled=${waiting} @click=${() => this.#act(action)}>${label}</button>`;
    const setting = (title: string, text: string, controls: unknown) =>
      html`<section class="setting"><div><h2>${title}</h2><p class="prose">${text}</p></div><div class="row">${controls}</div></section>`;
    const choose = (event: Event) => {
      const mode = inputValue(event);
      this.#act(() => controllers.choose(mode).then(() => `The controllers' mode is now “${mode}”.`));
    };
    const kept =
      session.cluster?.shared === false
        ? "This cluster is private to this tab, and ends with it."
        : "This cluster is stored in your browser, and shared by its tabs.";
    return html`<h1>Cluster</h1>
      <p class="prose">${waiting ? "These work once the engine has loaded." : kept}</p>
      ${this.outcome}
      ${setting(
        "Snapshot",
        "One file with every object as it is, to load here later or in another browser.",
        html`${button("Download snapshot", this.#save)}${filePicker("Load snapshot", ([file]) => file && this.#act(() => this.#load(file)))}`,
      )}
      ${setting("Manifests", "Your own objects as clean YAML for a real cluster, without what the server added.", button("Export manifests", this.#export))}
      ${setting("Link", "Your objects and the open request, packed into an address.", html`<button class="button" @click=${openShare}>Make a link</button>`)}
      ${setting(
        "Controllers",
        "What reacts to your objects. No container is ever run.",
        html`<select aria-label="Controllers" ?disabled=${!controllers.mode} @change=${choose}>
          ${Object.entries(modes).map(([mode, text]) => html`<option value=${mode} .selected=${mode === controllers.mode}>${text}</option>`)}
        </select>`,
      )}
      ${setting("Reset", "Delete everything that you made, and start again.", button("Reset cluster", this.#reset, "danger"))}`;
  }
}

customElements.define("kp-cluster-page", ClusterPage);
