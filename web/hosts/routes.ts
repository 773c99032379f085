// Which of a page's requests belong to the shared cluster.
//
// A service worker must decide at once, also right after a restart, when it has read nothing from storage.
// So the rules travel in the query of its own script's URL.

/** Marks a request that a handle's fetch sent, which is the cluster's whatever its path, and the worker's answer to it. */
export const handleHeader = "kubepen-handle";

/** Marks the stand-in for an answer that the cluster dropped on purpose, which a handle must not ask for again. */
export const droppedHeader = "kubepen-dropped";

export interface Routes {
  origin?: string;
  prefix?: string;
}

export function routesOf({ origin, prefix }: Routes): Routes {
  if (prefix !== undefined && !/^\/(?!\/)[^?#]*$/.test(prefix)) {
    throw new TypeError(`prefix is ${JSON.stringify(prefix)}, and must be a path such as "/k8s".`);
  }
  if (origin !== undefined && !/^https?:\/\/[^/?#]+\/?$/.test(origin)) {
    throw new TypeError(`origin is ${JSON.stringify(origin)}, and must be like "https://cluster.example:6443".`);
  }
  return {
    origin: origin && new URL(origin).origin,
    prefix: prefix && new URL(prefix, location.href).pathname.replace(/\/+$/, ""),
  };
}

const kubernetesPath = new RegExp(
  `^/(${[
    String.raw`api(/|/v\d\w*(/|/[a-z]+(/.*)?)?)?`,
    String.raw`apis(/(?!.*\.html$).*)?`,
    String.raw`apis/[^/]+/v\d\w*/[a-z]+/.*`,
    "openapi/v[23](/.*)?",
    "version/?",
    "(healthz|livez|readyz)(/.*)?",
    String.raw`\.well-known/openid-configuration`,
    "openid/v1/jwks",
    "_kubepen/.*",
  ].join("|")})$`,
);

/** Gives the path and query that the cluster is to see, or nothing for a URL that is not the cluster's. */
export function clusterPath(url: URL, { origin = location.origin, prefix }: Routes): string | undefined {
  const { pathname, search } = url;
  if (url.origin !== origin) return undefined;
  if (prefix) {
    return `${pathname}/`.startsWith(`${prefix}/`) ? (pathname.slice(prefix.length) || "/") + search : undefined;
  }
  return origin !== location.origin || kubernetesPath.test(pathname) ? pathname + search : undefined;
}

const podStream = /^\/api\/v1\/namespaces\/[^/]+\/(pods|services)\/[^/]+\/(exec|attach|log|portforward|proxy)([/?]|$)/;

/** As `clusterPath`, for a WebSocket. One that opens none of the API's streams is the site's own. */
export function streamPath(url: URL, routes: Routes): string | undefined {
  const path = clusterPath(url, routes);
  const watches = /^(1|true)$/i.test(url.searchParams.get("watch") ?? "") || url.pathname.includes("/watch/");
  return watches || podStream.test(path ?? "") ? path : undefined;
}
