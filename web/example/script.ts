// The script tag that loaded us: where the other files are, and what its attributes say for the whole page.
import { late } from "./late.ts";
import { attributesOf } from "./page.ts";

// A module has no currentScript.
const script = (document.currentScript ??
  document.querySelector('script[src*="kubepen-example"]')) as HTMLScriptElement | null;
// It is read at once, since a relative address means another once a single-page site has changed its page.
const folder = new URL(".", script?.src || document.baseURI);

export const selector = script?.dataset.selector ?? "";
export const shell = script?.dataset.shell !== undefined;
export const playground = script?.dataset.playground ?? folder.href;
export const defaults = script ? attributesOf(script, "data-", ["setup", "cluster", "controllers", "mirror"]) : {};

export type Live = typeof import("./live.ts");
const importLive = late<Live>(`${folder}kubepen-example-live.js`);

/** The code that runs examples, once it is here. Before that there is no cluster. */
export let loaded: Live | undefined;

export async function loadLive(): Promise<Live> {
  loaded = await importLive();
  return loaded;
}
