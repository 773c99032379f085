// Answers discovery and OpenAPI for a new cluster from the site's static files, with no engine.

import { files } from "kubepen-release";
import { statusResponse } from "./errors.ts";
import type { Bytes } from "./protocol.ts";
import { checkBrowser } from "./support.ts";

let loadDocument: ((name: string) => Promise<Bytes>) | undefined;

/** Takes /api, /apis (both in the aggregated form), /openapi/v2, /openapi/v3 and each path that it lists. */
export async function fetchBuiltIn(path: string): Promise<Response> {
  const name = `${path.replace(/^\/|\?.*/g, "")}.json`;
  if (files[name]) return fetch(files[name]);
  // The documents' decoder is WebAssembly too.
  checkBrowser();
  const { documentLoader, hasDocument } = await import("./openapi.ts");
  if (!hasDocument(name)) return statusResponse(404, "NotFound", "the server could not find the requested resource");
  loadDocument ??= documentLoader(files.openapi);
  return new Response(await loadDocument(name), { headers: { "content-type": "application/json" } });
}
