//go:build wasip1

package process

// This file has the calls of WASI that are about paths and folders. There are no links.

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/host"
)

// folder is an open folder.
type folder struct {
	path string
	info fs.FileInfo
	// entries are read once, so that a process can remove them as it goes.
	entries []fs.DirEntry
}

func (*folder) Read([]byte) (int, error)     { return 0, syscall.EISDIR }
func (*folder) Write([]byte) (int, error)    { return 0, syscall.EISDIR }
func (*folder) Close() error                 { return nil }
func (f *folder) Stat() (fs.FileInfo, error) { return f.info, nil }

// pathOf reads a path that is relative to an open folder. With no folder open beforehand, Go gives -1 for the root.
func pathOf(base int32, address, size uint32) string {
	from := "/"
	if open, ok := current.open[base].(*folder); ok {
		from = open.path
	}
	return path.Join(from, string(host.Peek(address, size)))
}

//go:wasmexport wasi_path_open
func PathOpen(base int32, _, address, size, how uint32, rights, _ uint64, mode, result uint32) uint32 {
	flags := os.O_RDONLY
	if rights&syscall.RIGHT_FD_WRITE != 0 {
		flags = os.O_RDWR
	}
	for bit, flag := range map[uint32]int{syscall.OFLAG_CREATE: os.O_CREATE, syscall.OFLAG_TRUNC: os.O_TRUNC, syscall.OFLAG_EXCL: os.O_EXCL} {
		if how&bit != 0 {
			flags |= flag
		}
	}
	if mode&syscall.FDFLAG_APPEND != 0 {
		flags |= os.O_APPEND
	}
	opened, err := current.openPath(pathOf(base, address, size), flags, how&syscall.OFLAG_DIRECTORY != 0)
	if err == nil {
		current.lastFile++
		current.open[current.lastFile] = opened
		put32(result, uint32(current.lastFile))
	}
	return errnoOf(err)
}

func (p *process) openPath(name string, flags int, mustBeFolder bool) (file, error) {
	if device := p.openDevice(name); device != nil {
		return device, nil
	}
	info, err := p.Files.Stat(name)
	switch {
	case err == nil && info.IsDir() && flags == os.O_RDONLY:
		return &folder{path: name, info: info}, nil
	case err == nil && mustBeFolder:
		return nil, syscall.ENOTDIR
	}
	return p.Files.Open(name, flags, 0o644)
}

//go:wasmexport wasi_fd_readdir
func FdReaddir(fd int32, address, size uint32, from uint64, result uint32) uint32 {
	return using(fd, func(open *folder) (err error) {
		if from == 0 {
			open.entries, err = current.Files.ReadDir(open.path)
		}
		var listed []byte
		for i := from; i < uint64(len(open.entries)) && len(listed) < int(size); i++ {
			entry := open.entries[i]
			// Where the next entry is, an inode number that only has to be other than 0, the name's length and the type.
			listed = wire.AppendUint64(wire.AppendUint64(listed, i+1), i+1)
			listed = wire.AppendUint32(wire.AppendUint32(listed, uint32(len(entry.Name()))), uint32(typeOf(entry.IsDir())))
			listed = append(listed, entry.Name()...)
		}
		listed = listed[:min(len(listed), int(size))]
		host.Poke(address, listed)
		put32(result, uint32(len(listed)))
		return err
	})
}

//go:wasmexport wasi_path_filestat_get
func PathFilestatGet(base int32, _, address, size, result uint32) uint32 {
	name := pathOf(base, address, size)
	if strings.HasPrefix(name, "/dev/std") {
		putStat(result, syscall.FILETYPE_CHARACTER_DEVICE, 0, 0, time.Unix(0, 0))
		return 0
	}
	info, err := current.Files.Stat(name)
	if err == nil {
		putInfo(result, info)
	}
	return errnoOf(err)
}

//go:wasmexport wasi_path_create_directory
func PathCreateDirectory(base int32, address, size uint32) uint32 {
	return errnoOf(current.Files.Mkdir(pathOf(base, address, size), 0o755))
}

//go:wasmexport wasi_path_unlink_file
func PathUnlinkFile(base int32, address, size uint32) uint32 {
	return remove(pathOf(base, address, size), false, syscall.EISDIR)
}

//go:wasmexport wasi_path_remove_directory
func PathRemoveDirectory(base int32, address, size uint32) uint32 {
	return remove(pathOf(base, address, size), true, syscall.ENOTDIR)
}

func remove(name string, isFolder bool, otherwise syscall.Errno) uint32 {
	if info, err := current.Files.Stat(name); err == nil && info.IsDir() != isFolder {
		return uint32(otherwise)
	}
	return errnoOf(current.Files.Remove(name))
}

//go:wasmexport wasi_path_rename
func PathRename(base int32, address, size uint32, newBase int32, newAddress, newSize uint32) uint32 {
	return errnoOf(current.Files.Rename(pathOf(base, address, size), pathOf(newBase, newAddress, newSize)))
}

//go:wasmexport wasi_path_readlink
func PathReadlink(base int32, address, size, _, _, _ uint32) uint32 {
	if _, err := current.Files.Stat(pathOf(base, address, size)); err != nil {
		return errnoOf(err)
	}
	return uint32(syscall.EINVAL)
}
