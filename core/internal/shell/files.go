package shell

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// errno is worded as Linux words it, whatever the host is.
type errno string

func (e errno) Error() string { return string(e) }

const (
	errMissing  errno = "No such file or directory"
	errExists   errno = "File exists"
	errIsDir    errno = "Is a directory"
	errNotDir   errno = "Not a directory"
	errReadOnly errno = "Read-only file system"
	errNoSpace  errno = "No space left on device"
	errBusy     errno = "Device or resource busy"
	errTooLong  errno = "File name too long"
	errBadFile  errno = "Bad file descriptor"
	errDenied   errno = "Permission denied"
)

// Files is what one container sees: its own files, and the volumes mounted on them.
type Files struct {
	root     *node
	mounts   map[string]mount
	readOnly bool
}

type mount struct {
	node     *node
	readOnly bool
}

// Image says how much of a container's own files can be known without its image.
type Image int

const (
	// AnyImage may have any file, and its program may make more.
	AnyImage Image = iota
	// QuietImage may have any file, but /tmp holds only what scripts put there.
	QuietImage
	// BareImage has only an operating system's files.
	BareImage
)

// NewFiles returns the files of a container that has mounted nothing.
func NewFiles(image Image) *Files {
	root := NewVolume().root
	root.mode, root.partial = fs.ModeDir|0o755, image != BareImage
	for _, dir := range []string{"bin", "dev", "etc", "lib", "proc", "run", "sbin", "sys", "usr/bin", "usr/local/bin", "usr/share", "var"} {
		root.descend(split(dir), true)
	}
	for _, dir := range []string{"home", "mnt", "opt", "root", "var/log", "var/tmp"} {
		root.descend(split(dir), image != BareImage)
	}
	root.attach("tmp", &node{mode: fs.ModeDir | fs.ModeSticky | 0o777, partial: image == AnyImage})
	root.children["dev"].attach("null", &node{mode: fs.ModeDevice | fs.ModeCharDevice | 0o666})
	root.children["dev"].attach("shm", &node{mode: fs.ModeDir | fs.ModeSticky | 0o777, partial: image == AnyImage})
	return &Files{root: root, mounts: map[string]mount{}}
}

func (f *Files) ensureDir(name string) {
	disk.Lock()
	defer disk.Unlock()
	if _, err := f.find(name); err != nil {
		f.root.descend(split(name), true)
	}
}

// SetReadOnly refuses writes outside the volumes.
func (f *Files) SetReadOnly() {
	disk.Lock()
	defer disk.Unlock()
	f.readOnly = true
}

// SetPartial says that a program which is not run might have written wherever the container can write.
func (f *Files) SetPartial() {
	disk.Lock()
	defer disk.Unlock()
	f.root.volume.isPartial = true
	for _, m := range f.mounts {
		m.node.volume.isPartial = m.node.volume.isPartial || !m.readOnly
	}
}

// Mount shows a volume, or its subPath, at a path. A missing subPath becomes a directory.
func (f *Files) Mount(at string, v *Volume, subPath string, readOnly bool) error {
	disk.Lock()
	defer disk.Unlock()
	n := v.root
	for _, part := range split(subPath) {
		if part == ".." || !n.mode.IsDir() {
			return fmt.Errorf("subPath %q is not a path in the volume", subPath)
		}
		if n.children[part] == nil {
			n.attach(part, &node{mode: v.root.mode, modified: v.root.modified})
		}
		n = n.children[part]
	}
	return f.bind(at, mount{n, readOnly})
}

func (f *Files) bind(at string, m mount) error {
	at = path.Join("/", at)
	if at == "/" {
		return errors.New("a volume cannot be mounted at /")
	}
	// The way to a mount is kept in the container's own tree, and shows through other mounts.
	f.root.descend(split(at), f.root.partial)
	f.mounts[at] = m
	return nil
}

// WriteFile gives the container a file of its own, even where it cannot write.
func (f *Files) WriteFile(name string, data []byte, mode fs.FileMode) error {
	disk.Lock()
	defer disk.Unlock()
	return f.bind(name, mount{node: &node{volume: f.root.volume, mode: mode.Perm(), data: bytes.Clone(data)}})
}

// ReadFile returns a copy of a file.
func (f *Files) ReadFile(name string) ([]byte, error) {
	disk.Lock()
	defer disk.Unlock()
	p, err := f.find(name)
	if err == nil && p.node.mode.IsDir() {
		err = errIsDir
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return bytes.Clone(p.node.data), nil
}

// place is where a path leads. If only its last part is missing, parent is still set.
type place struct {
	path              string
	parent, node      *node
	readOnly, mounted bool
	// unknown says that the path is missing here, but may be in the image.
	unknown bool
}

func (f *Files) child(dir place, name string) place {
	p := place{path: path.Join(dir.path, name), parent: dir.node, readOnly: dir.readOnly}
	if m, ok := f.mounts[p.path]; ok {
		p.node, p.readOnly, p.mounted = m.node, m.readOnly, true
		return p
	}
	n, known := dir.node.children[name]
	if n == nil && dir.node.volume != f.root.volume {
		n = f.own(p.path)
	}
	p.node, p.unknown = n, n == nil && !known && dir.node.isPartial()
	return p
}

// own finds the directory of the container's own tree that leads to a mount.
func (f *Files) own(name string) *node {
	for at := range f.mounts {
		if strings.HasPrefix(at, name+"/") {
			return f.root.descend(split(name), true)
		}
	}
	return nil
}

// find resolves an absolute path. The caller holds disk.
func (f *Files) find(name string) (place, error) {
	if len(name) > 1024 {
		return place{}, errTooLong
	}
	p, parts := place{path: "/", node: f.root, readOnly: f.readOnly, mounted: true}, split(path.Clean(name))
	for i, part := range parts {
		if !p.node.mode.IsDir() {
			return place{}, errNotDir
		}
		if p = f.child(p, part); p.node == nil {
			if i < len(parts)-1 {
				p.parent = nil
			}
			return p, errMissing
		}
	}
	return p, nil
}

func (f *Files) list(dir place) []info {
	var names []string
	for name := range dir.node.children {
		names = append(names, name)
	}
	for at := range f.mounts {
		if rest, ok := strings.CutPrefix(at, strings.TrimSuffix(dir.path, "/")+"/"); ok {
			names = append(names, split(rest)[0])
		}
	}
	slices.Sort(names)
	var infos []info
	for _, name := range slices.Compact(names) {
		if p := f.child(dir, name); p.node != nil {
			infos = append(infos, p.info())
		}
	}
	return infos
}

// info is a copy of what is known of a file, which needs no lock.
type info struct {
	place
	mode      fs.FileMode
	size      int
	modified  time.Time
	uid, gid  int64
	isPartial bool
}

func (p place) info() info {
	n := p.node
	i := info{place: p, isPartial: n.isPartial(), mode: n.mode, size: len(n.data), modified: n.modified, uid: n.uid, gid: n.gid}
	if n.volume.group != 0 {
		i.gid = n.volume.group
	}
	if n.mode.IsDir() {
		i.size = 4096
	}
	return i
}

func (i info) Name() string       { return path.Base(i.path) }
func (i info) Size() int64        { return int64(i.size) }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }
