// The one run of each tour, from the first time that a tour's page is shown.

import { tours } from "../tours/index.ts";
import { dock, ownController, session, workbench } from "./app.ts";
import { TourRun } from "./tour.ts";

export const tourRuns = new Map(
  tours.map((tour) => [tour.id, new TourRun(session.fetch, workbench, dock, ownController, tour, !session.link)]),
);

session.addEventListener("replaced", () => {
  for (const run of tourRuns.values()) run.forget();
});
