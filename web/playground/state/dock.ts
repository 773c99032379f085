// The place of the terminal: whether it is open, how high it is, and its script, which is fetched on first use.

import { readStored, writeStored } from "../../terminal/stored.ts";
import type { TerminalPane } from "../terminal/pane.ts";
import { Store } from "./store.ts";

const key = "kubepen-terminal-v1";

export class Dock extends Store {
  open = false;
  /** In pixels. The styles keep it within the window. */
  height = 280;
  /** It stays while the dock is closed, with its running command. */
  pane: TerminalPane | undefined;
  failed = false;

  /** A dock that is not `stored` starts closed, and is not remembered. */
  constructor(private readonly stored: boolean) {
    super();
    const { open, height } = ((stored && readStored(key)) || {}) as Record<string, unknown>;
    if (typeof height === "number") this.height = height;
    if (open === true) this.show();
  }

  set(changes: { open?: boolean; height?: number; failed?: boolean }): void {
    Object.assign(this, changes);
    if (this.stored) writeStored(key, { open: this.open, height: this.height });
    this.changed();
  }

  /** Undefined if the script cannot be fetched, which the dock then says. */
  async show(): Promise<TerminalPane | undefined> {
    this.set({ open: true, failed: false });
    const script = await loadTerminal().catch(() => undefined);
    this.pane ??= script && new script.TerminalPane();
    this.set({ failed: !script });
    return this.pane;
  }
}

export const loadTerminal = () => import("../terminal/pane.ts");
