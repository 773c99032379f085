// Package cloud owns what a provider adds to a cluster: default classes, the registration of the metrics API,
// and addresses for Services and Ingresses. The addresses are from ranges that no network routes.
package cloud

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/registration"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/usage"
)

// provider is the field manager of all that is written here, and the account of what has no real counterpart.
const provider = "simulated-cloud"

const defaultStorageClass = "storageclass.kubernetes.io/is-default-class"

// Controllers returns the provider's controllers.
func Controllers() []loop.Controller {
	all := []loop.Controller{
		provide("standard", storageClass).As(provider), provide("simulated", ingressClass).As(provider),
		provide(registration.Key(usage.Version).Name, metricsService).As(provider),
		loadBalancers().As("service-controller"), ingresses().As(provider), usageMistakes().As(provider),
	}
	for i := range all {
		all[i].Manager = provider
	}
	return all
}

// Leftovers returns the controllers for a cluster in another mode that has been in this one, or has its snapshot.
// Without them its Services could not be deleted, and it would list an API that it does not serve.
func Leftovers() []loop.Controller {
	return []loop.Controller{
		leftover(func(service *corev1.Service) bool { return !wantsBalancer(service) }, dismantle).As("service-controller"),
		leftover(func(service *apiregistrationv1.APIService) bool { return service.Spec.Service == nil },
			func(r *loop.Run, service *apiregistrationv1.APIService) error { return r.Delete(service) }).As(provider),
	}
}

// leftover acts only on what the provider has written to, since a user may be testing a provider of their own.
func leftover[T store.Object](isDue func(T) bool, remove func(*loop.Run, T) error) loop.Controller {
	isLeft := func(entry *store.Entry) bool {
		if entry == nil {
			return false
		}
		object, isWanted := entry.Object.(T)
		return isWanted && isDue(object) && slices.ContainsFunc(object.GetManagedFields(), func(fields metav1.ManagedFieldsEntry) bool { return fields.Manager == provider })
	}
	notice := func(q loop.Queue, change store.Change) {
		if isLeft(change.After) {
			q.Add(change.After.Key)
		}
	}
	return loop.Controller{Component: provider, Manager: provider, Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, key store.Key) error {
		if entry := r.View().Get(key); isLeft(entry) {
			return remove(r, entry.Object.(T))
		}
		return nil
	}}
}

// provide makes an object whenever there is none of its name. Edits stay, so a user can choose another default.
func provide[T store.Object](name string, build func(*loop.Run) T) loop.Controller {
	key := loop.Key[T]("", name)
	// The default namespace is there for the first notice of a cluster that lacks the object.
	home := loop.Key[*corev1.Namespace]("", metav1.NamespaceDefault)
	notice := func(q loop.Queue, change store.Change) {
		if changed := change.Latest().Key; changed == key || changed == home {
			q.Add(key)
		}
	}
	return loop.Controller{Component: provider, Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, _ store.Key) (err error) {
		if r.View().Get(key) == nil {
			object := build(r)
			object.SetName(name)
			_, err = loop.Create(r, object)
		}
		return err
	}}
}

func hasDefault[T store.Object](r *loop.Run, annotation string) bool {
	for class := range loop.List[T](r, "") {
		if class.GetAnnotations()[annotation] == "true" {
			return true
		}
	}
	return false
}

// asDefault makes a new class the default, unless the user has one.
func asDefault[T store.Object](r *loop.Run, annotation string, class T) T {
	if !hasDefault[T](r, annotation) {
		class.SetAnnotations(map[string]string{annotation: "true"})
	}
	return class
}

func storageClass(r *loop.Run) *storagev1.StorageClass {
	return asDefault(r, defaultStorageClass, &storagev1.StorageClass{Provisioner: "simulated.kubepen", AllowVolumeExpansion: new(true)})
}

func ingressClass(r *loop.Run) *networkingv1.IngressClass {
	return asDefault(r, networkingv1.AnnotationIsDefaultIngressClass, &networkingv1.IngressClass{Spec: networkingv1.IngressClassSpec{Controller: "simulated.kubepen/ingress"}})
}

func metricsService(*loop.Run) *apiregistrationv1.APIService {
	return &apiregistrationv1.APIService{Spec: apiregistrationv1.APIServiceSpec{
		Group: usage.Version.Group, Version: usage.Version.Version, GroupPriorityMinimum: 100, VersionPriority: 100,
	}}
}

// usageMistakes warns once of each value of a usage annotation that cannot be read.
func usageMistakes() loop.Controller {
	annotations := []string{usage.Own, usage.Load}
	notice := func(q loop.Queue, change store.Change) {
		for _, name := range annotations {
			if value := annotationOf(change.After, name); value != annotationOf(change.Before, name) && usage.Check(value) != nil && !usage.IsCopied(change.After.Object) {
				q.Add(change.After.Key)
			}
		}
	}
	return loop.Controller{Component: provider, Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, key store.Key) error {
		entry := r.View().Get(key)
		for _, name := range annotations {
			if err := usage.Check(annotationOf(entry, name)); err != nil {
				r.Warn(entry.Object, "InvalidUsage", "The annotation %s is ignored: %v", name, err)
			}
		}
		return nil
	}}
}

func annotationOf(entry *store.Entry, name string) string {
	if entry == nil {
		return ""
	}
	return entry.Object.GetAnnotations()[name]
}
