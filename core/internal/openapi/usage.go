package openapi

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/usage"
)

// usageKind describes NodeMetrics or PodMetrics by a definition. They come and go with a cluster's mode, so
// they cannot be in the built-in documents, which all clusters share.
func usageKind(r *resource.Resource) customKind {
	type schema = apiextensionsv1.JSONSchemaProps
	used := schema{
		Type: "object", Description: "The amounts of cpu and memory, as quantities.",
		AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &schema{Type: "string"}},
	}
	object := &schema{Type: "object", Properties: map[string]schema{
		"timestamp": {Type: "string", Format: "date-time", Description: "The cluster's time when it was asked."},
		"window":    {Type: "string", Description: "The time that the amounts stand for, such as 15s."},
	}}
	if r.Namespaced {
		object.Description = "What a running Pod is said to use. Nothing is measured: the Pod's annotation " + usage.Own + " sets it, or its workload's " + usage.Load + "."
		container := &schema{Type: "object", Properties: map[string]schema{"name": {Type: "string", Description: "The container's name."}, "usage": used}}
		object.Properties["containers"] = schema{Type: "array", Description: "Each container that runs.", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: container}}
	} else {
		object.Description = "What a ready Node is said to use. Nothing is measured: it is the sum of its Pods' usage and its own annotation " + usage.Own + "."
		object.Properties["usage"] = used
	}
	definition := &crd.Definition{}
	definition.Status.AcceptedNames.ListKind = r.Kind.Kind + "List"
	definition.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{{Name: r.Version, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: object}}}
	return customKind{r, definition}
}
