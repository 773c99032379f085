package files_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestErrorsAreTheSystems(t *testing.T) {
	tree := files.New(time.Now)
	must(t, tree.MkdirAll("/a/b", 0o755), tree.MkdirAll("/c/d", 0o755), tree.WriteFile("/f", nil, 0o644), tree.RemoveAll("/absent"))
	readOnly, err := tree.Open("/f", os.O_RDONLY, 0)
	must(t, err)
	for want, errs := range map[syscall.Errno][]error{
		syscall.ENOENT:    {errorOf(tree.Stat("/absent")), tree.Mkdir("/absent/a", 0), tree.Rename("/f", "/absent/f"), tree.MkdirAll("", 0)},
		syscall.EEXIST:    {tree.Mkdir("/", 0), errorOf(tree.Open("/f", os.O_CREATE|os.O_EXCL, 0))},
		syscall.EISDIR:    {errorOf(tree.ReadFile("/a")), tree.WriteFile("/a", nil, 0), tree.Rename("/f", "/a/b")},
		syscall.ENOTDIR:   {errorOf(tree.ReadDir("/f")), tree.MkdirAll("/f/a", 0), tree.MkdirAll("/f", 0), tree.Rename("/a", "/f")},
		syscall.ENOTEMPTY: {tree.Remove("/a"), tree.Rename("/a", "/c")},
		syscall.EINVAL:    {errorOf(tree.Stat("f")), tree.Rename("/a", "/a/b/c"), tree.Remove("/dev/null"), tree.RemoveAll("/")},
		syscall.EBADF:     {errorOf(readOnly.Write([]byte("a"))), readOnly.Truncate(0)},
	} {
		for i, err := range errs {
			if found, ok := errors.AsType[*fs.PathError](err); !ok || !errors.Is(found.Err, want) {
				t.Errorf("case %d of %v: got %v", i, want, err)
			}
		}
	}
}

func TestAnOpenFileFollowsARename(t *testing.T) {
	tree := files.New(time.Now)
	must(t, tree.Mkdir("/a", 0o755), tree.WriteFile("/dev/null", []byte("lost"), 0))
	file, err := tree.Open("/a/f", os.O_RDWR|os.O_CREATE, 0o644)
	must(t, err)
	changed := func(want ...string) {
		t.Helper()
		if got := tree.Changes(); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	changed("/a", "/a/f")
	must(t, tree.Rename("/a", "/b"))
	changed("/a", "/a/f", "/b", "/b/f")
	must(t, errorOf(file.Write([]byte("abc"))), file.Truncate(1), errorOf(file.WriteAt([]byte("z"), 2)), errorOf(file.Seek(0, io.SeekStart)))
	changed("/b/f")
	must(t, tree.RemoveAll("/b"))
	changed("/b", "/b/f")
	if data, err := io.ReadAll(file); err != nil || string(data) != "a\x00z" {
		t.Errorf("got %q and %v", data, err)
	}
	must(t, errorOf(file.Write([]byte("a"))), file.Close())
	changed()
}

func TestAFullTreeLosesNothing(t *testing.T) {
	tree := files.New(time.Now)
	must(t, tree.WriteFile("/big", make([]byte, files.MaxBytes-1), 0o644), tree.WriteFile("/small", []byte("a"), 0o644))
	err := tree.WriteFile("/small", []byte("bc"), 0o644)
	if data, _ := tree.ReadFile("/small"); !errors.Is(err, syscall.ENOSPC) || string(data) != "a" {
		t.Errorf("got %q and %v", data, err)
	}
	must(t, tree.Remove("/big"), tree.WriteFile("/small", []byte("bc"), 0o644))
	for i := range files.MaxFiles {
		err = tree.Mkdir("/"+strconv.Itoa(i), 0o755)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
}
