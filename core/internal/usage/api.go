package usage

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/tables"
)

// Version is the one version of the API.
var Version = metrics.SchemeGroupVersion

// window is the time over which a reading claims to be taken.
var window = metav1.Duration{Duration: 15 * time.Second}

// Resources returns NodeMetrics and PodMetrics, which are worked out for each request and never stored.
var Resources = sync.OnceValue(func() []*resource.Resource {
	return []*resource.Resource{
		describe("NodeMetrics", readings{of: nodes, item: &metrics.NodeMetrics{}, list: &metrics.NodeMetricsList{}, reader: nodeReader}),
		describe("PodMetrics", readings{of: pods, item: &metrics.PodMetrics{}, list: &metrics.PodMetricsList{}, reader: podReader}),
	}
})

func describe(kind string, storage readings) *resource.Resource {
	r := &resource.Resource{
		GroupVersionResource: Version.WithResource(storage.of.Resource), Kind: Version.WithKind(kind),
		Namespaced: storage.of == pods, Verbs: []string{"get", "list"},
	}
	storage.TableConvertor = tables.For(r.GroupResource())
	r.Open = sync.OnceValues(func() (*resource.Endpoint, error) {
		// The shared scheme would make these kinds known in every mode.
		types := runtime.NewScheme()
		types.AddUnversionedTypes(schema.GroupVersion{Version: "v1"}, &metav1.Status{})
		err := metrics.AddToScheme(types)
		scope := r.BaseScope(storage)
		scope.Serializer, scope.Convertor, scope.Typer = serializer.NewCodecFactory(types), types, types
		return &resource.Endpoint{Storage: storage, Scope: scope}, err
	})
	return r
}

// readings serves one of the two resources.
type readings struct {
	rest.TableConvertor
	// of is the resource whose objects are read.
	of         schema.GroupResource
	item, list runtime.Object
	// reader returns a function that gives an object's reading, or nil if it has none.
	reader func(ctx context.Context) func(store.Object) runtime.Object
}

func (r readings) New() runtime.Object     { return r.item.DeepCopyObject() }
func (r readings) NewList() runtime.Object { return r.list.DeepCopyObject() }
func (readings) Destroy()                  {}

func (r readings) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	entry := store.ViewOf(ctx).Get(store.Key{Resource: r.of, Namespace: request.NamespaceValue(ctx), Name: name})
	if entry == nil {
		return nil, apierrors.NewNotFound(r.of, name)
	}
	if reading := r.reader(ctx)(entry.Object); reading != nil {
		return reading, nil
	}
	return nil, apierrors.NewNotFound(metrics.Resource(r.of.Resource), name)
}

func (r readings) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	var items []runtime.Object
	read := r.reader(ctx)
	for entry := range store.ViewOf(ctx).List(r.of, request.NamespaceValue(ctx)) {
		if options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(entry.Object.GetLabels())) ||
			options.FieldSelector != nil && !options.FieldSelector.Matches(fields.Set{"metadata.name": entry.Name, "metadata.namespace": entry.Namespace}) {
			continue
		}
		if reading := read(entry.Object); reading != nil {
			items = append(items, reading)
		}
	}
	list := r.NewList()
	return list, meta.SetList(list, items)
}

func podReader(ctx context.Context) func(store.Object) runtime.Object {
	meter, now := NewMeter(store.ViewOf(ctx), request.NamespaceValue(ctx)), metav1.NewTime(store.Now(ctx))
	return func(pod store.Object) runtime.Object {
		containers := meter.Containers(pod.(*corev1.Pod))
		if len(containers) == 0 {
			return nil
		}
		return &metrics.PodMetrics{ObjectMeta: heading(pod, now), Timestamp: now, Window: window, Containers: containers}
	}
}

func nodeReader(ctx context.Context) func(store.Object) runtime.Object {
	totals, now := byNode(store.ViewOf(ctx)), metav1.NewTime(store.Now(ctx))
	return func(node store.Object) runtime.Object {
		used, isReady := totals[node.GetName()]
		if !isReady {
			return nil
		}
		return &metrics.NodeMetrics{ObjectMeta: heading(node, now), Timestamp: now, Window: window, Usage: used}
	}
}

func heading(object store.Object, now metav1.Time) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: object.GetName(), Namespace: object.GetNamespace(), Labels: object.GetLabels(), CreationTimestamp: now}
}
