package shell

import (
	"bytes"
	"io/fs"
	"strings"
	"sync"
	"time"
)

// disk guards every node. One lock serves because volumes are shared between
// containers in any pattern, and nothing waits while it holds the lock.
var disk sync.Mutex

// File is one file of a volume.
type File struct {
	Data []byte
	Mode fs.FileMode
	UID  int64
	// Load, if it is set, gives the data each time that the file is opened.
	Load func(now time.Time) []byte
}

// Volume is a tree of files that several containers can mount.
type Volume struct {
	root *node
	// used counts what scripts have written, not what Replace has.
	used  int
	group int64
	// isPartial does for all its directories what a node's partial does for one.
	isPartial bool
}

// node is a file, a directory or a device.
type node struct {
	volume   *Volume
	mode     fs.FileMode
	data     []byte
	children map[string]*node
	modified time.Time
	uid, gid int64
	charged  int
	load     func(now time.Time) []byte
	// partial marks a directory in which the image may have files that we lack.
	partial   bool
	followers map[*task]bool
}

// NewVolume returns an empty volume.
func NewVolume() *Volume {
	v := &Volume{}
	v.root = &node{volume: v, mode: fs.ModeDir | 0o777}
	return v
}

// SetGroup gives the volume's files to a Pod's fsGroup.
func (v *Volume) SetGroup(gid int64) {
	disk.Lock()
	defer disk.Unlock()
	v.group = gid
	v.root.mode |= fs.ModeSetgid
}

// SetPartial says that on a real cluster the volume might hold files that it lacks here.
func (v *Volume) SetPartial() {
	disk.Lock()
	defer disk.Unlock()
	v.isPartial = true
}

// Replace makes files, keyed by relative path, the volume's whole content. A
// file that is open, or mounted by subPath, keeps what it had.
func (v *Volume) Replace(files map[string]File, now time.Time) {
	disk.Lock()
	defer disk.Unlock()
	v.root.children, v.root.modified, v.used = nil, now, 0
	for name, file := range files {
		parts := split(name)
		if len(parts) == 0 {
			continue
		}
		last := len(parts) - 1
		n := &node{mode: file.Mode.Perm(), data: bytes.Clone(file.Data), uid: file.UID, load: file.Load, modified: now}
		v.root.descend(parts[:last], false).attach(parts[last], n)
	}
}

func split(name string) []string {
	var parts []string
	for part := range strings.SplitSeq(name, "/") {
		if part != "" && part != "." {
			parts = append(parts, part)
		}
	}
	return parts
}

func (n *node) attach(name string, child *node) *node {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	child.volume = n.volume
	n.children[name] = child
	return child
}

// descend follows parts, and makes each a directory if it is not one.
func (n *node) descend(parts []string, partial bool) *node {
	for _, part := range parts {
		next := n.children[part]
		if next == nil || !next.mode.IsDir() {
			next = n.attach(part, &node{mode: fs.ModeDir | 0o755, modified: n.modified, partial: partial})
		}
		n = next
	}
	return n
}

// charge accounts for a node that is about to hold size bytes.
func (n *node) charge(size int) error {
	size += nodeCost
	if size > n.charged && n.volume.used+size-n.charged > maxVolume {
		return errNoSpace
	}
	n.volume.used += size - n.charged
	n.charged = size
	return nil
}

func (n *node) release() {
	n.volume.used -= n.charged
	n.charged = 0
	for _, child := range n.children {
		if child != nil {
			child.release()
		}
	}
}

func (n *node) isPartial() bool { return n.partial || n.volume.isPartial }

// unlink removes a child. The nil that it leaves in a partial directory
// records that the image does not have the file either.
func (n *node) unlink(name string) {
	n.children[name].release()
	if n.isPartial() && len(n.children) < maxVolume/nodeCost {
		n.children[name] = nil
	} else {
		delete(n.children, name)
	}
}
