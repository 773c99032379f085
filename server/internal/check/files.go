package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/example"
	"github.com/kubepen/kubepen/server/internal/pages"
)

const maxPageBytes = 32 << 20

// found is a page's file, and the folder that the command line named for it.
type found struct{ name, folder string }

// findPages gives each file as it is named, and each folder's pages outside hidden folders and node_modules.
func findPages(paths []string) ([]found, error) {
	var names []found
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			names = append(names, found{root, filepath.Dir(root)})
			continue
		}
		err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return fmt.Errorf("%s: %w", root, err)
			case name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
				if entry.IsDir() {
					return fs.SkipDir
				}
			case !entry.IsDir() && pages.IsPage(name):
				names = append(names, found{filepath.Join(root, name), root})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

func readPage(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxPageBytes+1))
	if len(data) > maxPageBytes {
		err = fmt.Errorf("the page is over the limit of %d MiB", maxPageBytes>>20)
	}
	return data, err
}

// replacePage renames a whole new file into place, so that a full disk or an interrupt cannot cut an author's page.
func replacePage(name string, was, updated []byte) error {
	name, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if now, err := readPage(name); err != nil || !bytes.Equal(now, was) {
		return errors.Join(errors.New("the page changed while its examples ran, so it was not updated"), err)
	}
	file, err := os.CreateTemp(filepath.Dir(name), ".kubepen-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(updated)
	if err = errors.Join(err, file.Chmod(info.Mode().Perm()), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

// setUp applies those of an example's setups that its cluster has not had.
func (r *pageRun) setUp(ctx context.Context, session *example.Session, names []string, applied map[string]bool, isForCommands bool) error {
	if i := slices.Index(names, example.Then); i >= 0 {
		if err := r.setUp(ctx, session, names[:i], applied, isForCommands); err != nil {
			return err
		}
		return r.setUp(ctx, session, names[i+1:], applied, isForCommands)
	}
	var files []manifestfiles.File
	for _, name := range names {
		if applied[name] {
			continue
		}
		data, err := r.readSetup(name, isForCommands)
		if err != nil {
			return fmt.Errorf("the setup %s cannot be read: %w", name, err)
		}
		applied[name] = true
		files = append(files, manifestfiles.File{Name: name, Data: data})
	}
	if _, err := session.Setup(ctx, files); err != nil {
		return fmt.Errorf("the setup was refused: %w", err)
	}
	return nil
}

// readSetup gives commands, which can read a setup back from the cluster, only what the site publishes.
func (r *pageRun) readSetup(name string, isForCommands bool) ([]byte, error) {
	if id, ok := strings.CutPrefix(name, "#"); ok {
		if text, ok := r.page.TextByID(id); ok {
			return []byte(text), nil
		}
		return nil, errors.New("nothing on the page has that id")
	}
	if isForCommands {
		site, inside, err := r.publish(name)
		if err != nil {
			return nil, err
		}
		return fs.ReadFile(site, inside)
	}
	file, _, err := r.locate(name)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(file); err != nil && path.IsAbs(name) {
		return nil, fmt.Errorf("%w (--root and --base say where the site's files are)", err)
	} else if err == nil && info.IsDir() {
		return nil, errors.New("it is a folder, which a browser cannot fetch: name each file")
	}
	files, err := manifestfiles.Read(file)
	if err != nil {
		return nil, err
	}
	return files[0].Data, nil
}
