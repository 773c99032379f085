// Package bootstrap owns what a new cluster holds.
//
// The objects are kept as data, with their defaults and managed fields, because creating them through the API
// would take a hundred times as long as the rest of a cluster's start.
package bootstrap

import (
	"context"
	_ "embed"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/registration"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// objects has a line for each object: its resource, apiVersion and kind, and its JSON, separated by tabs.
//
//go:generate go run ./generate
//go:embed objects.tsv
var objects string

// Seed is one of a new cluster's objects, without a uid, a resourceVersion or times.
type Seed struct {
	Key    store.Key
	Object store.Object
}

// Seeds returns a new cluster's objects in the order of their creation. They are shared, and must not be changed.
var Seeds = sync.OnceValues(func() (seeds []Seed, err error) {
	for line := range strings.Lines(objects) {
		columns := strings.SplitN(line, "\t", 4)
		created, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(columns[1], columns[2]))
		if err == nil {
			err = json.Unmarshal([]byte(columns[3]), created)
		}
		if err != nil {
			return nil, fmt.Errorf("reading a new cluster's %s: %w", columns[0], err)
		}
		object := created.(store.Object)
		key := store.Key{Resource: schema.ParseGroupResource(columns[0]), Namespace: object.GetNamespace(), Name: object.GetName()}
		seeds = append(seeds, Seed{key, object})
	}
	return seeds, nil
})

// Definitions yields a new cluster's definitions.
func Definitions(yield func(*crd.Definition) bool) {
	seeds, _ := Seeds() // Implied reports the error.
	for _, seed := range seeds {
		if definition, is := seed.Object.(*crd.Definition); is && !yield(definition) {
			return
		}
	}
}

// Implied returns what the context's cluster would make by itself if it had these definitions: the Seeds, and an
// APIService for each version that is served.
func Implied(ctx context.Context, definitions iter.Seq[*crd.Definition]) ([]Seed, error) {
	seeds, err := Seeds()
	if err != nil {
		return nil, err
	}
	seeds = slices.Clone(seeds)
	moveToRanges(seeds, host.Of(ctx).ServiceRanges())
	isImplied := map[store.Key]bool{}
	for _, seed := range seeds {
		isImplied[seed.Key] = true
	}
	for definition := range definitions {
		for _, version := range registration.Served(definition) {
			if key := registration.Key(version); !isImplied[key] {
				seeds, isImplied[key] = append(seeds, Seed{key, registration.New(version, metav1.Time{})}), true
			}
		}
	}
	return seeds, nil
}

// Install stores a new cluster's objects in the context's transaction.
func Install(ctx context.Context) error {
	seeds, err := Implied(ctx, Definitions)
	if err != nil {
		return err
	}
	return install(ctx, seeds, func(store.Key) bool { return true })
}

func install(ctx context.Context, seeds []Seed, isWanted func(store.Key) bool) error {
	tx := store.TxOf(ctx)
	for _, seed := range seeds {
		if !isWanted(seed.Key) {
			continue
		}
		object := seed.Object.DeepCopyObject().(store.Object)
		object.SetUID(tx.NewUID())
		Stamp(object, metav1.NewTime(store.Now(ctx)))
		if _, err := tx.Put(seed.Key, object); err != nil {
			return err
		}
	}
	tx.SetSetting(editionSetting, strconv.Itoa(edition))
	tx.ForgetHistory() // No rewind may lead to a cluster that lacks them.
	return nil
}

// Stamp sets every time that the server wrote into one of a new cluster's objects.
func Stamp(object store.Object, now metav1.Time) {
	object.SetCreationTimestamp(now)
	entries := object.GetManagedFields()
	for i := range entries {
		entries[i].Time = &now
	}
	switch object := object.(type) {
	case *apiextensionsv1.CustomResourceDefinition:
		for i := range object.Status.Conditions {
			object.Status.Conditions[i].LastTransitionTime = now
		}
	case *apiregistrationv1.APIService:
		for i := range object.Status.Conditions {
			object.Status.Conditions[i].LastTransitionTime = now
		}
	case *flowcontrolv1.FlowSchema:
		for i := range object.Status.Conditions {
			object.Status.Conditions[i].LastTransitionTime = now
		}
	case *networkingv1.ServiceCIDR:
		for i := range object.Status.Conditions {
			object.Status.Conditions[i].LastTransitionTime = now
		}
	}
}
