package build

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubepen/kubepen/core"
)

const aggregatedDiscovery = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

// buildDocuments gives a new cluster's discovery and OpenAPI, each under its path with ".json" added. Pages read
// them before the engine has loaded, and the engine fetches them so that it need not hold their prose.
func buildDocuments(ctx context.Context, options Options) (Files, error) {
	kept := filepath.Join(options.Root, ".cache", "engine", "documents")
	if options.ReuseEngine {
		return Read(os.DirFS(kept))
	}
	cluster, err := core.New(core.Options{Controllers: core.ModeNone})
	if err != nil {
		return nil, err
	}
	defer cluster.Close()

	documents := Files{}
	get := func(path, accept string) error {
		request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/"+path, nil)
		request.Header.Set("Accept", accept)
		answer := httptest.NewRecorder()
		cluster.ServeHTTP(answer, request)
		if answer.Code != http.StatusOK {
			return fmt.Errorf("a new cluster answers /%s with %d: %s", path, answer.Code, answer.Body)
		}
		documents[path+".json"] = answer.Body.Bytes()
		return nil
	}
	for path, accept := range map[string]string{
		"api": aggregatedDiscovery, "apis": aggregatedDiscovery,
		"openapi/v2": "application/json", "openapi/v3": "application/json",
	} {
		if err := get(path, accept); err != nil {
			return nil, err
		}
	}
	var index struct {
		Paths map[string]json.RawMessage `json:"paths"`
	}
	if err := json.Unmarshal(documents["openapi/v3.json"], &index); err != nil {
		return nil, fmt.Errorf("reading /openapi/v3: %w", err)
	}
	for path := range index.Paths {
		if err := get("openapi/v3/"+path, "application/json"); err != nil {
			return nil, err
		}
	}
	return documents, documents.Replace(kept)
}

// addDocuments adds discovery as plain files, which the playground's first paint reads. The OpenAPI documents repeat
// each other, so they go into one packed file, which is smaller than two of them would be alone.
func (b *bundler) addDocuments(documents Files, loaded map[string]string) error {
	var together []byte
	places := map[string][2]int{}
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		if !strings.HasPrefix(name, "openapi/") {
			loaded[name] = b.site.AddAsset(name, documents[name])
			continue
		}
		places[name] = [2]int{len(together), len(together) + len(documents[name])}
		together = append(together, documents[name]...)
	}
	packed, err := compressOnce(b.ctx, b.root, xzScript, filepath.Join(b.root, ".cache", "engine"), ".openapi", together)
	if err != nil {
		return err
	}
	loaded["openapi"] = b.site.AddAsset("openapi.json.xz", packed)
	list, _ := json.Marshal(places) // Strings and numbers always marshal.
	return b.generate("kubepen-openapi", fmt.Sprintf("export const places = %s;", list))
}
