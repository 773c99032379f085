// What the page says about the engine: how far it has loaded, why it failed, and whether its cluster is kept.

import { html, nothing } from "lit";
import { discardStoredData, storedData } from "../../hosts/playground.ts";
import { messageOf } from "../api/client.ts";
import { ownController, route, session, start } from "../state/app.ts";
import { confirmed, openDialog } from "./dialog.ts";
import { download, notice } from "./parts.ts";

export function engineState() {
  const { cluster, error, progress } = session;
  const state = (name: string, text: string) =>
    html`<span class="engine" role="status" data-state=${name}><span>${text}</span></span>`;
  if (error) return state("failed", "Not running");
  if (cluster) return cluster.shared ? state("ready", "Cluster ready") : state("private", "Private cluster");
  const percent = progress?.total ? Math.min(100, Math.floor((100 * progress.loaded) / progress.total)) : 0;
  return html`${state("loading", percent < 100 ? "Loading the engine" : "Starting the cluster")}
    <progress aria-label="Engine download" max="100" value=${percent}></progress>`;
}

const reporting = (work: () => Promise<void>) => () =>
  work().catch((error) => {
    const close = html`<button class="button small" value="">Close</button>`;
    openDialog("Stored data", html`<div class="sheet">${notice("error", messageOf(error), close)}</div>`);
  });

const saveStoredData = reporting(async () => download("kubepen-stored-data.json", await storedData()));

const startAfresh = reporting(async () => {
  const consequence = "The data that could not be read is deleted for good. Download it first if you may need it.";
  if (!(await confirmed("Discard the stored data?", consequence, "Discard"))) return;
  await discardStoredData();
  location.reload();
});

function leaveLink(): void {
  history.pushState({ link: "" }, "", "#/");
  location.reload();
}

export function engineNotice() {
  const button = (label: string, click: () => void) =>
    html`<button class="button small" @click=${click}>${label}</button>`;
  const leave = session.link ? button("Open my own cluster", leaveLink) : nothing;
  if (session.error) {
    const rest = "WebAssembly" in window ? "The reference can still be read." : nothing;
    const text = html`<strong>The cluster did not start.</strong> ${session.error} ${rest}`;
    return notice("error", text, html`${button("Try again", start)}${leave}`);
  }
  if (session.link) {
    const text = html`<strong>This is a copy from a share link.</strong> Your own cluster is untouched, and changes here are not kept.`;
    const code = html` It has a controller, which is not running. <a href="#/controller">Read its code</a>.`;
    return notice("info", [text, ownController.foreign && route.segments[0] !== "controller" ? code : nothing], leave);
  }
  const fallback = session.cluster?.fallback;
  if (!fallback) return nothing;
  const text = html`<strong>This cluster is private to this tab and will not be kept.</strong> ${fallback.message}
    To keep your work, <a href="#/cluster">download a snapshot</a>.`;
  const rescue = html`${button("Download the stored data", saveStoredData)}${button("Discard it", startAfresh)}`;
  return notice("warning", text, fallback.reason === "unreadable" ? rescue : nothing);
}
