// Package history owns the routes to a cluster's past: its changes with their causes, its objects as they were, and
// the way back to them. The store keeps the changes. docs/history.md describes the routes.
package history

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/api"
	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/store"
)

const root = "/_kubepen/history"

// AddRoutes adds the history and the rewind.
func AddRoutes(mux *http.ServeMux) {
	mux.Handle(root, reading(serveChanges))
	mux.Handle(root+"/{revision}", reading(serveMoment))
	mux.Handle(root+"/{revision}/", reading(serveAPI))
	mux.Handle("/_kubepen/rewind", recalled(api.Transact(control.BodyLimit, http.HandlerFunc(serveRewind))))
}

// Attribute makes a request the cause of what it writes. The query is left out, since it may hold a credential.
func Attribute(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			info, _ := request.RequestInfoFrom(r.Context())
			who, _ := request.UserFrom(r.Context())
			r = r.WithContext(store.WithCause(r.Context(), store.Cause{
				User: clip(who.GetName(), 256), Verb: clip(info.Verb, 32), Path: clip(r.URL.Path, 512), UserAgent: clip(r.UserAgent(), 128),
				Command: clip(r.Header.Get("Kubectl-Command"), 64), Session: clip(r.Header.Get("Kubectl-Session"), 64),
			}))
		}
		next.ServeHTTP(w, r)
	})
}

// clip copies, because a short part of a long text would keep all of it in memory.
func clip(text string, limit int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), limit)], ""))
}

// reading is a route that takes GET. If serve fails, it must not have answered.
func reading(serve func(http.ResponseWriter, *http.Request, store.Past) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			control.Answer(w, nil, control.WrongMethod(r, http.MethodGet))
			return
		}
		past, err := store.Of(r.Context()).Past(r.Context())
		if err == nil {
			err = serve(w, r, past)
		}
		if err != nil {
			control.Answer(w, nil, err)
		}
	})
}

// recalled reads the stored history before a write that needs it, since both take the writer's turn.
func recalled(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := store.Of(r.Context()).Past(r.Context()); err != nil {
			control.Answer(w, nil, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func parseNumber(name, text string) (int64, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < 0 {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("%s is %.40q, and must be a whole number", name, text))
	}
	return number, nil
}

// checkKept returns an error unless the objects of a revision are known.
func checkKept(past store.Past, revision int64) error {
	switch {
	case revision > past.Latest.Revision:
		return apierrors.NewBadRequest(fmt.Sprintf("there is no revision %d yet: the latest is %d", revision, past.Latest.Revision))
	case revision < past.Oldest:
		return apierrors.NewResourceExpired(fmt.Sprintf("revision %d is not kept: the history goes back to %d", revision, past.Oldest))
	}
	return nil
}

// shown withholds a Secret that has been deleted, even while its values are still in memory.
func shown(past store.Past, entry *store.Entry) *store.Entry {
	if entry.Resource.Resource != "secrets" {
		return entry
	}
	if current := past.Latest.Get(entry.Key); current != nil && current.Object.GetUID() == entry.Object.GetUID() {
		return entry
	}
	return entry.Withheld()
}
