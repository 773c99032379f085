// The reader's terminal on a page's shell. xterm.js is fetched when it is first opened.
import { url as viewScript } from "kubepen-terminal-view";
import type { Shell } from "../../hosts/terminal/types.ts";
import type { TerminalView } from "../../terminal/view.ts";
import { late } from "../late.ts";
import { make } from "../nodes.ts";
import { openDock } from "./dock.ts";

const loadView = late<typeof import("../../terminal/view.ts")>(viewScript);

const greeting = "The page's own shell and cluster.\nReset throws both away.";

/** A page has room for one, whichever of its clusters that is on. */
let shown: TerminalWindow | undefined;

export class TerminalWindow {
  #shell: Shell;
  #view?: TerminalView;
  #closeDock?: () => void;

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  async open(folder: string, button: Node | string, signal: AbortSignal): Promise<void> {
    const { openTerminal } = await loadView();
    signal.throwIfAborted();
    if (!this.#view) {
      shown?.close();
      shown = this;
      const screen = make("div");
      const close = make("button", {}, "Close");
      close.onclick = () => this.close();
      this.#closeDock = openDock("Terminal", [button, close], screen);
      this.#view = openTerminal(screen, this.#shell, { greeting, folder });
    }
    this.#view.focus();
  }

  showFolder(folder: string): void {
    this.#view?.showFolder(folder);
  }

  close(): void {
    this.#closeDock?.();
    this.#view?.close();
    this.#view = this.#closeDock = undefined;
  }
}
