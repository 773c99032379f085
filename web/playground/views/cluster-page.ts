// The cluster as a whole: snapshots, export, controllers and reset.

import { html, nothing } from "lit";
import { live } from "lit/directives/live.js";
import { readWarnings } from "../../answers/warnings.ts";
import { messageOf, succeeded } from "../api/client.ts";
import { formatOf } from "../formats/files.ts";
import { controllers, session } from "../state/app.ts";
import { loadTerminal } from "../state/dock.ts";
import { confirmed } from "./dialog.ts";
import { bringIn, confirmReplacing, reach } from "./files.ts";
import { download, filePicker, notice } from "./parts.ts";
import { downloadSnapshot, openShare } from "./share.ts";
import { inputValue, View } from "./view.ts";

const modes = {
  cloud: "Cloud: addresses and autoscaling too",
  all: "All: simulated workloads too",
  lifecycle: "Lifecycle: garbage collection",
  none: "None: a bare API server",
};

class ClusterPage extends View {
  outcome: unknown = nothing;
  #report = (outcome: unknown) => this.set({ outcome });

  protected override stores = () => [session, controllers];

  protected override firstUpdated(): void {
    controllers.follow(this.signal);
    session.addEventListener("replaced", () => this.#report(nothing), { signal: this.signal });
  }

  /** Runs an action, and shows the notice that it gives. One that the user called off gives none. */
  async #act(action: () => Promise<unknown>): Promise<void> {
    this.#report(nothing);
    const failed = (error: unknown) => notice("error", html`<strong>Nothing was changed.</strong> ${messageOf(error)}`);
    this.#report(await action().catch(failed));
    await this.updateComplete;
    this.querySelector(".notice")?.scrollIntoView({ block: "nearest" });
  }

  #save = async () => {
    await downloadSnapshot();
    return notice("success", "The snapshot is in your downloads.");
  };

  #load = async (file: File) => {
    if ((await formatOf(file)) === "manifests") return bringIn([file]);
    if (!(await confirmReplacing(file.name))) return nothing;
    await session.restore(file);
    return notice("success", `Loaded ${file.name}.`);
  };

  #export = async () => {
    const response = await succeeded(session.fetch("/_kubepen/manifests"));
    const manifests = await response.blob();
    if (!manifests.size) return notice("info", "There is nothing to export yet. Create or import an object first.");
    download("kubepen-manifests.yaml", manifests);
    const warnings = readWarnings(response);
    if (!warnings.length) return notice("success", "The manifests are in your downloads.");
    return notice(
      "warning",
      html`<strong>The manifests are in your downloads, but they will not bring everything back.</strong>
        <ul>${warnings.map((warning) => html`<li>${warning}</li>`)}</ul>`,
      html`<button class="button small" @click=${() => this.#act(this.#save)}>Download a snapshot instead</button>`,
    );
  };

  #reset = async () => {
    const consequence = `Every object that you made is deleted, ${reach()}. So is the timeline. Download a snapshot first if you may want them.`;
    if (!(await confirmed("Reset the cluster?", consequence, "Reset"))) return nothing;
    await session.reset();
    return notice("success", "The cluster is as new.");
  };

  #erase = async () => {
    const consequence = "The terminal's files and its history of commands are deleted for good, in all tabs.";
    if (!(await confirmed("Erase the terminal?", consequence, "Erase"))) return nothing;
    await (await loadTerminal()).eraseTerminal();
    return notice("success", "The terminal is as new.");
  };

  protected override render() {
    const waiting = !session.cluster;
    const button = (label: string, action: () => Promise<unknown>, style = "") =>
      html`<button class="button ${style}" ?disabled=${waiting} @click=${() => this.#act(action)}>${label}</button>`;
    const setting = (title: string, text: string, controls: unknown) =>
      html`<section class="setting"><div><h2>${title}</h2><p class="prose">${text}</p></div><div class="row">${controls}</div></section>`;
    const choose = (event: Event) => {
      const mode = inputValue(event);
      this.#act(() => controllers.choose(mode).then(() => notice("success", "The mode was changed.")));
    };
    const kept = session.isPrivate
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
        "What reacts to your objects. No image is ever run.",
        html`<select aria-label="Controllers" ?disabled=${!controllers.mode} @change=${choose}>
          ${Object.entries(modes).map(([mode, text]) => html`<option value=${mode} .selected=${live(mode === controllers.mode)}>${text}</option>`)}
        </select>`,
      )}
      ${setting("Reset", "Delete every object that you made, and start again.", button("Reset cluster", this.#reset, "danger"))}
      ${session.link ? nothing : setting("Terminal", "Its files and its history stay when the cluster is reset.", button("Erase terminal", this.#erase, "danger"))}`;
  }
}

customElements.define("kp-cluster-page", ClusterPage);
