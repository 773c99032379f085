// What a path of the API names.

export interface Address {
  /** "" for the core group. */
  group: string;
  version: string;
  /** Each of these is "" where the path has none, and still percent-encoded. */
  namespace: string;
  plural: string;
  name: string;
  subresource: string;
  /** The path of the collection that the path names, or that holds its object. */
  collection: string;
  /** Whether it is one of the deprecated `/watch/` paths. */
  watches: boolean;
}

// What follows a namespace's name is a resource in it, or one of the Namespace's own two subresources.
const pattern =
  /^(\/(?:api|apis\/([\w.-]+))\/(\w+))(\/watch)?(\/namespaces\/([^/]+)(?!\/(?:status|finalize)$))?\/(\w[\w-]*)(?:\/([^/]+)(?:\/(\w+))?)?\/?$/;

export function addressOf(pathname: string): Address | undefined {
  const [, prefix, group = "", version = "", watch, scope = "", namespace = "", plural, name = "", subresource = ""] =
    pattern.exec(pathname) ?? [];
  if (!plural) return undefined;
  const collection = `${prefix}${scope}/${plural}`;
  return { group, version, namespace, plural, name, subresource, collection, watches: Boolean(watch) };
}

/** Undoes percent-encoding. Text that is not well formed, as while someone types it, is left as it is. */
export function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
