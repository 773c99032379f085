// The script tag that loaded us: where the other files are, and what its attributes say for the whole page.
import { attributesOf } from "./page.ts";

// A module has no currentScript.
const script = (document.currentScript ??
  document.querySelector('script[src*="kubepen-example"]')) as HTMLScriptElement | null;

export const selector = script?.dataset.selector ?? "";
export const defaults = script ? attributesOf(script, "data-", ["setup", "cluster", "controllers"]) : {};

type Live = typeof import("./live.ts");
let live: Promise<Live> | undefined;
let failures = 0;

/** The code that runs examples, once it is here. Before that there is no cluster. */
export let loaded: Live | undefined;

/** Loads the code that runs examples. A browser remembers a failed import, so a retry needs another address. */
export function loadLive(): Promise<Live> {
  const url = new URL(`kubepen-example-live.js${failures ? `?retry=${failures}` : ""}`, script?.src ?? location.href);
  live ??= import(url.href).then(
    (module: Live) => {
      loaded = module;
      return module;
    },
    () => {
      live = undefined;
      failures++;
      throw new Error(`${url.pathname} could not be downloaded. Check the connection and try again.`);
    },
  );
  return live;
}
