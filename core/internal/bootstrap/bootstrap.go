// Package bootstrap owns what a new cluster holds.
//
// The objects are kept as data, with their defaults and managed fields, because creating them through the API
// would take a hundred times as long as the rest of a cluster's start.
package bootstrap

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"sync"

	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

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

// Install stores a new cluster's objects in the context's transaction.
func Install(ctx context.Context) error {
	seeds, err := Seeds()
	if err != nil {
		return err
	}
	tx := store.TxOf(ctx)
	for _, seed := range seeds {
		object := seed.Object.DeepCopyObject().(store.Object)
		object.SetUID(tx.NewUID())
		Stamp(object, metav1.NewTime(store.Now(ctx)))
		if _, err := tx.Put(seed.Key, object); err != nil {
			return err
		}
	}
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
	case *networkingv1.ServiceCIDR:
		for i := range object.Status.Conditions {
			object.Status.Conditions[i].LastTransitionTime = now
		}
	}
}
