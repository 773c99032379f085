package files

import (
	"errors"
	"path"
	"strings"
	"syscall"
)

// Resolve gives the absolute path of a name that was written in a folder. It keeps a last slash, which asks for a folder.
func Resolve(folder, name string) string {
	if name == "" || path.IsAbs(name) {
		return name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}

// Reason words an error as the C library does, without its path. Go's own words differ between systems.
func Reason(err error) string {
	number, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err.Error()
	}
	if number == syscall.EBADF {
		return "Bad file descriptor"
	}
	text := number.Error()
	return strings.ToUpper(text[:1]) + text[1:]
}
