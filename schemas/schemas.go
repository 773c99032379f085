// Package schemas holds the definitions that a new cluster starts with, and the structure of the built-in kinds.
//
// It is an implementation detail of package core, and no part of Kubepen's public API.
package schemas

import (
	"embed"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Definitions holds the CustomResourceDefinitions that every cluster has, one to a YAML file.
//
//go:embed *.crd.yaml
var Definitions embed.FS

// structure has a line for each model: its name, a tab, and its OpenAPI v3 schema without descriptions.
//
//go:generate go run ./generate
//go:embed structure.tsv
var structure string

var modelText = sync.OnceValue(func() map[string]string {
	models := map[string]string{}
	for line := range strings.Lines(structure) {
		name, text, _ := strings.Cut(line, "\t")
		models[name] = text
	}
	return models
})

var reference = regexp.MustCompile(`"#/components/schemas/([^"]+)"`)

// Models returns new copies of the named built-in models, such as "io.k8s.api.core.v1.Pod", and of all that
// they refer to.
func Models(names ...string) (map[string]*spec.Schema, error) {
	models := map[string]*spec.Schema{}
	for i := 0; i < len(names); i++ {
		name := names[i]
		if models[name] != nil {
			continue
		}
		text, known := modelText()[name]
		if !known {
			return nil, fmt.Errorf("there is no built-in model %q", name)
		}
		models[name] = &spec.Schema{}
		if err := models[name].UnmarshalJSON([]byte(text)); err != nil {
			return nil, err
		}
		for _, match := range reference.FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
	}
	return models, nil
}
