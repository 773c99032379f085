// What fills the dock: the terminal, and the requests that its commands make. The build gives this script a name that
// starts with "terminal-", and nothing in this folder is fetched until a reader opens the terminal.

import { html, nothing } from "lit";
import type { Ending, Shell, ShellFile } from "../../hosts/terminal/types.ts";
import { openTerminal, type TerminalView } from "../../terminal/view.ts";
import { messageOf } from "../api/client.ts";
import { counted } from "../formats/text.ts";
import { dock, session } from "../state/app.ts";
import { closeTerminal } from "../views/dock.ts";
import { icon } from "../views/icons.ts";
import { filePicker, notice } from "../views/parts.ts";
import { isShown, View } from "../views/view.ts";
import { editFile } from "./file-editor.ts";
import { readGiven } from "./given-files.ts";
import { grip } from "./grip.ts";
import styles from "./pane.css" with { type: "text" };
import { RequestLog } from "./request-log.ts";
import "./requests.ts";
import { eraseStoredFiles } from "./stored-files.ts";
import { openShell } from "./workspace.ts";

const historyKey = "kubepen-commands-v1";
const greeting = "The real kubectl and Helm, on this tab's cluster. Try “kubectl get nodes”, or “help”.";

document.head.append(Object.assign(document.createElement("style"), { textContent: styles }));

// On a first visit the terminal may load before there is a service worker, which keeps it only once it is asked for it.
if (navigator.serviceWorker?.controller === null) {
  navigator.serviceWorker.addEventListener("controllerchange", () => fetch(import.meta.url).catch(() => {}));
}

/** Each open terminal, in every tab, then starts again. */
export async function eraseTerminal(): Promise<void> {
  localStorage.removeItem(historyKey);
  await eraseStoredFiles();
}

export class TerminalPane extends View {
  /** On a narrow screen the list takes the terminal's place, so it waits to be asked for. */
  listing = matchMedia("(min-width: 861px)").matches;
  trouble = "";
  #log = new RequestLog();
  #screen = Object.assign(document.createElement("div"), { className: "screen" });
  #opened = this.#open();

  protected override stores = () => [dock];

  async #open(): Promise<{ shell: Shell; view: TerminalView }> {
    await this.updateComplete;
    const shell = await openShell({
      edit: editFile,
      onProgress: (progress) => view.showProgress(progress),
      onTrouble: (trouble) => this.set({ trouble }),
      onErased: () => {
        view.close();
        shell.close();
        this.#log.clear();
        this.#opened = this.#open();
      },
    });
    const view = openTerminal(this.#screen, shell, {
      greeting,
      historyKey: session.link ? undefined : historyKey,
      onRequest: (request, job) => this.#log.add(request, job),
    });
    return { shell, view };
  }

  /** Gives the terminal once it can be seen. */
  async #inView() {
    if (!isShown(this.#screen) && isShown(this.querySelector("kp-requests"))) {
      this.set({ listing: false });
    }
    await this.updateComplete;
    return this.#opened;
  }

  async focusTerminal(): Promise<void> {
    (await this.#inView()).view.focus();
  }

  async run(script: string): Promise<Ending | undefined> {
    return (await this.#inView()).view.run(script);
  }

  /** Puts what a reader has dropped or picked into the current folder. */
  async take(sources: (File | FileSystemEntry)[]): Promise<void> {
    await this.write(readGiven(sources));
    await this.focusTerminal();
  }

  async write(coming: ShellFile[] | Promise<ShellFile[]>): Promise<void> {
    try {
      const [files, { shell, view }] = await Promise.all([coming, this.#inView()]);
      if (!files.length) return;
      await shell.write(files);
      const names = [
        ...new Set(files.map(({ path }) => path.replace(/^\/home\/user\/|^\//, "").replace(/\/.*/s, "/"))),
      ];
      const tops = names.filter((name) => !names.includes(`${name}/`));
      const count = counted(files.filter((file) => file.data).length, "file");
      view.say(`Added ${count}: ${tops.slice(0, 8).join(", ")}${tops.length > 8 ? ", …" : ""}`);
    } catch (error) {
      (await this.#opened).view.say(`Not all of the files were added. ${messageOf(error)}`);
    }
  }

  protected override render() {
    const take = (files: File[]) => this.take(files);
    return html`${grip()}
      <div class="row bar">
        <h2 class="grow">${icon("terminal")}<span>Terminal</span></h2>
        ${filePicker("Add files", take, "files")}${filePicker("Add a folder", take, "folder")}
        <button class="button" aria-pressed=${this.listing} @click=${() => this.set({ listing: !this.listing })}>Requests</button>
        <button class="button quiet" aria-label="Close the terminal" @click=${closeTerminal}>${icon("close")}</button>
      </div>
      ${this.trouble ? notice("warning", this.trouble) : nothing}
      <div class="halves" ?data-listing=${this.listing}>
        ${this.#screen}
        <kp-requests role="region" aria-label="Requests" .log=${this.#log}></kp-requests>
      </div>`;
  }
}

customElements.define("kp-terminal", TerminalPane);
