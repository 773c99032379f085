// Makes a share link, or offers the snapshot file when there is too much for one.

import { html } from "lit";
import { until } from "lit/directives/until.js";
import { messageOf, readJson, succeeded } from "../api/client.ts";
import { packShare } from "../formats/share.ts";
import { ownController, session, workbench } from "../state/app.ts";
import { openDialog } from "./dialog.ts";
import { copyButton, download, loading, notice } from "./parts.ts";

export async function downloadSnapshot(): Promise<void> {
  download("kubepen-snapshot.json", await (await succeeded(session.fetch("/_kubepen/snapshot"))).blob());
}

async function linkOrFile() {
  const snapshot = await readJson(session.fetch("/_kubepen/snapshot"));
  const { mode } = await readJson<{ mode: string }>(session.fetch("/_kubepen/controllers"));
  const code = ownController.code || undefined;
  const fragment = await packShare({
    snapshot,
    request: workbench.draft,
    page: location.hash,
    controllers: mode,
    code,
  });
  if (!fragment) {
    const save = () => download("kubepen-snapshot.json", new Blob([JSON.stringify(snapshot)]));
    const text =
      "This cluster is too large for a link. Send its snapshot file instead: it is loaded on the Cluster page.";
    return notice("warning", text, html`<button class="button small" @click=${save}>Download snapshot</button>`);
  }
  const link = `${location.origin}${location.pathname}${fragment}`;
  return html`<div class="row toolbar">
    <input readonly aria-label="Share link" .value=${link} @focus=${(event: Event) => (event.target as HTMLInputElement).select()}>
    ${copyButton(() => link, "Copy link")}
  </div>`;
}

export function openShare(): void {
  const content = linkOrFile().catch((error) =>
    notice("error", `There is no link: ${messageOf(error)} Close this and try again.`),
  );
  openDialog(
    "Share",
    html`<div class="sheet">
      <h2>Share this cluster</h2>
      <p class="prose">The link itself holds your objects, Secrets too, ${ownController.code ? "your controller's code, " : ""}and the open request. Nothing is uploaded. Whoever opens it gets a private copy, and their own cluster is untouched.</p>
      ${until(content, loading("Packing the cluster…"))}
      <div class="row end"><button class="button" value="">Done</button></div>
    </div>`,
  );
}
