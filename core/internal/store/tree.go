package store

import (
	"hash/maphash"
	"slices"
)

// node is the root of an immutable treap of entries, ordered by path. A change copies only the nodes on
// its way down, which makes a snapshot or a fork free. The counts give a page its remainingItemCount
// without a walk. Nil is the empty tree.
type node struct {
	entry       *Entry
	left, right *node
	priority    uint32
	count       int32
}

var prioritySeed = maphash.MakeSeed()

func priorityOf(entry *Entry) uint32 { return uint32(maphash.String(prioritySeed, entry.path)) }

func (n *node) len() int {
	if n == nil {
		return 0
	}
	return int(n.count)
}

func (n *node) withChildren(left, right *node) *node {
	return &node{n.entry, left, right, n.priority, int32(left.len() + right.len() + 1)}
}

func (n *node) get(path string) *Entry {
	for n != nil {
		switch {
		case path < n.entry.path:
			n = n.left
		case path > n.entry.path:
			n = n.right
		default:
			return n.entry
		}
	}
	return nil
}

func (n *node) put(entry *Entry) *node {
	switch {
	case n == nil:
		return &node{entry: entry, priority: priorityOf(entry), count: 1}
	case entry.path < n.entry.path:
		left := n.left.put(entry)
		if left.priority > n.priority {
			return left.withChildren(left.left, n.withChildren(left.right, n.right))
		}
		return n.withChildren(left, n.right)
	case entry.path > n.entry.path:
		right := n.right.put(entry)
		if right.priority > n.priority {
			return right.withChildren(n.withChildren(n.left, right.left), right.right)
		}
		return n.withChildren(n.left, right)
	default:
		return &node{entry, n.left, n.right, n.priority, n.count}
	}
}

func (n *node) remove(path string) *node {
	switch {
	case n == nil:
		return nil
	case path < n.entry.path:
		return n.withChildren(n.left.remove(path), n.right)
	case path > n.entry.path:
		return n.withChildren(n.left, n.right.remove(path))
	default:
		return join(n.left, n.right)
	}
}

// join makes one tree of two, where every path in low is before every path in high.
func join(low, high *node) *node {
	switch {
	case low == nil:
		return high
	case high == nil:
		return low
	case low.priority > high.priority:
		return low.withChildren(low.left, join(low.right, high))
	default:
		return high.withChildren(join(low, high.left), high.right)
	}
}

// countBefore counts the entries whose path is before this one.
func (n *node) countBefore(path string) (count int) {
	for n != nil {
		if n.entry.path < path {
			count += n.left.len() + 1
			n = n.right
		} else {
			n = n.left
		}
	}
	return count
}

// walk yields the entries with from <= path < to in order, and reports whether yield wants more.
func (n *node) walk(from, to string, yield func(*Entry) bool) bool {
	switch {
	case n == nil:
		return true
	case n.entry.path < from:
		return n.right.walk(from, to, yield)
	case n.entry.path >= to:
		return n.left.walk(from, to, yield)
	default:
		return n.left.walk(from, to, yield) && yield(n.entry) && n.right.walk(from, to, yield)
	}
}

// treeOf returns the tree of entries that are in order. Putting them one at a time would copy a path for each.
func treeOf(entries []*Entry) *node {
	priorities := make([]uint32, len(entries))
	for i, entry := range entries {
		priorities[i] = priorityOf(entry)
	}
	var build func(from, to int) *node
	build = func(from, to int) *node {
		if from == to {
			return nil
		}
		top := from + slices.Index(priorities[from:to], slices.Max(priorities[from:to]))
		return &node{entries[top], build(from, top), build(top+1, to), priorities[top], int32(to - from)}
	}
	return build(0, len(entries))
}
