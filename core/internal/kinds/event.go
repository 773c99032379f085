package kinds

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/kubepen/kubepen/core/internal/verbs"
)

// eventStrategy serve both groups. Validation is stricter through events.k8s.io.
var eventStrategy = verbs.StrategyFuncs[*api.Event]{
	CreateOnUpdate: true,
	Dependents:     rest.Unsupported,
	Check: func(ctx context.Context, event *api.Event) field.ErrorList {
		return validation.ValidateEventCreate(event, requestVersion(ctx))
	},
	CheckUpdate: func(ctx context.Context, event, old *api.Event) field.ErrorList {
		return validation.ValidateEventUpdate(event, old, requestVersion(ctx))
	},
}

func requestVersion(ctx context.Context) schema.GroupVersion {
	info, _ := request.RequestInfoFrom(ctx)
	return schema.GroupVersion{Group: info.APIGroup, Version: info.APIVersion}
}

func eventHooks(k *kind) {
	k.storage.Fields = selectable(func(event *corev1.Event) fields.Set {
		about := event.InvolvedObject
		return fields.Set{
			"involvedObject.apiVersion":      about.APIVersion,
			"involvedObject.fieldPath":       about.FieldPath,
			"involvedObject.kind":            about.Kind,
			"involvedObject.name":            about.Name,
			"involvedObject.namespace":       about.Namespace,
			"involvedObject.resourceVersion": about.ResourceVersion,
			"involvedObject.uid":             string(about.UID),
			"reason":                         event.Reason,
			"reportingComponent":             event.ReportingController,
			"source":                         cmp.Or(event.Source.Component, event.ReportingController),
			"type":                           event.Type,
		}
	})
}
