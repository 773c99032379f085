// The terminal as a reader sees it: xterm.js with a prompt, on a shell. It knows nothing of the page around it, and
// brings its own styles, so it also works in a shadow root. Load it late, since xterm.js is large.
//
// prompt.ts reads and runs commands, with line.ts, keys.ts, history.ts and choices.ts. screen.ts draws, and output.ts
// says what a command may draw.

import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal } from "@xterm/xterm";
import xtermStyles from "@xterm/xterm/css/xterm.css" with { type: "text" };
import { messageOf } from "../hosts/errors.ts";
import type { Progress } from "../hosts/options.ts";
import type { CommandRequest, Ending, Job, Shell } from "../hosts/terminal/types.ts";
import tokens from "../theme/tokens.css" with { type: "text" };
import { followColours } from "./colours.ts";
import { History } from "./history.ts";
import { markPastes } from "./keys.ts";
import { plain } from "./output.ts";
import { Prompt } from "./prompt.ts";
import { Screen } from "./screen.ts";
import { addShortcuts, leavingHint } from "./shortcuts.ts";
import { readStored, writeStored } from "./stored.ts";
import { scrollByTouch } from "./touch.ts";
import styles from "./view.css" with { type: "text" };

export interface TerminalOptions {
  /** Shown above the first prompt. */
  greeting?: string;
  /** The shell's current folder, if it is not the home folder. */
  folder?: string;
  /** Where localStorage keeps the history. Without it, the history ends with the terminal. */
  historyKey?: string;
  onRequest?(request: CommandRequest, job: Job): void;
}

export interface TerminalView {
  focus(): void;
  /** Runs a script as if it were typed, and first ends a running command. Undefined if it could not be started. */
  run(script: string): Promise<Ending | undefined>;
  /** Shows a remark of the page's own. */
  say(text: string): void;
  /** For the shell's `onProgress`. */
  showProgress(progress: Progress): void;
  /** For when something else has run a script in the shell. */
  showFolder(folder: string): void;
  /** Ends the running command, and leaves the shell open. */
  close(): void;
}

const readerKey = "kubepen-screen-reader";

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The strip that tells of the shell's download and start, and of their failure. */
function loader(shell: Shell, focus: () => void) {
  const strip = element("div", { className: "kp-loading" });
  const [state, progress] = [element("span", { role: "status" }), element("progress", { ariaLabel: "Download" })];
  const starting = "Starting kubectl, Helm and the shell…";
  let loading: Promise<boolean> | undefined;

  function failed(error: unknown): false {
    loading = undefined;
    const onclick = () => {
      focus();
      load();
    };
    const retry = element("button", { type: "button", onclick }, "Try again");
    strip.replaceChildren(element("span", { role: "alert" }, messageOf(error)), retry);
    return false;
  }

  function load(): Promise<boolean> {
    if (loading) return loading;
    state.textContent = starting;
    progress.hidden = true;
    strip.replaceChildren(state, progress);
    loading = shell.ready().then(() => {
      strip.remove();
      return true;
    }, failed);
    return loading;
  }

  function showProgress({ loaded, total }: Progress): void {
    const text = loaded < total ? `Downloading kubectl, Helm and the shell, ${(total / 1e6).toFixed(1)} MB…` : starting;
    if (state.textContent !== text) state.textContent = text;
    Object.assign(progress, { hidden: false, max: total, value: loaded });
  }
  return { strip, load, showProgress };
}

/** A button that only the keyboard finds, as it does a link that skips to the content. */
function readerButton(terminal: Terminal): HTMLElement {
  const button = element("button", { type: "button", className: "kp-reader" });
  const choose = (on: boolean) => {
    terminal.options.screenReaderMode = on;
    button.textContent = `Turn ${on ? "off" : "on"} the terminal's screen-reader mode`;
  };
  button.onclick = () => {
    choose(!terminal.options.screenReaderMode);
    writeStored(readerKey, terminal.options.screenReaderMode);
  };
  choose(readStored(readerKey) === true);
  return button;
}

/** Fills the parent, which must be in a document and have a height of its own, and starts the shell. */
export function openTerminal(parent: HTMLElement, shell: Shell, options: TerminalOptions = {}): TerminalView {
  const terminal = new Terminal({
    allowProposedApi: true,
    convertEol: true,
    fontSize: 12.5,
    lineHeight: 1.2,
    minimumContrastRatio: 4.5,
    scrollback: 5000,
  });
  const focus = () => terminal.focus();
  const { strip, load, showProgress } = loader(shell, focus);
  const area = element("div", { className: "kp-screen" });
  const probe = element("span", { className: "kp-probe" });
  // A phone has no Ctrl key.
  const stop = element("button", { type: "button", className: "kp-stop", title: "Ctrl+C", hidden: true }, "Stop");
  const style = element("style", {}, xtermStyles + tokens + styles);
  const frame = element("div", { className: "kp-terminal" }, style, readerButton(terminal), area, stop, strip, probe);
  parent.append(frame);

  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  terminal.options.fontFamily = getComputedStyle(area).fontFamily;
  const readColours = followColours(terminal, probe);
  readColours();
  terminal.open(area);
  terminal.textarea?.setAttribute("aria-description", leavingHint);
  terminal.write(markPastes);

  const screen = new Screen(terminal);
  const prompt = new Prompt({
    shell,
    screen,
    history: new History(options.historyKey),
    size: () => ({ columns: terminal.cols, rows: terminal.rows }),
    load,
    onRequest: options.onRequest,
    onRunning(running) {
      if (stop.matches(":focus")) focus();
      stop.hidden = !running;
      frame.toggleAttribute("data-running", running);
    },
  });
  stop.onclick = () => prompt.interrupt();
  terminal.onData((data) => prompt.type(data));
  terminal.onResize(() => prompt.resized());
  const closing = new AbortController();
  addShortcuts(terminal, () => prompt.isBlank, closing.signal);
  scrollByTouch(terminal, area);

  // A hidden terminal keeps its size, and so its lines.
  const refit = () => screen.resize(() => area.clientHeight && fit.fit());
  const observer = new ResizeObserver(() => {
    readColours();
    refit();
  });
  observer.observe(area);

  const say = (text: string) => screen.remark(plain(text));
  refit();
  if (options.greeting) say(options.greeting);
  prompt.show(options.folder);
  load();
  return {
    focus,
    say,
    showProgress,
    run(script) {
      terminal.scrollToBottom();
      return prompt.run(script);
    },
    showFolder: (folder) => prompt.show(folder),
    close() {
      prompt.interrupt();
      closing.abort();
      observer.disconnect();
      terminal.dispose();
      frame.remove();
    },
  };
}
