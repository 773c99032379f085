//go:build wasip1

package process

// This file has the calls of WASI that are about a process and its open files. Each gives an errno.

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"
	_ "unsafe" // For nanotime.

	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
	"github.com/kubepen/kubepen/wasm/terminal/internal/host"
)

// current is the process that is being stepped.
var current *process

//go:wasmexport enter
func Enter(id int32) {
	found, _ := running.Load(int(id))
	current = found.(*process)
}

var wire = binary.LittleEndian

func put32(address, value uint32)        { host.Poke(address, wire.AppendUint32(nil, value)) }
func put64(address uint32, value uint64) { host.Poke(address, wire.AppendUint64(nil, value)) }

// errnoOf has WASI's numbers, since this instance is a WASI program too.
func errnoOf(err error) uint32 {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return uint32(errno)
	}
	switch {
	case err == nil || err == io.EOF: //nolint:errorlint // A reader gives io.EOF itself.
		return 0
	case errors.Is(err, io.ErrClosedPipe):
		return uint32(syscall.EPIPE)
	}
	return uint32(syscall.EIO)
}

// using calls use with an open file of the type that it takes.
func using[File any](fd int32, use func(File) error) uint32 {
	open, ok := current.open[fd].(File)
	if !ok {
		return uint32(syscall.EBADF)
	}
	return errnoOf(use(open))
}

//go:wasmexport wasi_proc_exit
func ProcExit(status uint32) { current.status = new(int(status & 0xff)) }

//go:linkname nanotime runtime.nanotime
func nanotime() int64

//go:wasmexport wasi_clock_time_get
func ClockTimeGet(clock uint32, _ uint64, result uint32) uint32 {
	const wall = 0
	switch {
	case clock == wall:
		put64(result, uint64(current.Clock.Now().UnixNano()))
	case current.virtual != nil:
		put64(result, uint64(current.virtual.now()))
	default:
		put64(result, uint64(nanotime()))
	}
	return 0
}

//go:wasmexport wasi_random_get
func RandomGet(address, size uint32) uint32 {
	data := make([]byte, size)
	_, err := io.ReadFull(current.chance, data)
	host.Poke(address, data)
	return errnoOf(err)
}

// transfer moves bytes to or from the first buffer of a list. Go never gives more than one.
func transfer(buffers, result uint32, isRead bool, move func([]byte) (int, error)) error {
	buffer := host.Peek(buffers, 8)
	address, size := wire.Uint32(buffer), wire.Uint32(buffer[4:])
	var data []byte
	if isRead {
		data = make([]byte, min(size, 1<<20))
	} else {
		data = host.Peek(address, size)
	}
	n, err := move(data)
	if isRead {
		host.Poke(address, data[:n])
	}
	put32(result, uint32(n))
	return err
}

//go:wasmexport wasi_fd_read
func FdRead(fd int32, buffers, _, result uint32) uint32 {
	return using(fd, func(open file) error { return transfer(buffers, result, true, open.Read) })
}

//go:wasmexport wasi_fd_write
func FdWrite(fd int32, buffers, _, result uint32) uint32 {
	return using(fd, func(open file) error { return transfer(buffers, result, false, open.Write) })
}

//go:wasmexport wasi_fd_pread
func FdPread(fd int32, buffers, _ uint32, offset int64, result uint32) uint32 {
	return using(fd, func(open *files.File) error {
		return transfer(buffers, result, true, func(into []byte) (int, error) { return open.ReadAt(into, offset) })
	})
}

//go:wasmexport wasi_fd_pwrite
func FdPwrite(fd int32, buffers, _ uint32, offset int64, result uint32) uint32 {
	return using(fd, func(open *files.File) error {
		return transfer(buffers, result, false, func(data []byte) (int, error) { return open.WriteAt(data, offset) })
	})
}

//go:wasmexport wasi_fd_seek
func FdSeek(fd int32, offset int64, whence, result uint32) uint32 {
	return using(fd, func(open *files.File) error {
		position, err := open.Seek(offset, int(whence))
		put64(result, uint64(position))
		return err
	})
}

//go:wasmexport wasi_fd_filestat_set_size
func FdFilestatSetSize(fd int32, size int64) uint32 {
	return using(fd, func(open *files.File) error { return open.Truncate(size) })
}

//go:wasmexport wasi_fd_close
func FdClose(fd int32) uint32 {
	return using(fd, func(open file) error {
		if fd > host.PauseFile {
			delete(current.open, fd)
		}
		return open.Close()
	})
}

//go:wasmexport wasi_fd_sync
func FdSync(int32) uint32 { return 0 }

// Every file is non-blocking, whatever a process asks.
//
//go:wasmexport wasi_fd_fdstat_set_flags
func FdFdstatSetFlags(int32, uint32) uint32 { return 0 }

//go:wasmexport wasi_fd_fdstat_get
func FdFdstatGet(_ int32, result uint32) uint32 {
	host.Poke(result, []byte{syscall.FILETYPE_UNKNOWN, 0, syscall.FDFLAG_NONBLOCK, 23: 0})
	return 0
}

//go:wasmexport wasi_fd_filestat_get
func FdFilestatGet(fd int32, result uint32) uint32 {
	return using(fd, func(open file) error {
		stored, isStored := open.(interface{ Stat() (fs.FileInfo, error) })
		if !isStored {
			putStat(result, syscall.FILETYPE_CHARACTER_DEVICE, 0, 0, time.Unix(0, 0))
			return nil
		}
		info, err := stored.Stat()
		if err == nil {
			putInfo(result, info)
		}
		return err
	})
}

func typeOf(isFolder bool) byte {
	if isFolder {
		return syscall.FILETYPE_DIRECTORY
	}
	return syscall.FILETYPE_REGULAR_FILE
}

func putInfo(address uint32, info fs.FileInfo) {
	inode, _ := info.Sys().(uint64)
	putStat(address, typeOf(info.IsDir()), inode, info.Size(), info.ModTime())
}

func putStat(address uint32, kind byte, inode uint64, size int64, changed time.Time) {
	const device, links = 1, 1
	var stat []byte
	moment := uint64(changed.UnixNano())
	for _, field := range []uint64{device, inode, uint64(kind), links, uint64(size), moment, moment, moment} {
		stat = wire.AppendUint64(stat, field)
	}
	host.Poke(address, stat)
}
