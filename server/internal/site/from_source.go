//go:build !site

package site

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/kubepen/kubepen/server/internal/site/build"
)

// Open gives the site. A program from `go install` holds none, so the first call builds it from the module's source
// and keeps it in the user's cache. Progress is told of each long step.
func Open(ctx context.Context, progress io.Writer) (fs.FS, error) {
	kept, err := cacheFolder()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(kept); err != nil {
		if err := buildInto(ctx, kept, progress); err != nil {
			return nil, fmt.Errorf("this kubepen was installed without its site, and building it failed: %w", err)
		}
	}
	return os.DirFS(kept), nil
}

// cacheFolder is named after the program's content, since a build from a checkout may have no version.
func cacheFolder() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	name, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer program.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, program)
	return filepath.Join(cache, "kubepen", fmt.Sprintf("site-%.8x", sum.Sum(nil))), err
}

func buildInto(ctx context.Context, kept string, progress io.Writer) error {
	if _, err := exec.LookPath("npm"); err != nil {
		return errors.New("that needs npm, and there is none on the PATH: install Node.js 20 or later and run this again")
	}
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("that needs Go, and there is none on the PATH")
	}
	source, err := moduleSource(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o755); err != nil {
		return err
	}
	// The module cache is read-only, so the build works on a copy.
	work, err := os.MkdirTemp(filepath.Dir(kept), "building-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	fmt.Fprintf(progress, "Building the site, once, into %s\n", kept)
	if err := copySource(source, work); err != nil {
		return err
	}
	if err := addTerminalSource(ctx, filepath.Join(work, build.TerminalModule)); err != nil {
		return err
	}
	fmt.Fprintln(progress, "Installing its packages with npm.")
	_, err = build.Run(ctx, work, nil, "npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund")
	if err != nil {
		return err
	}
	files, err := build.Site(ctx, build.Options{Root: work, Log: progress})
	if err != nil {
		return err
	}
	finished := filepath.Join(work, "dist")
	if err := files.Write(finished); err != nil {
		return err
	}
	// The folder appears whole or not at all. If another kubepen got there first, its site is as good.
	if err := os.Rename(finished, kept); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// moduleSource finds the source where it was compiled, or else has Go fetch this version of the module.
func moduleSource(ctx context.Context) (string, error) {
	if _, file, _, ok := runtime.Caller(0); ok && filepath.IsAbs(file) {
		root := filepath.Join(filepath.Dir(file), "..", "..", "..")
		if _, err := os.Stat(filepath.Join(root, "package-lock.json")); err == nil {
			return root, nil
		}
	}
	return download(ctx, "")
}

// addTerminalSource fetches the terminal's module, which is in a checkout but not in the main module's download.
func addTerminalSource(ctx context.Context, folder string) error {
	if _, err := os.Stat(folder); err == nil {
		return nil
	}
	source, err := download(ctx, build.TerminalModule)
	if err != nil {
		return err
	}
	return os.CopyFS(folder, os.DirFS(source))
}

// download gives the folder of the module at this place in the repository, at the program's own version.
func download(ctx context.Context, place string) (string, error) {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Sum == "" {
		return "", errors.New("the checkout that it was compiled in cannot be found: use `make install` there")
	}
	answer, err := build.Run(ctx, os.TempDir(), nil, "go", "mod", "download", "-json", path.Join(info.Main.Path, place)+"@"+info.Main.Version)
	if err != nil {
		return "", err
	}
	var module struct{ Dir string }
	err = json.Unmarshal(answer, &module)
	return module.Dir, err
}

func copySource(source, work string) error {
	unneeded := []string{".git", ".cache", "node_modules", "bin", "dist", "docs", "examples", "server"}
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		from, to := filepath.Join(source, entry.Name()), filepath.Join(work, entry.Name())
		switch {
		case slices.Contains(unneeded, entry.Name()):
		case entry.IsDir():
			err = os.CopyFS(to, os.DirFS(from))
		default:
			var content []byte
			if content, err = os.ReadFile(from); err == nil {
				err = os.WriteFile(to, content, 0o644)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
