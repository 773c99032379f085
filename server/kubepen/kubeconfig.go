package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/kubepen/kubepen/core/native/endpoint"
)

// kubeconfigMark tells a file that a killed run left behind from someone's own. kubectl drops comments when
// it rewrites a file, so one that has been merged into loses the mark.
const kubeconfigMark = "# Written by kubepen api, which removes it at its end and replaces it at its next start.\n"

// writeKubeconfig writes a file that only its owner can read, at path or else in a temporary folder.
// It returns the absolute path and a function that removes the file.
func writeKubeconfig(path string, port *endpoint.Endpoint, token string) (string, func(), error) {
	content := append([]byte(kubeconfigMark), port.Kubeconfig(token)...)
	if path == "" {
		folder, err := os.MkdirTemp("", "kubepen-")
		if err != nil {
			return "", nil, fmt.Errorf("writing the kubeconfig: %w", err)
		}
		path = filepath.Join(folder, "kubeconfig")
		return path, func() { os.RemoveAll(folder) }, os.WriteFile(path, content, 0o600)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", nil, err
	}
	if !isReplaceable(path) {
		return "", nil, fmt.Errorf("%s exists and is not a kubeconfig of kubepen's own, so it is left alone: give --kubeconfig a new file", path)
	}
	if err := placeWhole(path, 0o700, func(draft string) error { return os.WriteFile(draft, content, 0o600) }); err != nil {
		return "", nil, fmt.Errorf("writing %s: %w", path, err)
	}
	return path, func() {
		// By now the file may be a later run's, or the user may have added a cluster to it.
		if data, err := os.ReadFile(path); err == nil && onlyServer(data) == port.URL {
			os.Remove(path)
		}
	}, nil
}

// isReplaceable accepts no file, an empty one such as mktemp makes, and one that an earlier run left.
func isReplaceable(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return errors.Is(err, fs.ErrNotExist)
	}
	data, err := os.ReadFile(path)
	return err == nil && (len(data) == 0 || bytes.HasPrefix(data, []byte(kubeconfigMark)) && onlyServer(data) != "")
}

// onlyServer returns the address in a kubeconfig that has one cluster and one user, and otherwise "".
func onlyServer(data []byte) string {
	var config struct {
		Clusters []struct{ Cluster struct{ Server string } }
		Users    []any
	}
	if yaml.Unmarshal(data, &config) != nil || len(config.Clusters) != 1 || len(config.Users) != 1 {
		return ""
	}
	return config.Clusters[0].Cluster.Server
}

// placeWhole renames a file into place once write has made it, because others wait for it to appear and then use it at once.
func placeWhole(path string, folderMode fs.FileMode, write func(draft string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), ".kubepen-"+rand.Text())
	defer os.Remove(draft)
	if err := write(draft); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
