// Tells whether this browser can run Kubepen. The script in index.html repeats the test of its age, in older syntax.

/** The browser is too old, or has WebAssembly turned off. The message says which, in words for the page's reader. */
export class UnsupportedBrowserError extends Error {
  override readonly name = "UnsupportedBrowserError";
}

export const tooOld =
  "This browser is too old for Kubepen, which needs Safari or iOS 16.4, Chrome or Edge 111, Firefox 125, or a later one.";

/** These came with Safari 16.4, Chrome 111 and Firefox 125, in this order. */
export const isTooOld = () =>
  !("CompressionStream" in globalThis && "isWellFormed" in String.prototype && "Segmenter" in Intl);

export function checkBrowser(): void {
  if (isTooOld()) throw new UnsupportedBrowserError(tooOld);
  if (typeof WebAssembly === "object") return;
  throw new UnsupportedBrowserError(
    "Kubepen needs WebAssembly, which is turned off in this browser. If you use Lockdown Mode, turn that off for this website.",
  );
}
