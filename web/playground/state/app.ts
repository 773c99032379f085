// The one instance of each store that lives as long as the page.

import { fetchBuiltIn } from "../../hosts/assets.ts";
import { writeStored } from "../../terminal/stored.ts";
import { sharePrefix } from "../formats/share.ts";
import { cards, progressKey } from "../tours/cards.ts";
import { Catalog } from "./catalog.ts";
import { Controllers } from "./controllers.ts";
import { Dock } from "./dock.ts";
import { History } from "./history.ts";
import { Importer } from "./importer.ts";
import { OwnController } from "./own-controller.ts";
import { Route } from "./route.ts";
import { Session } from "./session.ts";
import { Workbench } from "./workbench.ts";

export const session = new Session();
export const route = new Route();
export const catalog = new Catalog(fetchBuiltIn, session.fetch);
export const requestHistory = new History(!session.link);
export const workbench = new Workbench(session.fetch, requestHistory);
export const dock = new Dock(!session.link);
export const importer = new Importer(session);
export const controllers = new Controllers(session.fetch);
export const ownController = new OwnController(!session.link);

// A mode can add kinds.
controllers.addEventListener("change", () => catalog.refresh());

// The tours start over with the cluster, also those whose code this tab has not loaded.
session.addEventListener("replaced", () => {
  if (!session.link) for (const { id } of cards) writeStored(progressKey(id), null);
});

/** Starts the cluster. A link's request is only opened: nothing that a link holds is sent or run without a click. */
export const start = () =>
  session.start(({ request, page, files, code }) => {
    if (code !== undefined) ownController.edit(code, true);
    if (request) workbench.open(request);
    if (files) dock.show().then((pane) => pane?.write(files));
    if (location.hash.startsWith(sharePrefix)) history.replaceState(history.state, "", page);
    route.read();
  });
