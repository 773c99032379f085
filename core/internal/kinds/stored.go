package kinds

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration"
	"k8s.io/kubernetes/pkg/apis/admissionregistration"
	"k8s.io/kubernetes/pkg/apis/batch"
	"k8s.io/kubernetes/pkg/apis/certificates"
	api "k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

type storedKey struct{}

// isStored reports whether CheckStored is asking. What depends on other objects may have been true when the object was written.
func isStored(ctx context.Context) bool { return ctx.Value(storedKey{}) != nil }

// CheckStored returns why no series of requests could have left an object, in its storage version, as it is.
// The kinds that version 1 stored without validation have the faults outside their metadata returned as excused.
func CheckStored(ctx context.Context, served *resource.Resource, stored store.Object) (excused, _ error) {
	object, err := scheme.Scheme.ConvertToVersion(stored, runtime.InternalGroupVersioner)
	if err != nil {
		return nil, err
	}
	ctx = request.WithNamespace(context.WithValue(ctx, storedKey{}, true), stored.GetNamespace())
	ctx = request.WithUser(ctx, &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup}})
	faults := checkSpec(asRequest(ctx, served, "create", ""), served.Strategy, object.DeepCopyObject())
	if status := statusStrategyOf(served.Kind); status != nil && len(faults) == 0 {
		faults = checkStatus(asRequest(ctx, served, "update", "status"), served.Strategy, status, object.(store.Object))
	}
	if served.Group != admissionregistration.GroupName && served.Group != apiregistration.GroupName {
		return nil, faults.ToAggregate()
	}
	isSegment := func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	return faults.ToAggregate(), validation.ValidateObjectMetaAccessor(stored, false, isSegment, field.NewPath("metadata")).ToAggregate()
}

func asRequest(ctx context.Context, served *resource.Resource, verb, subresource string) context.Context {
	return request.WithRequestInfo(ctx, &request.RequestInfo{
		IsResourceRequest: true, Verb: verb, APIGroup: served.Group, APIVersion: served.Version, Resource: served.Resource, Subresource: subresource,
	})
}

// checkSpec holds an object to the validation of a new one. That of an update would excuse the faults that it has already.
func checkSpec(ctx context.Context, strategy rest.RESTCreateUpdateStrategy, object runtime.Object) field.ErrorList {
	// Ephemeral containers are the one part of a spec that only an update can add.
	if pod, ok := object.(*api.Pod); ok && len(pod.Spec.EphemeralContainers) > 0 {
		pod.ResourceVersion = "1" // An update must name one.
		if faults := strategy.ValidateUpdate(ctx, pod, pod); len(faults) > 0 {
			return faults
		}
		pod.Spec.EphemeralContainers = nil
	}
	if service, ok := object.(*api.Service); ok && service.Spec.Type != api.ServiceTypeExternalName && len(service.Spec.IPFamilies) == 0 {
		return field.ErrorList{field.Required(field.NewPath("spec", "ipFamilies"), "the API gives every Service these")}
	}
	return rest.ValidateCreate(ctx, object, strategy)
}

func statusStrategyOf(kind schema.GroupVersionKind) rest.RESTUpdateStrategy {
	for _, version := range table {
		for _, row := range version.rows {
			if row.kind == kind.Kind && version.apiVersion == kind.GroupVersion().String() {
				return row.status
			}
		}
	}
	return nil
}

// checkStatus validates the update that takes a new object to this status.
func checkStatus(ctx context.Context, creation rest.RESTCreateStrategy, update rest.RESTUpdateStrategy, object store.Object) field.ErrorList {
	statusOf := func(object runtime.Object) reflect.Value { return reflect.ValueOf(object).Elem().FieldByName("Status") }
	object.SetResourceVersion("1")
	created, old := object.DeepCopyObject(), object.DeepCopyObject()
	creation.PrepareForCreate(ctx, created)
	if statusOf(object).IsZero() || equality.Semantic.DeepEqual(statusOf(object).Interface(), statusOf(created).Interface()) {
		return nil
	}
	// Some of a status is set by other steps than one update, or was checked against what has since changed. The
	// update starts with that in place, and so is held only to the rules that every update is.
	switch old := old.(type) {
	case *api.Pod:
		old.Status = api.PodStatus{QOSClass: old.Status.QOSClass, NominatedNodeName: old.Status.NominatedNodeName}
	case *certificates.CertificateSigningRequest:
		old.Status.Certificate = nil
	case *batch.Job, *certificates.PodCertificateRequest:
	default:
		statusOf(old).Set(statusOf(created))
	}
	return rest.ValidateUpdate(ctx, object, old, update)
}
