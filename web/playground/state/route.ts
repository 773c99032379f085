// The page that the address's fragment names, and the fragment of each page.

import type { Kind } from "../api/discovery.ts";
import { decodeSegment } from "../api/paths.ts";
import { Store } from "./store.ts";

export const linkTo = (...segments: string[]) => `#/${segments.map(encodeURIComponent).join("/")}`;

export const kindLink = (kind: Kind, ...rest: string[]) =>
  linkTo("kinds", kind.group || "core", kind.version, kind.name, ...rest);

export const objectLink = (kind: Kind, { name, namespace }: { name: string; namespace?: string }) =>
  kindLink(kind, "objects", ...(namespace ? [namespace] : []), name);

export class Route extends Store {
  segments: string[] = [];

  constructor() {
    super();
    addEventListener("hashchange", () => this.read());
    this.read();
  }

  read(): void {
    this.segments = location.hash.startsWith("#/") ? location.hash.slice(2).split("/").map(decodeSegment) : [];
    this.changed();
  }

  /** The kind that the page is about, and what follows it in the fragment. */
  get kind(): { apiVersion: string; name: string; rest: string[] } | undefined {
    const [section, group, version = "", name = "", ...rest] = this.segments;
    if (section !== "kinds") return undefined;
    return { apiVersion: group === "core" ? version : `${group}/${version}`, name, rest };
  }
}
