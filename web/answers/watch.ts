// Reads the events of a watch as they arrive.

export interface WatchEvent<T = unknown> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK" | "ERROR";
  object: T;
}

/** Yields each event of a watch's answer. Leaving the loop cancels the stream, which ends the watch. */
export async function* readWatch<T = unknown>(response: Response): AsyncGenerator<WatchEvent<T>> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  if (!reader) return;
  let unfinished = "";
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (unfinished + chunk.value).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) if (line) yield JSON.parse(line);
    }
  } finally {
    // Cancelling a stream that has failed rejects with the error that the caller is already getting.
    reader.cancel().catch(() => {});
  }
}
