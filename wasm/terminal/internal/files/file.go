package files

import (
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// File is an open file or folder. It stays usable when its path is renamed or removed.
type File struct {
	tree   *Tree
	node   *node
	name   string
	flag   int
	offset int64
	closed bool
}

// Open takes the flags of [os.OpenFile].
func (t *Tree) Open(name string, flag int, perm fs.FileMode) (f *File, err error) {
	err = t.at("open", name, func(folder *node, base string, n *node) (err error) {
		writes := flag&(os.O_WRONLY|os.O_RDWR) != 0
		switch {
		case n == nil && flag&os.O_CREATE == 0:
			err = syscall.ENOENT
		case n == nil && name[len(name)-1] == '/':
			err = syscall.EISDIR
		case n == nil:
			n, err = t.create(folder, base, perm.Perm())
		case flag&os.O_CREATE != 0 && flag&os.O_EXCL != 0:
			err = syscall.EEXIST
		case writes && n.mode.IsDir():
			err = syscall.EISDIR
		case flag&os.O_TRUNC != 0:
			err = t.resize(n, 0)
		}
		if err == nil {
			n.opened++
			f = &File{tree: t, node: n, name: name, flag: flag}
		}
		return err
	})
	return f, err
}

// resize also marks the node as changed.
func (t *Tree) resize(n *node, size int64) error {
	growth := size - int64(len(n.data))
	switch {
	case n.mode.IsDir():
		return syscall.EISDIR
	case !n.mode.IsRegular():
		return nil
	case size < 0:
		return syscall.EINVAL
	case growth > int64(MaxBytes-t.bytes):
		return syscall.ENOSPC
	case growth < 0:
		n.data = slices.Clone(n.data[:size])
	default:
		n.data = append(n.data, make([]byte, growth)...)
	}
	t.bytes += int(growth)
	n.modified = t.now()
	t.note(n)
	return nil
}

// use calls do under the lock, if the file is open and was opened for that.
func (f *File) use(op string, allowed bool, do func() error) error {
	f.tree.mu.Lock()
	defer f.tree.mu.Unlock()
	var err error = syscall.EBADF
	if allowed && !f.closed {
		err = do()
	}
	if number, ok := err.(syscall.Errno); ok { //nolint:errorlint // Nothing here wraps one.
		return &fs.PathError{Op: op, Path: f.name, Err: number}
	}
	return err
}

func (f *File) writes() bool { return f.flag&(os.O_WRONLY|os.O_RDWR) != 0 }

func (f *File) read(into []byte, offset *int64) (count int, err error) {
	err = f.use("read", f.flag&os.O_WRONLY == 0, func() error {
		switch {
		case f.node.mode.IsDir():
			return syscall.EISDIR
		case *offset < 0:
			return syscall.EINVAL
		case len(into) == 0:
			return nil
		case f.node.isFixed() && f.node.name == "urandom":
			count, _ = rand.Read(into) // It never fails.
			return nil
		case f.node.isFixed() && f.node.name == "zero":
			clear(into)
			count = len(into)
			return nil
		case *offset >= int64(len(f.node.data)):
			return io.EOF
		}
		count = copy(into, f.node.data[*offset:])
		*offset += int64(count)
		return nil
	})
	return count, err
}

func (f *File) write(data []byte, offset *int64) (count int, err error) {
	err = f.use("write", f.writes(), func() error {
		size := int64(len(f.node.data))
		if f.flag&os.O_APPEND != 0 {
			*offset = size
		}
		switch {
		case *offset < 0:
			return syscall.EINVAL
		case *offset > MaxBytes:
			return syscall.ENOSPC
		case len(data) > 0 && f.node.mode.IsRegular():
			if err := f.tree.resize(f.node, max(size, *offset+int64(len(data)))); err != nil {
				return err
			}
			*offset += int64(copy(f.node.data[*offset:], data))
		}
		count = len(data)
		return nil
	})
	return count, err
}

func (f *File) Read(into []byte) (int, error)  { return f.read(into, &f.offset) }
func (f *File) Write(data []byte) (int, error) { return f.write(data, &f.offset) }

// ReadAt gives io.EOF if it cannot fill the slice.
func (f *File) ReadAt(into []byte, offset int64) (int, error) {
	count, err := f.read(into, &offset)
	if err == nil && count < len(into) {
		err = io.EOF
	}
	return count, err
}

// WriteAt fills any gap with zeros.
func (f *File) WriteAt(data []byte, offset int64) (int, error) { return f.write(data, &offset) }

// Seek may go past the end.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	err := f.use("seek", true, func() error {
		switch whence {
		case io.SeekCurrent:
			offset += f.offset
		case io.SeekEnd:
			offset += int64(len(f.node.data))
		}
		if offset < 0 || whence < io.SeekStart || whence > io.SeekEnd {
			return syscall.EINVAL
		}
		f.offset = offset
		return nil
	})
	return offset, err
}

// Truncate sets the size, and leaves the offset.
func (f *File) Truncate(size int64) error {
	return f.use("truncate", f.writes(), func() error { return f.tree.resize(f.node, size) })
}

// Stat is like [Tree.Stat].
func (f *File) Stat() (described fs.FileInfo, err error) {
	err = f.use("stat", true, func() error {
		described = f.node.describe()
		return nil
	})
	return described, err
}

// Close gives back the room of a file that has been removed.
func (f *File) Close() error {
	return f.use("close", true, func() error {
		f.closed = true
		f.node.opened--
		f.tree.release(f.node)
		return nil
	})
}
