// The playground: a reference and a console for the cluster in this browser. It is an ordinary API client, which
// learns kinds from discovery and fields from OpenAPI.
//
// api/ reads the server's descriptions of itself, request/ builds and sends requests, formats/ turns values into
// text, state/ holds what the views show, and editor/ is loaded after the first paint. reconcile/ runs a reader's
// own controller.

import { catalog, start } from "./state/app.ts";
import "./views/app.ts";

start();
catalog.start();
