// Package verbs owns what create, get, list, watch, update and delete mean, once for every kind.
//
// A [Storage] is what upstream's HTTP handlers call after they have decoded or patched a request. It holds
// no state: the cluster comes from the context, and every write runs in that context's transaction.
package verbs

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Form converts between an object's stored form and the working form that strategies and hooks see:
// the internal type of a built-in kind, or the requested version of a custom one.
type Form interface {
	New() runtime.Object
	NewList() runtime.Object
	// Load returns a working copy, which the caller may change.
	Load(stored store.Object) (store.Object, error)
	// Save returns a copy in the storage version.
	Save(working store.Object) (store.Object, error)
}

// Hooks are what a kind adds to the verbs beyond its strategy. Each may be nil.
type Hooks struct {
	// Fields gives the values, besides name and namespace, that a field selector can match in a stored object.
	Fields func(stored store.Object) fields.Set

	// Begin runs before the strategy on a create, where old is nil, and on an update, though not of a
	// subresource. It may change the object and write others, which a failure or a dry run takes back.
	Begin func(ctx context.Context, object, old store.Object, dryRun bool) error

	// Stored runs after a change was stored, in the same transaction, and never for a dry run. The answer
	// shows the object as it was before this hook.
	Stored func(ctx context.Context, change store.Change) error

	// CheckDelete runs before each deletion, and may refuse it or add a warning.
	CheckDelete func(ctx context.Context, name string, options *metav1.DeleteOptions) error

	// Terminate makes the first deletion only mark the object, which it may change further.
	Terminate func(ctx context.Context, object store.Object, options *metav1.DeleteOptions)

	// Held reports whether something other than metadata.finalizers keeps a deleted object.
	Held func(object store.Object) bool

	// Outdated reports whether a change to another resource ends this one's watches.
	Outdated func(change store.Change) bool
}

// Storage is the verbs of one resource in one version.
type Storage struct {
	Form
	rest.TableConvertor
	Hooks

	// Resource names the resource in errors.
	Resource schema.GroupResource
	// StoredAs is the resource that holds the objects. It differs from Resource where two groups serve one kind.
	StoredAs schema.GroupResource
	// EtcdPath is where kube-apiserver keeps the objects, below /registry. One error message shows it.
	EtcdPath string

	Strategy rest.RESTCreateUpdateStrategy
	// UpdateStrategy is set on a subresource, whose updates have their own rules and never create.
	UpdateStrategy rest.RESTUpdateStrategy

	// ReturnsDeleted makes a deletion answer with the object rather than a Status.
	ReturnsDeleted bool
	// LoadVaries keeps what Load returns out of the entries' cache of encodings, because it depends on a webhook.
	LoadVaries bool

	reader Reader
}

// Reader is what the verbs know of the request behind a get, a list or a watch.
type Reader struct {
	// WantsPlain is true if the result goes straight to an encoder, and not into a Table or the like.
	WantsPlain bool
	// WatchEnded, if it is set, is called once a watch has no more events, though some may not have been read.
	WatchEnded func()
}

// For returns the same storage for one read.
func (s Storage) For(reader Reader) *Storage {
	s.reader = reader
	return &s
}

var _ rest.StandardStorage = (*Storage)(nil)

// Subresource returns the same objects under other rules for an update.
func (s Storage) Subresource(strategy rest.RESTUpdateStrategy) *Storage {
	s.UpdateStrategy, s.Begin = strategy, nil
	return &s
}

// Updates returns the rules that an update follows.
func (s *Storage) Updates() rest.RESTUpdateStrategy {
	if s.UpdateStrategy != nil {
		return s.UpdateStrategy
	}
	return s.Strategy
}

// Destroy has nothing to release.
func (s *Storage) Destroy() {}

func (s *Storage) key(ctx context.Context, name string) (store.Key, error) {
	key := store.Key{Resource: s.StoredAs, Name: name}
	if s.Strategy.NamespaceScoped() {
		if key.Namespace = request.NamespaceValue(ctx); key.Namespace == "" {
			return key, apierrors.NewBadRequest("Namespace parameter required.")
		}
	}
	if name == "" {
		return key, apierrors.NewBadRequest("Name parameter required.")
	}
	if faults := content.IsPathSegmentName(name); len(faults) > 0 {
		return key, apierrors.NewBadRequest(fmt.Sprintf("Name parameter invalid: %q: %s", name, strings.Join(faults, ";")))
	}
	return key, nil
}

func (s *Storage) find(ctx context.Context, name string) (*store.Entry, error) {
	key, err := s.key(ctx, name)
	if err != nil {
		return nil, err
	}
	entry := store.ViewOf(ctx).Get(key)
	if entry == nil {
		return nil, apierrors.NewNotFound(s.Resource, name)
	}
	return entry, nil
}

// Find returns a working copy of the object with this name in the context's namespace.
func (s *Storage) Find(ctx context.Context, name string) (store.Object, error) {
	entry, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.Load(entry.Object)
}

// Get answers a read of one object.
func (s *Storage) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	if _, err := reachedRevision(store.ViewOf(ctx), options.ResourceVersion); err != nil {
		return nil, err
	}
	entry, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	s.tellRead(ctx, entry)
	return s.present(entry)
}

func parseRevision(resourceVersion string) (int64, error) {
	revision, err := storage.APIObjectVersioner{}.ParseResourceVersion(resourceVersion)
	return int64(min(revision, 1<<63-1)), err
}

// reachedRevision parses a resourceVersion and refuses one from the future. The real server first waits
// three seconds for its cache, which here can never be behind.
func reachedRevision(view store.View, resourceVersion string) (int64, error) {
	revision, err := parseRevision(resourceVersion)
	if err == nil && revision > view.Revision {
		err = storage.NewTooLargeResourceVersionError(uint64(revision), uint64(view.Revision), 1)
	}
	return revision, err
}

func formatRevision(revision int64) string {
	return strconv.FormatInt(revision, 10)
}
