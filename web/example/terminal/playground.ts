// Carries a page's cluster and its shell's files into the playground, as a share link. That runs nothing.
import { messageOf } from "../../hosts/errors.ts";
import type { ShellFile } from "../../hosts/terminal/types.ts";
import { packShare } from "../../playground/formats/share.ts";
import { make } from "../nodes.ts";
import type { Connection } from "../send.ts";

async function linkTo(playground: string, cluster: Connection, files: ShellFile[]): Promise<URL> {
  const read = async (route: string) => (await cluster.fetch(`/_kubepen/${route}`)).json();
  const [snapshot, { mode }] = await Promise.all([read("snapshot"), read("controllers")]);
  const fragment = await packShare({ snapshot, controllers: mode, page: "#/", files });
  if (!fragment) throw new Error("This cluster and its files are too large for a link to the playground.");
  return new URL(fragment, new URL(playground, document.baseURI));
}

export function playgroundButton(playground: string, cluster: Connection, files: () => ShellFile[]): HTMLElement {
  const button = make("button", { title: "A copy of this cluster and its files, in a new tab" }, "Open in playground");
  const failure = make("span", { class: "error", role: "alert" });
  button.onclick = async () => {
    failure.textContent = "";
    try {
      open(await linkTo(playground, cluster, files()), "_blank", "noopener");
    } catch (error) {
      failure.textContent = `${messageOf(error)} `;
    }
  };
  return make("span", { class: "aside" }, failure, button);
}
