package check

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kubepen/kubepen/server/internal/pages"
)

// This file gives a page's commands the files that its site publishes, and no others. The page may be a stranger's.

// published is a folder of the disk, without its hidden files and links: a checkout keeps tokens in .git and .env.
type published string

func (p published) open() (*os.Root, error) {
	if !filepath.IsLocal(string(p)) {
		return os.OpenRoot(string(p))
	}
	// A folder of the checkout may itself be a link that leaves it.
	here, err := os.OpenRoot(".")
	if err != nil {
		return nil, err
	}
	defer here.Close()
	return here.OpenRoot(string(p))
}

func (p published) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) || strings.Contains(name, `\`) {
		return nil, fmt.Errorf("%s is not a path in %s", name, p)
	}
	root, err := p.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for part := name; part != "."; part = path.Dir(part) {
		info, err := root.Lstat(part)
		switch {
		case err != nil:
			return nil, err
		case strings.HasPrefix(path.Base(part), "."), !info.IsDir() && !info.Mode().IsRegular():
			return nil, fmt.Errorf("%s is hidden, a link or a device, and commands get none of those", part)
		case info.Size() > maxPageBytes:
			return nil, fmt.Errorf("%s is over the limit of %d MiB", part, maxPageBytes>>20)
		}
	}
	return root.Open(name)
}

// within gives a file's path in a folder, if it is there.
func within(folder, file string) (string, bool) {
	// An error leaves a path empty, which is in no folder.
	folder, _ = filepath.Abs(folder)
	file, _ = filepath.Abs(file)
	inside, _ := filepath.Rel(folder, file)
	return filepath.ToSlash(inside), filepath.IsLocal(inside)
}

// locate finds on the disk what a browser would fetch from the site. It also gives the folder that this belongs in.
func (r *pageRun) locate(name string) (file, site string, err error) {
	address, err := url.Parse(name)
	if err != nil {
		return "", "", err
	}
	if address.Scheme != "" || address.Host != "" {
		return "", "", errors.New("check fetches nothing from a network: keep the file with the site, and name it by its path")
	}
	if path.IsAbs(address.Path) {
		base := strings.TrimSuffix(path.Clean("/"+r.Base), "/") + "/"
		inside, ok := strings.CutPrefix(path.Clean(address.Path)+"/", base)
		if !ok {
			return "", "", fmt.Errorf("it is outside the site's base %s", base)
		}
		return filepath.Join(r.Root, filepath.FromSlash(inside)), filepath.Clean(r.Root), nil
	}
	site = r.folder
	if _, ok := within(r.Root, r.name); ok {
		site = r.Root
	}
	return filepath.Join(filepath.Dir(r.name), filepath.FromSlash(address.Path)), filepath.Clean(site), nil
}

// publish gives a URL of the site as a path in its published files.
func (r *pageRun) publish(name string) (published, string, error) {
	file, site, err := r.locate(name)
	if err != nil {
		return "", "", err
	}
	inside, ok := within(site, file)
	if !ok {
		return "", "", fmt.Errorf("it is outside %s, and commands get only the site's files: --root says where those are", site)
	}
	return published(site), inside, nil
}

// mirrors gives the folder for each address that a cluster's steps or the command line name.
func (r *pageRun) mirrors(steps []pages.Example) (map[string]fs.FS, error) {
	folders := map[string]fs.FS{}
	for _, step := range steps {
		for _, mirror := range step.Mirror {
			prefix, name, _ := strings.Cut(mirror, "=")
			if _, isOverridden := r.Mirrors[prefix]; isOverridden || step.Error != "" {
				continue
			}
			site, inside, err := r.publish(name)
			if err == nil {
				_, err = fs.ReadDir(site, inside)
			}
			if err == nil {
				folders[prefix], err = fs.Sub(site, inside)
			}
			if err != nil {
				return nil, fmt.Errorf("the folder %s for %s cannot be read: %w", name, prefix, err)
			}
		}
	}
	for prefix, folder := range r.Mirrors {
		folders[prefix] = published(filepath.Clean(folder))
		if _, err := fs.ReadDir(folders[prefix], "."); err != nil {
			return nil, fmt.Errorf("the folder %s for %s cannot be read: %w", folder, prefix, err)
		}
	}
	return folders, nil
}
