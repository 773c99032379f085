// Joins abort signals, since Safari has `AbortSignal.any` only from 17.4 on.

/** Makes `controller` abort when `signal` does. The signal holds on to it until then, or until the result is called. */
export function abortWith(controller: AbortController, signal: AbortSignal): () => void {
  const abort = () => controller.abort(signal.reason);
  if (signal.aborted) abort();
  signal.addEventListener("abort", abort, { signal: controller.signal });
  return () => signal.removeEventListener("abort", abort);
}
