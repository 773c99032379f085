// Carries one request from Node's HTTP server to a cluster, and its answer back.

import { hijacked, maxBodyBytes } from "../connection.ts";
import { statusResponse } from "../errors.ts";
import type { Fetch } from "../manifests.ts";
import type { Bytes, Header } from "../protocol.ts";
import { newAbortController } from "../realm.ts";
import { builtin, headersOf, type IncomingMessage, type ServerResponse } from "./builtins.ts";

export async function forward(fetch: Fetch, url: string, token: string, from: IncomingMessage, to: ServerResponse) {
  const gone = newAbortController();
  to.on("close", () => gone.abort());
  const headers = headersInside(from, token);
  const chunks: Bytes[] = [];
  let size = 0;
  for await (const chunk of from) {
    if (size < maxBodyBytes) chunks.push(chunk);
    size += chunk.length;
  }
  const body = ["GET", "HEAD"].includes(from.method) ? undefined : builtin("buffer").Buffer.concat(chunks);
  const response =
    refuseAmbiguous(headers) ??
    (await fetch(url + from.url, { method: from.method, headers, body, signal: gone.signal }));
  const { pipeline } = builtin("stream").promises;

  // The engine speaks the new protocol itself, from the 101 on, so Node's parser must see no more of the connection.
  const write = hijacked.get(response);
  if (write && response.body) {
    from.socket.removeAllListeners("data");
    from.socket.on("data", write);
    return pipeline(response.body, from.socket);
  }

  // Fetch has joined the warnings, and clients expect a header for each.
  const warning = response.headers.get("warning")?.split(/(?<="), (?=299 )/) ?? [];
  to.writeHead(response.status, { ...Object.fromEntries(response.headers), warning });
  if (!response.body) return to.end();
  to.flushHeaders();
  await pipeline(response.body, to);
}

/** Fetch joins repeated headers with a comma and a space, and the engine parts these there. */
function refuseAmbiguous(headers: Header[]): Response | undefined {
  const [name] =
    headers.find(([name, value]) => /^impersonate-(group|extra-)/.test(name) && value.includes(", ")) ?? [];
  if (!name) return undefined;
  return statusResponse(400, "BadRequest", `the header ${name} holds ", ", which this host would read as two values`);
}

/** Inside the process no token, or "admin", is the administrator's. On the port only the port's token is. */
function headersInside(from: IncomingMessage, token: string): Header[] {
  const inside = (given: string) => (given === token ? "admin" : given === "admin" ? "unknown" : given);
  const headers = headersOf(from).filter(([name]) => name !== "authorization");
  const bearer = /^bearer +(\S+)/i.exec(from.headersDistinct.authorization?.[0] ?? "")?.[1];
  // To the cluster, a scheme that it does not know is no credential.
  headers.push(["authorization", bearer === undefined ? "Anonymous" : `Bearer ${inside(bearer)}`]);

  // A WebSocket can carry its token as a subprotocol.
  const { Buffer } = builtin("buffer");
  const recode = (encoded: string) =>
    Buffer.from(inside(Buffer.from(encoded, "base64url").toString())).toString("base64url");
  return headers.map(([name, value]) => [
    name,
    name === "sec-websocket-protocol" ? value.replace(/(?<=\.bearer\.authorization\.k8s\.io\.)[\w-]+/g, recode) : value,
  ]);
}
