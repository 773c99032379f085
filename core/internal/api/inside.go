package api

import (
	"context"
	"fmt"
	"net/http"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	upstream "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/handlers/fieldmanager"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/kubepen/kubepen/core/internal/admission"
	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Resources answers below /api and /apis, in whichever cluster the request is bound to.
var Resources = Transact(resource.BodyLimit, http.HandlerFunc(Route))

func init() { loopback.Connect(inside{Prepare(Resources)}) }

// inside is the way in for the cluster's own requests.
type inside struct{ http.Handler }

// Write takes an object through the steps of upstream's create and update handlers, without a request to decode.
func (inside) Write(ctx context.Context, w loopback.Write) (stored runtime.Object, err error) {
	served := catalog.Find(store.ViewOf(ctx), w.Resource)
	if served != nil && w.Subresource != "" {
		served = served.Child(w.Subresource)
	}
	if served == nil {
		return nil, fmt.Errorf("%s is not served", w.Path())
	}
	endpoint, err := served.Open()
	if err != nil {
		return nil, err
	}
	ctx = request.WithNamespace(prepared(ctx, infoOf(w), http.Header{}), w.Namespace)
	if w.Resource.GroupResource().String() == "namespaces" {
		ctx = request.WithNamespace(ctx, w.Object.GetName())
	}
	err = store.Of(ctx).Write(ctx, func(ctx context.Context) error {
		object := w.Object.DeepCopyObject()
		scheme.Scheme.Default(object)
		object, err := endpoint.Scope.UnsafeConvertor.ConvertToVersion(object, endpoint.Scope.HubGroupVersion)
		if err != nil {
			return err
		}
		write := ownWrite{w, endpoint.Scope, fieldmanager.NewManagedFieldsValidatingAdmissionController(admission.Chain)}
		if w.Name == "" {
			object, err = write.create(ctx, endpoint.Storage.(rest.Creater), object)
		} else {
			object, err = write.update(ctx, endpoint.Storage.(rest.Updater), object)
		}
		if err == nil {
			stored, err = endpoint.Scope.UnsafeConvertor.ConvertToVersion(object, served.Kind.GroupVersion())
		}
		return err
	})
	return stored, err
}

func infoOf(w loopback.Write) *request.RequestInfo {
	info := &request.RequestInfo{
		IsResourceRequest: true, Path: w.Path(), Verb: "update", APIGroup: w.Resource.Group, APIVersion: w.Resource.Version,
		Namespace: w.Namespace, Resource: w.Resource.Resource, Subresource: w.Subresource, Name: w.Name,
	}
	if w.Name == "" {
		info.Verb = "create"
	}
	return info
}

type ownWrite struct {
	loopback.Write
	scope *handlers.RequestScope
	chain upstream.Interface
}

func (w ownWrite) attributes(ctx context.Context, object, old runtime.Object, operation upstream.Operation, options runtime.Object) upstream.Attributes {
	user, _ := request.UserFrom(ctx)
	options.GetObjectKind().SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind(reflect.TypeOf(options).Elem().Name()))
	return upstream.NewAttributesRecord(object, old, w.scope.Kind, request.NamespaceValue(ctx), w.Object.GetName(), w.Resource, w.Subresource, operation, options, false, user)
}

func (w ownWrite) create(ctx context.Context, storage rest.Creater, object runtime.Object) (runtime.Object, error) {
	empty, err := w.scope.Creater.New(w.scope.Kind)
	if err != nil {
		return nil, err
	}
	rest.WipeObjectMetaSystemFields(object.(metav1.Object))
	object = w.scope.FieldManager.UpdateNoErrors(empty, object, w.Manager)
	options := &metav1.CreateOptions{}
	attributes := w.attributes(ctx, object, nil, upstream.Create, options)
	if err := w.chain.(upstream.MutationInterface).Admit(ctx, attributes, w.scope); err != nil {
		return nil, err
	}
	return storage.Create(ctx, object, rest.AdmissionToValidateObjectFunc(w.chain, attributes, w.scope), options)
}

func (w ownWrite) update(ctx context.Context, storage rest.Updater, object runtime.Object) (runtime.Object, error) {
	options := &metav1.UpdateOptions{}
	mutate := func(ctx context.Context, object, old runtime.Object) (runtime.Object, error) {
		object = w.trackFields(object, old)
		return object, w.chain.(upstream.MutationInterface).Admit(ctx, w.attributes(ctx, object, old, upstream.Update, options), w.scope)
	}
	object, _, err := storage.Update(ctx, w.Name, rest.DefaultUpdatedObjectInfo(object, mutate),
		rest.AdmissionToValidateObjectFunc(w.chain, w.attributes(ctx, nil, nil, upstream.Create, &metav1.CreateOptions{}), w.scope),
		rest.AdmissionToValidateObjectUpdateFunc(w.chain, w.attributes(ctx, nil, nil, upstream.Update, options), w.scope), false, options)
	return object, err
}

// trackFields spares the field manager the spec in a write of the status, which cannot change it. A definition's
// spec can be a megabyte of schemas.
func (w ownWrite) trackFields(object, old runtime.Object) runtime.Object {
	if w.Subresource != "status" {
		return w.scope.FieldManager.UpdateNoErrors(old, object, w.Manager)
	}
	tracked := w.scope.FieldManager.UpdateNoErrors(withoutSpec(old), withoutSpec(object), w.Manager)
	object.(metav1.Object).SetManagedFields(tracked.(metav1.Object).GetManagedFields())
	return object
}

func withoutSpec(object runtime.Object) runtime.Object {
	copied := reflect.New(reflect.TypeOf(object).Elem())
	copied.Elem().Set(reflect.ValueOf(object).Elem())
	if spec := copied.Elem().FieldByName("Spec"); spec.IsValid() {
		spec.SetZero()
	}
	return copied.Interface().(runtime.Object)
}
