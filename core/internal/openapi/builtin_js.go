package openapi

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubepen/kubepen/core/internal/store"
)

var loadedHashes store.Memo

func (a Assets) builtInHashes(ctx context.Context) (map[string]string, error) {
	return store.Remember(&loadedHashes, nil, func() (map[string]string, error) {
		var listed index
		if err := a.read(ctx, v3Path, &listed); err != nil {
			return nil, err
		}
		hashes := map[string]string{}
		for group, link := range listed.Paths {
			if isBuiltInPath(group) {
				_, hashes[group], _ = strings.Cut(link.URL, "?hash=")
			}
		}
		return hashes, nil
	})
}

func (a Assets) builtInDocument(ctx context.Context, path string) ([]byte, error) {
	if a == nil {
		return nil, errors.New("the host gave the cluster no Options.Assets")
	}
	name := strings.TrimPrefix(path, "/") + ".json"
	text, err := a(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}
