package openapi

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/kubepen/kubepen/core/internal/catalog"
)

// swagger is an OpenAPI v2 document, read only as deeply as joining two needs.
type swagger struct {
	Swagger             json.RawMessage            `json:"swagger"`
	Info                json.RawMessage            `json:"info"`
	Paths               map[string]json.RawMessage `json:"paths"`
	Definitions         map[string]json.RawMessage `json:"definitions"`
	Parameters          map[string]json.RawMessage `json:"parameters"`
	SecurityDefinitions json.RawMessage            `json:"securityDefinitions"`
	Security            json.RawMessage            `json:"security"`
}

// isBuiltInPath tells the built-in paths of a new cluster from those of the definitions that it starts with.
func isBuiltInPath(path string) bool {
	rest, isGrouped := strings.CutPrefix(strings.Trim(path, "/"), "apis/")
	group, _, _ := strings.Cut(rest, "/")
	return !isGrouped || catalog.IsBuiltInGroup(group)
}

// wholeV2 returns the one document that has both the built-in kinds and the custom ones.
func (a Assets) wholeV2(ctx context.Context, custom map[string][]customKind) ([]byte, error) {
	var whole swagger
	if err := a.read(ctx, v2Path, &whole); err != nil {
		return nil, err
	}
	// The site's file is a new cluster's, whose definitions this cluster may have changed or deleted.
	maps.DeleteFunc(whole.Paths, func(path string, _ json.RawMessage) bool { return !isBuiltInPath(path) })
	maps.DeleteFunc(whole.Definitions, func(name string, _ json.RawMessage) bool { return !strings.HasPrefix(name, "io.k8s.") })

	for _, group := range slices.Sorted(maps.Keys(custom)) {
		part, err := a.customV2(ctx, custom[group])
		if err != nil {
			return nil, err
		}
		addMissing(whole.Paths, part.Paths)
		addMissing(whole.Definitions, part.Definitions)
		addMissing(whole.Parameters, part.Parameters)
	}
	return json.Marshal(whole)
}

func (a Assets) customV2(ctx context.Context, kinds []customKind) (part swagger, _ error) {
	d, err := a.customDraft(ctx, kinds, v2Models)
	if err != nil {
		return part, err
	}
	document, err := d.v2()
	if err != nil {
		return part, err
	}
	text, err := document.MarshalJSON()
	if err != nil {
		return part, err
	}
	err = json.Unmarshal(text, &part)
	return part, err
}

func addMissing(into, from map[string]json.RawMessage) {
	for name, value := range from {
		if into[name] == nil {
			into[name] = value
		}
	}
}
