// Release writes the command's archive and the npm tarball to bin/. Run it from the module's root, after
// `make build`.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/kubepen/kubepen/server/internal/site/build"
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var npm struct{ Version string }
	manifest, err := os.ReadFile("package.json")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(manifest, &npm); err != nil {
		return fmt.Errorf("package.json: %w", err)
	}

	files := build.Files{}
	for _, path := range []string{"bin/kubepen", "README.md"} {
		if files[filepath.Base(path)], err = os.ReadFile(path); err != nil {
			return err
		}
	}
	if files[build.NoticesFile], err = build.Notices(ctx, ".", "./server/kubepen"); err != nil {
		return err
	}
	archive := fmt.Sprintf("bin/kubepen-%s-%s-%s.tar.gz", npm.Version, runtime.GOOS, runtime.GOARCH)
	if err := writeArchive(archive, files); err != nil {
		return err
	}
	// The tarball's notices are the site's, in dist/.
	if _, err := build.Run(ctx, ".", nil, "npm", "pack", "--ignore-scripts", "--pack-destination", "bin"); err != nil {
		return err
	}
	fmt.Printf("%s\nbin/kubepen-%s.tgz\n", archive, npm.Version)
	return nil
}

func writeArchive(path string, files build.Files) error {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: name, Size: int64(len(files[name])), Mode: 0o644, ModTime: time.Now().Truncate(time.Second)}
		if name == "kubepen" {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return err
		}
	}
	if err := errors.Join(archive.Close(), compressor.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}
