// The kinds that a server has, and the paths of their objects.

import { type Fetch, readJson } from "./client.ts";

export interface Kind {
  name: string;
  group: string;
  version: string;
  apiVersion: string;
  /** `/api/v1` or `/apis/GROUP/VERSION`. */
  prefix: string;
  plural: string;
  namespaced: boolean;
  verbs: string[];
  shortNames: string[];
  /** Whether this is the version that the server prefers among those that have the kind. */
  preferred: boolean;
}

interface GroupList {
  items?: {
    metadata: { name?: string };
    versions?: {
      version: string;
      resources?: {
        resource: string;
        responseKind?: { kind: string };
        scope: string;
        verbs?: string[];
        shortNames?: string[];
      }[];
    }[];
  }[];
}

/** The kinds in the server's order of groups and versions. */
export async function discover(fetch: Fetch): Promise<Kind[]> {
  const headers = { Accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList" };
  const lists = await Promise.all(["/api", "/apis"].map((path) => readJson<GroupList>(fetch(path, { headers }))));
  const kinds: Kind[] = [];
  for (const { metadata, versions = [] } of lists.flatMap((list) => list.items ?? [])) {
    const group = metadata.name ?? "";
    const seen = new Set<string>();
    for (const { version, resources = [] } of versions) {
      const apiVersion = group ? `${group}/${version}` : version;
      for (const { resource, responseKind, scope, verbs, shortNames = [] } of resources) {
        if (!responseKind?.kind) continue;
        kinds.push({
          name: responseKind.kind,
          group,
          version,
          apiVersion,
          prefix: `${group ? "/apis" : "/api"}/${apiVersion}`,
          plural: resource,
          namespaced: scope === "Namespaced",
          verbs: verbs ?? [],
          shortNames,
          preferred: !seen.has(resource),
        });
        seen.add(resource);
      }
    }
  }
  return kinds;
}

export const canWatch = (kind: Kind) => kind.verbs.includes("list") && kind.verbs.includes("watch");

/** The path of a kind's objects: in one namespace, or in all if none is given. */
export function collectionPath(kind: Kind, namespace = ""): string {
  const scope = kind.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${kind.prefix}${scope}/${kind.plural}`;
}

/** A kind's resource with its group, as the history names it. The Events of both groups are stored as one. */
export const resourceOf = ({ plural, group }: Kind) =>
  group && group !== "events.k8s.io" ? `${plural}.${group}` : plural;

export const prefixOf = (path: string) => /^\/(?:api|apis\/[\w.-]+)\/\w+(?=\/)/.exec(path)?.[0];
