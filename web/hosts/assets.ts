// Answers discovery and OpenAPI for a new cluster from the site's static files, with no engine.

import { files } from "kubepen-release";
import { statusResponse } from "./errors.ts";

/** Takes /api, /apis (both in the aggregated form), /openapi/v2, /openapi/v3 and each path that it lists. */
export async function fetchBuiltIn(path: string): Promise<Response> {
  const url = files[`${path.replace(/^\/|\?.*/g, "")}.json`];
  return url ? fetch(url) : statusResponse(404, "NotFound", "the server could not find the requested resource");
}
