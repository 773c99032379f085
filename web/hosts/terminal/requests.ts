// Carries out a command's request: to the cluster, or to an address that the page answers.

import { messageOf } from "../errors.ts";
import type { Fetch } from "../manifests.ts";
import type { Bytes, Header } from "../protocol.ts";
import type { Message, Send } from "./messages.ts";
import type { JobOptions, ShellOptions } from "./types.ts";

/** Fetch drops these headers, or refuses them. */
const forbidden = /^(user-agent|connection|upgrade|sec-.*|origin|referer|cookie|te|host|expect)$/;

/** Fetch also joins a repeated header, and spoils one that is not ASCII. The cluster takes all such from one of its own. */
function fitForFetch(headers: Header[]): Header[] {
  const isCarried = ([name, value]: Header) =>
    forbidden.test(name) || /[^ -~]/.test(value) || headers.filter(([other]) => other === name).length > 1;
  const carried = headers.filter(isCarried).map((header) => header.map(encodeURIComponent).join("="));
  return [...headers.filter((header) => !isCarried(header)), ["kubepen-headers", carried.join("&")]];
}

const askHeader = "kubepen-explain";

export interface Reach {
  fetch: Fetch;
  addresses: ShellOptions["addresses"];
  onRequest: JobOptions["onRequest"];
  signal: AbortSignal;
}

function answer(request: Message, body: Bytes, { fetch, addresses = {}, onRequest, signal }: Reach): Promise<Response> {
  const { method = "GET", url: path = "", command = [] } = request;
  if (!path.startsWith("/")) {
    const [start = ""] = Object.keys(addresses)
      .filter((start) => path.startsWith(start))
      .sort((one, other) => other.length - one.length);
    if (method !== "GET" && method !== "HEAD") throw new Error(`${start} can only be read`);
    return addresses[start]?.(path.slice(start.length)) as Promise<Response>;
  }
  const headers = Object.entries(request.headers ?? {}).flatMap(([name, values]) =>
    values.map((value): Header => [name.toLowerCase(), value]),
  );
  // A path that starts with two slashes would be read as a host's name.
  const url = path.startsWith("//") ? `http://localhost${path}` : path;
  // Whoever lists the requests can offer the explanation of each one's own run.
  const asking: Header[] = onRequest && !headers.some(([name]) => name === askHeader) ? [[askHeader, "true"]] : [];
  const response = fetch(url, {
    method,
    headers: fitForFetch([...headers, ...asking]),
    body: body.length > 0 ? body : null,
    signal,
  });
  const status = response.then(
    // The cluster's own answer to an upgrade is inside the one that carries it.
    ({ status, headers }) => (headers.has("kubepen-tunnel") ? 101 : status),
    () => 0,
  );
  const explanation = response.then(
    ({ headers }) => headers.get("kubepen-explanation") ?? undefined,
    () => undefined,
  );
  onRequest?.({ command, method, path, headers, body, status, explanation });
  return response;
}

export async function carry(request: Message, body: Bytes, reach: Reach, send: Send): Promise<void> {
  const { id } = request;
  try {
    const response = await answer(request, body, reach);
    const headers = Object.fromEntries([...response.headers].map(([name, value]) => [name, [value]]));
    send({ type: "response", id, status: response.status, headers });
    const reader = response.body?.getReader();
    const stop = () => reader?.cancel().catch(() => {});
    // A service worker learns that a watch has ended only from its stream.
    if (reach.signal.aborted) stop();
    reach.signal.addEventListener("abort", stop);
    for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
      send({ type: "body", id }, next.value);
    }
    send({ type: "end", id });
  } catch (error) {
    send({ type: "end", id, error: messageOf(error) || "the request has failed" });
  }
}
