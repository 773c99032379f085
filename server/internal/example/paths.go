package example

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// UnknownPaths gives the paths of an example's "show" that must be misspelt. A page may well show that a field is
// absent, so a path is known if the answer has it, if its kind declares it, or if an example wrote its last key.
func (s *Session) UnknownPaths(ctx context.Context, exchange *Exchange) (unknown []string) {
	var objects []map[string]any
	for _, document := range exchange.Documents() {
		object, _ := document.(map[string]any)
		if exchange.out.Watches && object["object"] != nil {
			object, _ = object["object"].(map[string]any)
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
	for _, given := range exchange.block.Show {
		path := pathOrnament.ReplaceAllString(given, "")
		key := regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(path[strings.LastIndex(path, ".")+1:], "")) + `["']?\s*:`)
		if len(objects) > 0 && !slices.ContainsFunc(objects, func(object map[string]any) bool { return has(object, path) }) &&
			!slices.ContainsFunc(s.written, key.MatchString) && !s.declares(ctx, objects, path) {
			unknown = append(unknown, given)
		}
	}
	return unknown
}

// has is stricter than pick, which keeps an empty list whatever its items would have.
func has(value any, path string) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return has(item, path) })
	case map[string]any:
		for key, child := range value {
			if rest, ok := strings.CutPrefix(path, key+"."); path == key || ok && has(child, rest) {
				return true
			}
		}
	}
	return false
}

// outline is the part of an OpenAPI schema that says which fields there are.
type outline struct {
	Ref        string `json:"$ref"`
	AllOf      []*outline
	Items      *outline
	Properties map[string]*outline
	Kinds      []struct{ Kind string } `json:"x-kubernetes-group-version-kind"`
}

func (s *Session) declares(ctx context.Context, objects []map[string]any, path string) bool {
	kinds := map[[2]string]bool{}
	for _, object := range objects {
		apiVersion, _ := object["apiVersion"].(string)
		kind, _ := object["kind"].(string)
		kinds[[2]string{apiVersion, kind}] = true
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(kinds)), func(kind [2]string) bool {
		prefix := "/openapi/v3/api/"
		if strings.Contains(kind[0], "/") {
			prefix = "/openapi/v3/apis/"
		}
		var document struct {
			Components struct{ Schemas map[string]*outline }
		}
		if exchange, err := s.Get(ctx, prefix+kind[0]); err != nil || json.Unmarshal(exchange.Body(), &document) != nil {
			return false
		}
		for _, model := range document.Components.Schemas {
			if slices.Contains(model.Kinds, struct{ Kind string }{kind[1]}) && model.declares(document.Components.Schemas, path) {
				return true
			}
		}
		return false
	})
}

func (o *outline) declares(models map[string]*outline, path string) bool {
	if o == nil {
		return false
	}
	if name, rest, isDeeper := strings.Cut(path, "."); o.Properties[name] != nil {
		return !isDeeper || o.Properties[name].declares(models, rest)
	}
	within := append([]*outline{o.Items, models[strings.TrimPrefix(o.Ref, "#/components/schemas/")]}, o.AllOf...)
	return slices.ContainsFunc(within, func(inner *outline) bool { return inner.declares(models, path) })
}
