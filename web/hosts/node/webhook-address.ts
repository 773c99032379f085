// Calls a webhook that has a url, as a cluster on a port does: over TLS, trusting its caBundle if it has one.

import type { WebhookCaller } from "../webhooks.ts";
import { builtin, headersOf, type IncomingMessage } from "./builtins.ts";

export const callAddress: WebhookCaller = async ({ url, headers, body, caBundle }, signal) => {
  // Each call has its own connection: Node would fail one on a kept connection that the webhook has just closed.
  const connection = { agent: false, ca: caBundle || undefined, rejectUnauthorized: true };
  const options = { method: "POST", headers, signal, ...connection };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const fail = (error: Error) => reject(inGoWords(error));
    builtin("https").request(url, options, resolve).on("error", fail).end(body);
  });
  const text = await builtin("stream/consumers").text(response);
  return { status: response.statusCode, headers: headersOf(response), body: text };
};

/** The API's refusal quotes the cause, so the common ones read as they do from a real server. */
function inGoWords(error: Error & { code?: string; address?: string; port?: number }): Error {
  const { code = "", address, port } = error;
  if (/SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/.test(code)) {
    return new Error("tls: failed to verify certificate: x509: certificate signed by unknown authority");
  }
  if (code !== "ECONNREFUSED") return error;
  // Node reports a name's several addresses as one error with neither address nor message.
  return new Error(`dial tcp${address ? ` ${address}:${port}` : ""}: connect: connection refused`);
}
