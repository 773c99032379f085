package verbs

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/storage"

	"github.com/kubepen/kubepen/core/internal/store"
)

// selection is the objects that a list or a watch is about.
type selection struct {
	storage   *Storage
	namespace string
	storage.SelectionPredicate
}

func (s *Storage) selection(ctx context.Context, options *internalversion.ListOptions) selection {
	predicate := storage.SelectionPredicate{
		Label: options.LabelSelector, Field: options.FieldSelector, Limit: options.Limit, Continue: options.Continue,
	}
	if predicate.Label == nil {
		predicate.Label = labels.Everything()
	}
	if predicate.Field == nil {
		predicate.Field = fields.Everything()
	}
	namespace := request.NamespaceValue(ctx)
	if !s.Strategy.NamespaceScoped() {
		namespace = "" // A Namespace's own path names it as a namespace.
	} else if selected, isSingle := predicate.MatchesSingleNamespace(); isSingle && namespace == "" {
		namespace = selected
	}
	return selection{s, namespace, predicate}
}

func (s selection) covers(entry *store.Entry) bool {
	return entry.Resource == s.storage.StoredAs && (s.namespace == "" || entry.Namespace == s.namespace)
}

// single returns the key of the only object that can match, if the selection names one.
func (s selection) single() (store.Key, bool) {
	name, isNamed := s.MatchesSingle()
	key := store.Key{Resource: s.storage.StoredAs, Namespace: s.namespace, Name: name}
	return key, isNamed && (s.namespace != "" || !s.storage.Strategy.NamespaceScoped())
}

// matches applies the selectors to an entry that the selection covers, or to nil.
func (s selection) matches(entry *store.Entry) bool {
	if entry == nil || !s.Label.Empty() && !s.Label.Matches(labels.Set(entry.Object.GetLabels())) {
		return false
	}
	if s.Field.Empty() {
		return true
	}
	values := fields.Set{}
	if s.storage.Fields != nil {
		values = s.storage.Fields(entry.Object)
	}
	values["metadata.name"], values["metadata.namespace"] = entry.Name, entry.Namespace
	return s.Field.Matches(values)
}

// page is one answer to a list.
type page struct {
	storage *Storage
	entries []*store.Entry
	meta    metav1.ListMeta
}

// List answers a read of a collection.
func (s *Storage) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	page, err := s.page(ctx, options)
	if err != nil {
		return nil, err
	}
	if s.isPlain() {
		return plainList{page: page}, nil
	}
	return page.load()
}

func (s *Storage) page(ctx context.Context, options *internalversion.ListOptions) (*page, error) {
	selection := s.selection(ctx, options)
	prefix := store.Prefix(s.StoredAs, selection.namespace)
	storageOptions := storage.ListOptions{
		ResourceVersion: options.ResourceVersion, ResourceVersionMatch: options.ResourceVersionMatch,
		Predicate: selection.SelectionPredicate, Recursive: true,
	}
	revision, from, err := storage.ValidateListOptions(prefix, storage.APIObjectVersioner{}, storageOptions)
	if err != nil {
		return nil, err
	}
	view := store.ViewOf(ctx)
	if _, err := reachedRevision(view, options.ResourceVersion); err != nil {
		return nil, err
	}
	if revision > view.Revision {
		return nil, storage.NewTooLargeResourceVersionError(uint64(revision), uint64(view.Revision), 1)
	}
	if revision > 0 && revision < view.Revision {
		if view, err = store.Of(ctx).ViewAt(revision); err != nil {
			return nil, expiredList(from, prefix)
		}
	}
	limit := options.Limit
	if options.ResourceVersion == "0" && options.Continue == "" {
		limit = 0 // The real server answers this from its cache, in one piece.
	}
	from = max(from, prefix)
	result := &page{storage: s, meta: metav1.ListMeta{ResourceVersion: formatRevision(view.Revision)}}
	if key, isSingle := selection.single(); isSingle {
		if entry := view.Get(key); selection.matches(entry) {
			result.entries = append(result.entries, entry)
		}
		return result, nil
	}
	for entry := range view.Range(prefix, from) {
		if limit > 0 && int64(len(result.entries)) == limit {
			last := result.entries[limit-1].Path()
			result.meta.Continue, result.meta.RemainingItemCount, err = storage.PrepareContinueToken(
				last, prefix, view.Revision, int64(view.Count(prefix, from)), true, storageOptions)
			break
		}
		if selection.matches(entry) {
			result.entries = append(result.entries, entry)
		}
	}
	return result, err
}

// expiredList offers a client that was paging a token for the rest of the list as it is now.
func expiredList(from, prefix string) error {
	if from == "" {
		return apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	}
	expired := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result. " +
		"You can start a new list without the continue parameter, or use the continue token in this response to retrieve " +
		"the remainder of the results. Continuing with the provided token results in an inconsistent list - objects that " +
		"were created, modified, or deleted between the time the first chunk was returned and now may show up in the list.")
	var err error
	if expired.ErrStatus.Continue, err = storage.EncodeContinue(from, prefix, -1); err != nil {
		return errors.Join(expired, err)
	}
	return expired
}

// load returns the page as a list of working copies.
func (p *page) load() (runtime.Object, error) {
	items := make([]runtime.Object, len(p.entries))
	for i, entry := range p.entries {
		var err error
		if items[i], err = p.storage.Load(entry.Object); err != nil {
			return nil, err
		}
	}
	return p.listOf(items)
}

func (p *page) listOf(items []runtime.Object) (runtime.Object, error) {
	list := p.storage.NewList()
	accessor := list.(metav1.ListInterface)
	accessor.SetResourceVersion(p.meta.ResourceVersion)
	accessor.SetContinue(p.meta.Continue)
	accessor.SetRemainingItemCount(p.meta.RemainingItemCount)
	return list, meta.SetList(list, items)
}
