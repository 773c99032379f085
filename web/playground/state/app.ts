// The one instance of each store that lives as long as the page.

import { fetchBuiltIn } from "../../hosts/assets.ts";
import { sharePrefix } from "../formats/share.ts";
import { tours } from "../tours/index.ts";
import { Catalog } from "./catalog.ts";
import { Controllers } from "./controllers.ts";
import { Dock } from "./dock.ts";
import { History } from "./history.ts";
import { Importer } from "./importer.ts";
import { OwnController } from "./own-controller.ts";
import { Route } from "./route.ts";
import { Session } from "./session.ts";
import { TourRun } from "./tour.ts";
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
export const tourRuns = tours.map(
  (tour) => new TourRun(session.fetch, workbench, dock, ownController, tour, !session.link),
);

// A mode can add kinds.
controllers.addEventListener("change", () => catalog.refresh());

session.addEventListener("replaced", () => {
  for (const run of tourRuns) run.forget();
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
