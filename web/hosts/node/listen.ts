// Puts a cluster on a port, for clients that do not take a fetch.

import type { Fetch } from "../manifests.ts";
import { builtin, type IncomingMessage, inNode, type ServerResponse } from "./builtins.ts";
import { selfSigned } from "./certificate.ts";
import { forward } from "./forward.ts";

export interface ListenOptions {
  /** The default is a free port. */
  port?: number;
  /** The default is 127.0.0.1. */
  host?: string;
  /** The administrator's bearer token. The default is a random one. */
  token?: string;
  /** Serve without TLS. kubectl sends no token that way. */
  plainHttp?: boolean;
}

export interface Listener {
  url: string;
  token: string;
  /** The certificate to trust, as PEM. There is none with `plainHttp`. */
  certificate?: string;
  /** The text of a kubeconfig. */
  kubeconfig: string;
  /** A file that holds the kubeconfig, for $KUBECONFIG. It is removed on closing, and when Node exits. */
  kubeconfigPath: string;
  close(): Promise<void>;
}

export async function listen(fetch: Fetch, options: ListenOptions): Promise<Listener> {
  if (!inNode) throw new Error("listen() needs Node: a page cannot open a port.");
  const { port = 0, host = "127.0.0.1", token = builtin("crypto").randomUUID(), plainHttp = false } = options;
  if (!/^[!-~]+$/.test(token)) throw new TypeError("token must be printable ASCII with no space, and not empty.");

  let url = "";
  const answer = (request: IncomingMessage, response: ServerResponse) => {
    forward(fetch, url, token, request, response).catch(() => response.destroy());
  };
  const tls = plainHttp ? undefined : selfSigned();
  const server = tls ? builtin("https").createServer(tls, answer) : builtin("http").createServer(answer);
  await new Promise<void>((resolve, reject) => {
    server.once("error", reject);
    server.listen(port, host, resolve);
  });
  const bound = server.address();
  const address = ["0.0.0.0", "::"].includes(bound.address) ? "127.0.0.1" : bound.address;
  url = `${tls ? "https" : "http"}://${address.includes(":") ? `[${address}]` : address}:${bound.port}`;

  const kubeconfig = kubeconfigFor(url, token, tls?.cert);
  const { mkdtempSync, writeFileSync, rmSync } = builtin("fs");
  const { join } = builtin("path");
  const folder = mkdtempSync(join(builtin("os").tmpdir(), "kubepen-"));
  const kubeconfigPath = join(folder, "kubeconfig");
  writeFileSync(kubeconfigPath, kubeconfig, { mode: 0o600 });
  const remove = () => rmSync(folder, { recursive: true, force: true });
  builtin("process").once("exit", remove);

  const close = () =>
    new Promise<void>((resolve) => {
      remove();
      builtin("process").off("exit", remove);
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { url, token, certificate: tls?.cert, kubeconfig, kubeconfigPath, close };
}

/** JSON is YAML, so every reader of kubeconfigs takes it. */
function kubeconfigFor(server: string, token: string, certificate?: string): string {
  const name = "kubepen";
  const cluster = certificate
    ? {
        server,
        "certificate-authority-data": btoa(certificate),
        // The certificate names only the loopback addresses.
        ...(!/^https:\/\/(127\.0\.0\.1|\[::1\]):/.test(server) && { "tls-server-name": "localhost" }),
      }
    : // @kubernetes/client-node refuses an http address without this.
      { server, "insecure-skip-tls-verify": true };
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
  return `${JSON.stringify(config, null, 2)}\n`;
}
