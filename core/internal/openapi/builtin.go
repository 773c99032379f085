//go:build !js

package openapi

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/emicklei/go-restful/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
	generated "k8s.io/kubernetes/pkg/generated/openapi"

	"github.com/kubepen/kubepen/core/internal/scheme"
)

var hashes = sync.OnceValues(func() (map[string]string, error) {
	groups, err := builtInOperations()
	hashes := map[string]string{}
	for group, operations := range groups {
		hashes[group] = hashOf(scheme.GitVersion, operations)
	}
	return hashes, err
})

func (Assets) builtInHashes(context.Context) (map[string]string, error) {
	return hashes()
}

// documents has, for each path that was asked for, the function that makes its document once.
var documents sync.Map

func (Assets) builtInDocument(_ context.Context, path string) ([]byte, error) {
	build, _ := documents.LoadOrStore(path, sync.OnceValues(func() ([]byte, error) {
		groups, err := builtInOperations()
		if err != nil {
			return nil, err
		}
		if path == v2Path {
			return builtInV2(slices.Concat(slices.Collect(maps.Values(groups))...))
		}
		return builtInV3(groups[strings.TrimPrefix(path, v3Path+"/")])
	}))
	return build.(func() ([]byte, error))()
}

const tokenScheme, tokenDescription = "BearerToken", "Bearer Token authentication"

func builtInV3(operations []operation) ([]byte, error) {
	// These two are kinds of every group. A group's document names only its own, and the core group's.
	models, group := maps.Clone(upstreamV3Models()), operations[len(operations)-1].kind.Group
	for _, name := range []string{string(deleteOptionsModel), watchEventModel} {
		shared := models[name]
		kinds := slices.DeleteFunc(slices.Clone(shared.Schema.Extensions[kindExtension].([]any)), func(kind any) bool {
			of := kind.(map[string]any)["group"]
			return of != "" && of != group
		})
		shared.Schema.Extensions = maps.Clone(shared.Schema.Extensions)
		shared.Schema.Extensions[kindExtension] = kinds
		models[name] = shared
	}
	document, err := builtInDraft(operations, models).v3(spec3.SecuritySchemes{tokenScheme: {
		SecuritySchemeProps: spec3.SecuritySchemeProps{Type: "apiKey", Name: "authorization", In: "header", Description: tokenDescription},
	}})
	if err != nil {
		return nil, err
	}
	return json.Marshal(document)
}

func builtInV2(operations []operation) ([]byte, error) {
	document, err := builtInDraft(operations, upstreamModels(v2Models)).v2()
	if err != nil {
		return nil, err
	}
	document.Security = []map[string][]string{{tokenScheme: {}}}
	document.SecurityDefinitions = spec.SecurityDefinitions{tokenScheme: {
		SecuritySchemeProps: spec.SecuritySchemeProps{Type: "apiKey", Name: "authorization", In: "header", Description: tokenDescription},
	}}
	return json.Marshal(document)
}

func builtInDraft(operations []operation, models map[string]common.OpenAPIDefinition) draft {
	info := spec.InfoProps{Title: "Kubernetes", Version: scheme.Version.Major + "." + scheme.Version.Minor}
	return draft{info: info, operations: operations, query: upstreamQuery, models: models}
}

var upstreamV3Models = sync.OnceValue(func() map[string]common.OpenAPIDefinition { return upstreamModels(v3Models) })

func upstreamModels(prefix string) map[string]common.OpenAPIDefinition {
	models := generated.GetOpenAPIDefinitions(func(name string) spec.Ref { return spec.MustCreateRef(prefix + name) })
	namer := openapi.NewDefinitionNamer(scheme.Scheme)
	for name, model := range models {
		_, kinds := namer.GetDefinitionName(name)
		for key, value := range kinds {
			model.Schema.AddExtension(key, value)
		}
		models[name] = model
	}
	return models
}

type documented interface{ SwaggerDoc() map[string]string }

var optionTypes = []documented{
	metav1.ListOptions{}, metav1.CreateOptions{}, metav1.UpdateOptions{}, metav1.PatchOptions{}, metav1.DeleteOptions{},
	corev1.PodLogOptions{}, corev1.PodAttachOptions{}, corev1.PodExecOptions{}, corev1.PodPortForwardOptions{},
	corev1.PodProxyOptions{}, corev1.NodeProxyOptions{}, corev1.ServiceProxyOptions{},
}

var parameterTypes = map[reflect.Kind]string{reflect.Bool: "boolean", reflect.String: "string", reflect.Int32: "integer", reflect.Int64: "integer"}

// upstreamQuery makes a parameter of each field of the options that holds plain values.
func upstreamQuery(options string) (parameters []*restful.Parameter) {
	if options == deleteCollectionOptions {
		return slices.DeleteFunc(slices.Concat(upstreamQuery("DeleteOptions"), upstreamQuery("ListOptions")), func(p *restful.Parameter) bool {
			return p.Data().Name == "watch" || p.Data().Name == "allowWatchBookmarks"
		})
	}
	i := slices.IndexFunc(optionTypes, func(sample documented) bool { return reflect.TypeOf(sample).Name() == options })
	if i < 0 {
		return nil
	}
	for field := range reflect.TypeOf(optionTypes[i]).Fields() {
		value := field.Type
		if value.Kind() == reflect.Pointer || value.Kind() == reflect.Slice {
			value = value.Elem()
		}
		if dataType, isPlain := parameterTypes[value.Kind()]; isPlain {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			parameters = append(parameters, restful.QueryParameter(name, optionTypes[i].SwaggerDoc()[name]).DataType(dataType))
		}
	}
	return parameters
}
