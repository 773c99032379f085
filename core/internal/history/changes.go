package history

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/store"
)

// subject is what a change does, and to which object.
type subject struct {
	Type       watch.EventType `json:"type"`
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Resource   string          `json:"resource"`
	Namespace  string          `json:"namespace,omitempty"`
	Name       string          `json:"name"`
	UID        types.UID       `json:"uid"`
}

func typeOf(change store.Change) watch.EventType {
	switch {
	case change.Before == nil:
		return watch.Added
	case change.After == nil:
		return watch.Deleted
	}
	return watch.Modified
}

func subjectOf(change store.Change) subject {
	entry := change.Latest()
	apiVersion, kind := entry.Object.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
	return subject{typeOf(change), apiVersion, kind, entry.Resource.String(), entry.Namespace, entry.Name, entry.Object.GetUID()}
}

type item struct {
	Revision int64 `json:"revision"`
	subject
	Cause  cause        `json:"cause"`
	Before store.Object `json:"before,omitempty"`
	After  store.Object `json:"after,omitempty"`
}

type cause struct {
	// First is the revision of the first change that is kept of this request or sync, which tells it from any other.
	First int64 `json:"first"`
	*store.Cause
}

// filter is the query of a request for changes.
type filter struct {
	after, until, limit       int64
	resource, namespace, name string
	hasObjects                bool
}

func filterOf(query url.Values, past store.Past) (f filter, err error) {
	f.until, f.limit = past.Latest.Revision, store.HistoryLimit
	for name := range query {
		switch text := query.Get(name); name {
		case "after":
			f.after, err = parseNumber(name, text)
		case "until":
			f.until, err = parseNumber(name, text)
		case "limit":
			f.limit, err = parseNumber(name, text)
		case "resource":
			f.resource = text
		case "namespace":
			f.namespace = text
		case "name":
			f.name = text
		case "objects":
			f.hasObjects = text != "false" && text != "0"
		case "timeout": // kubectl adds it.
		default:
			err = apierrors.NewBadRequest(fmt.Sprintf("%s has no parameter %.40q: it takes after, until, limit, resource, namespace, name and objects", root, name))
		}
		if err != nil {
			break
		}
	}
	return f, err
}

func (f filter) matches(change store.Change) bool {
	entry := change.Latest()
	return change.Revision > f.after && change.Revision <= f.until &&
		(f.name == "" || f.name == entry.Name) && (f.namespace == "" || f.namespace == entry.Namespace) &&
		(f.resource == "" || f.resource == entry.Resource.Resource || f.resource == entry.Resource.String())
}

func serveChanges(w http.ResponseWriter, r *http.Request, past store.Past) error {
	f, err := filterOf(r.URL.Query(), past)
	if err != nil {
		return err
	}
	items, first := []item{}, 0
	for i := len(past.Changes) - 1; i >= 0 && int64(len(items)) < f.limit; i-- {
		change := past.Changes[i]
		if !f.matches(change) {
			continue
		}
		if len(items) == 0 || i < first {
			for first = i; first > 0 && past.Changes[first-1].Cause == change.Cause; {
				first--
			}
		}
		next := item{Revision: change.Revision, subject: subjectOf(change), Cause: cause{past.Changes[first].Revision, change.Cause}}
		if f.hasObjects && change.Before != nil {
			next.Before = shown(past, change.Before).Object
		}
		if f.hasObjects && change.After != nil {
			next.After = shown(past, change.After).Object
		}
		items = append(items, next)
	}
	slices.Reverse(items)
	control.Answer(w, map[string]any{"oldest": past.Oldest, "revision": past.Latest.Revision, "items": items}, nil)
	return nil
}
