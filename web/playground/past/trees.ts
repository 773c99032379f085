// Sorts changes into what set them off: one tree of objects for each command or request.

import type { Cause, Change } from "../../hosts/history.ts";

/** One object's changes in a tree, and the objects that controllers first changed because of them. */
export interface Branch {
  changes: [Change, ...Change[]];
  branches: Branch[];
}

export interface Tree {
  first: Change;
  /** The revision of its latest change. */
  last: number;
  size: number;
  branches: Branch[];
  byUid: Map<string, Branch>;
}

/** Helm has no header that ties a command's requests together, so those that follow each other closely count as one. */
const helmPause = 2000;

export const isHelm = (cause: Cause) => /^helm\//i.test(cause.userAgent ?? "");

/** Gives the trees, oldest first, and the tree of each revision. */
export function treesOf(changes: Change[]): { trees: Tree[]; treeOf: Map<number, Tree> } {
  const trees: Tree[] = [];
  const treeOf = new Map<number, Tree>();
  const branchOf = new Map<number, Branch>();
  const bySession = new Map<string, Tree>();
  let request: Change | undefined;

  function treeFor({ cause }: Change): Tree | undefined {
    if (cause.controller) {
      const latest = trees.at(-1);
      return treeOf.get(cause.wokenBy ?? 0) ?? (latest?.first.cause.controller ? latest : undefined);
    }
    if (cause.session) return bySession.get(cause.session);
    if (!request || !isHelm(cause) || !isHelm(request.cause)) return treeOf.get(cause.first);
    return Date.parse(cause.time) - Date.parse(request.cause.time) < helmPause
      ? treeOf.get(request.revision)
      : undefined;
  }

  for (const change of changes) {
    const { revision, cause, uid } = change;
    let tree = treeFor(change);
    if (!tree) {
      tree = { first: change, last: revision, size: 0, branches: [], byUid: new Map() };
      trees.push(tree);
      if (cause.session) bySession.set(cause.session, tree);
    }
    let branch = tree.byUid.get(uid);
    if (branch) branch.changes.push(change);
    else {
      branch = { changes: [change], branches: [] };
      tree.byUid.set(uid, branch);
      (branchOf.get(cause.wokenBy ?? 0) ?? tree).branches.push(branch);
    }
    tree.last = revision;
    tree.size++;
    treeOf.set(revision, tree);
    branchOf.set(revision, branch);
    if (!cause.controller) request = change;
  }
  return { trees, treeOf };
}
