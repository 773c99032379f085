// Package files holds the shell's files, in memory. Paths are absolute and use slashes. There are no links and no
// owners, and permissions are kept but not enforced. Every error is an *fs.PathError that holds a syscall.Errno.
package files

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A tree that would grow past one of these limits gives ENOSPC.
const (
	MaxBytes = 64 << 20
	MaxFiles = 20_000
)

const maxPath = 4096

// Tree is safe for goroutines. A new one holds /dev/null, /dev/zero, /dev/urandom and the empty folder /dev/fd.
type Tree struct {
	mu           sync.Mutex
	now          func() time.Time
	root         *node
	bytes, count int
	lastInode    uint64
	changed      map[string]bool
}

type node struct {
	name string
	// parent is nil for the root, and for what has been removed.
	parent   *node
	inode    uint64
	mode     fs.FileMode
	modified time.Time
	data     []byte
	children map[string]*node
	// opened counts the open files, which keep a removed node's data.
	opened int
}

// New makes a tree whose files take their times from now.
func New(now func() time.Time) *Tree {
	t := &Tree{now: now, lastInode: 1, changed: map[string]bool{}}
	t.root = &node{name: "/", inode: 1, mode: fs.ModeDir | 0o755, modified: now(), children: map[string]*node{}}
	dev, _ := t.create(t.root, "dev", fs.ModeDir|0o755) // An empty tree has room.
	_, _ = t.create(dev, "fd", fs.ModeDir|0o755)
	for _, name := range []string{"null", "zero", "urandom"} {
		_, _ = t.create(dev, name, fs.ModeDevice|fs.ModeCharDevice|0o666)
	}
	return t
}

// at calls do, under the lock, with the folder that holds the path and with the path's node, which may be nil.
func (t *Tree) at(op, name string, do func(folder *node, base string, n *node) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	folder, base, n, err := t.find(name)
	if err == nil {
		err = do(folder, base, n)
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

// existing is like at, for a path that must exist.
func (t *Tree) existing(op, name string, do func(*node) error) error {
	return t.at(op, name, func(_ *node, _ string, n *node) error {
		if n == nil {
			return syscall.ENOENT
		}
		return do(n)
	})
}

func (t *Tree) find(name string) (folder *node, base string, n *node, err error) {
	if name == "" {
		return nil, "", nil, syscall.ENOENT
	}
	if !path.IsAbs(name) || len(name) > maxPath || strings.Contains(name, "\x00") {
		return nil, "", nil, syscall.EINVAL
	}
	n = t.root
	for base = range strings.FieldsFuncSeq(path.Clean(name), func(r rune) bool { return r == '/' }) {
		if n == nil {
			return nil, "", nil, syscall.ENOENT
		}
		if !n.mode.IsDir() {
			return nil, "", nil, syscall.ENOTDIR
		}
		folder, n = n, n.children[base]
	}
	if n != nil && !n.mode.IsDir() && strings.HasSuffix(name, "/") {
		return nil, "", nil, syscall.ENOTDIR
	}
	return folder, base, n, nil
}

func (t *Tree) create(folder *node, base string, mode fs.FileMode) (*node, error) {
	if t.count >= MaxFiles {
		return nil, syscall.ENOSPC
	}
	t.count++
	t.lastInode++
	n := &node{inode: t.lastInode, mode: mode, modified: t.now()}
	if mode.IsDir() {
		n.children = map[string]*node{}
	}
	t.attach(n, folder, base)
	return n, nil
}

func (t *Tree) attach(n, folder *node, base string) {
	n.parent, n.name = folder, strings.Clone(base)
	folder.children[n.name], folder.modified = n, t.now()
	n.walk(t.note)
}

func (t *Tree) detach(n *node) {
	n.walk(t.note)
	delete(n.parent.children, n.name)
	n.parent.modified, n.parent = t.now(), nil
}

func (t *Tree) discard(n *node) {
	t.detach(n)
	n.walk(func(n *node) {
		t.count--
		n.parent = nil
		t.release(n)
	})
}

// release frees the data of a node that is neither in the tree nor open.
func (t *Tree) release(n *node) {
	if n.parent == nil && n.opened == 0 {
		t.bytes -= len(n.data)
		n.data = nil
	}
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

func (t *Tree) note(n *node) {
	name := ""
	for ; n.parent != nil; n = n.parent {
		name = "/" + n.name + name
	}
	if n == t.root && name != "" && !strings.HasPrefix(name+"/", "/dev/") {
		t.changed[name] = true
	}
}

// Changes gives, sorted, the paths outside /dev that were made, changed or removed since the last call.
func (t *Tree) Changes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	names := slices.Sorted(maps.Keys(t.changed))
	t.changed = map[string]bool{}
	return names
}

// Stat describes a file or folder. Sys gives its inode number, as a uint64.
func (t *Tree) Stat(name string) (described fs.FileInfo, err error) {
	err = t.existing("stat", name, func(n *node) error {
		described = n.describe()
		return nil
	})
	return described, err
}

// ReadDir lists a folder by name.
func (t *Tree) ReadDir(name string) (entries []fs.DirEntry, err error) {
	err = t.existing("readdir", name, func(n *node) error {
		if !n.mode.IsDir() {
			return syscall.ENOTDIR
		}
		for _, base := range slices.Sorted(maps.Keys(n.children)) {
			entries = append(entries, fs.FileInfoToDirEntry(n.children[base].describe()))
		}
		return nil
	})
	return entries, err
}

// Mkdir makes a folder in one that exists.
func (t *Tree) Mkdir(name string, perm fs.FileMode) error {
	return t.at("mkdir", name, func(folder *node, base string, n *node) error {
		if n != nil {
			return syscall.EEXIST
		}
		_, err := t.create(folder, base, fs.ModeDir|perm.Perm())
		return err
	})
}

// MkdirAll makes a folder and those above it, unless they exist.
func (t *Tree) MkdirAll(name string, perm fs.FileMode) error {
	err := t.Mkdir(name, perm)
	if os.IsNotExist(err) && name != "" {
		if err = t.MkdirAll(path.Dir(path.Clean(name)), perm); err == nil {
			err = t.Mkdir(name, perm)
		}
	}
	if os.IsExist(err) {
		return t.existing("mkdir", name, func(n *node) error {
			if !n.mode.IsDir() {
				return syscall.ENOTDIR
			}
			return nil
		})
	}
	return err
}

// isFixed is true of the root and of what a new tree holds, none of which can be moved or removed.
func (n *node) isFixed() bool { return n.inode <= 6 }

// Remove removes a file or an empty folder.
func (t *Tree) Remove(name string) error { return t.remove(name, false) }

// RemoveAll removes a path with all that it holds. It is no error if there is nothing.
func (t *Tree) RemoveAll(name string) error {
	if err := t.remove(name, true); !os.IsNotExist(err) {
		return err
	}
	return nil
}

func (t *Tree) remove(name string, withContent bool) error {
	return t.existing("remove", name, func(n *node) error {
		if len(n.children) > 0 && !withContent {
			return syscall.ENOTEMPTY
		}
		if n.isFixed() {
			return syscall.EINVAL
		}
		t.discard(n)
		return nil
	})
}

// Rename moves a file or folder. It replaces a file with a file, and an empty folder with a folder.
func (t *Tree) Rename(from, to string) error {
	return t.existing("rename", from, func(n *node) error {
		folder, base, old, err := t.find(to)
		if err != nil || old == n {
			return err
		}
		if n.isFixed() || strings.HasPrefix(path.Clean(to), path.Clean(from)+"/") {
			return syscall.EINVAL
		}
		switch {
		case old == nil:
		case old.mode.IsDir() && !n.mode.IsDir():
			return syscall.EISDIR
		case !old.mode.IsDir() && n.mode.IsDir():
			return syscall.ENOTDIR
		case len(old.children) > 0:
			return syscall.ENOTEMPTY
		case old.isFixed():
			return syscall.EINVAL
		default:
			t.discard(old)
		}
		t.detach(n)
		t.attach(n, folder, base)
		return nil
	})
}

// Chmod sets the permission bits.
func (t *Tree) Chmod(name string, perm fs.FileMode) error {
	return t.existing("chmod", name, func(n *node) error {
		n.mode = n.mode.Type() | perm.Perm()
		t.note(n)
		return nil
	})
}

// Touch sets the time of the last change to now.
func (t *Tree) Touch(name string) error {
	return t.existing("touch", name, func(n *node) error {
		n.modified = t.now()
		return nil
	})
}

// ReadFile gives a copy of a file's content.
func (t *Tree) ReadFile(name string) (data []byte, err error) {
	err = t.existing("read", name, func(n *node) error {
		if n.mode.IsDir() {
			return syscall.EISDIR
		}
		data = append([]byte{}, n.data...)
		return nil
	})
	return data, err
}

// WriteFile makes a file or replaces its content. If the data does not fit, nothing changes.
func (t *Tree) WriteFile(name string, data []byte, perm fs.FileMode) error {
	return t.at("write", name, func(folder *node, base string, n *node) (err error) {
		if n == nil {
			if t.bytes+len(data) > MaxBytes {
				return syscall.ENOSPC
			}
			if n, err = t.create(folder, base, perm.Perm()); err != nil {
				return err
			}
		}
		if err = t.resize(n, int64(len(data))); err == nil {
			copy(n.data, data)
		}
		return err
	})
}
