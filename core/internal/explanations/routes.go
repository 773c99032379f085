package explanations

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/identity"
)

// AddRoutes adds the route of each explanation, and the administrators' route for all of them.
func (k *Keeper) AddRoutes(mux *http.ServeMux) {
	mux.HandleFunc(identity.ExplanationsPath, k.serveOne)
	mux.HandleFunc(strings.TrimSuffix(identity.ExplanationsPath, "/"), k.serveAll)
}

func (k *Keeper) serveOne(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet {
		control.Answer(w, nil, control.WrongMethod(r, http.MethodGet))
		return
	}
	found := k.find(strings.TrimPrefix(r.URL.Path, identity.ExplanationsPath))
	if found == nil {
		control.Answer(w, nil, control.Failure(http.StatusNotFound, metav1.StatusReasonNotFound,
			"this explanation is not kept: a cluster has only its latest ones, and only until it stops. Send the request again"))
		return
	}
	for _, need := range found.needs {
		need.User, _ = request.UserFrom(r.Context())
		if decision, _, _ := identity.Authorizer.Authorize(r.Context(), need); decision != authorizer.DecisionAllow {
			need.Name = "" // It may be the very thing that the reader is not to learn.
			control.Answer(w, nil, responsewriters.ForbiddenStatusError(need, "an explanation is for those who may read all that it tells of"))
			return
		}
	}
	answer(w, r, json.RawMessage(found.json), "", found)
}

func (k *Keeper) find(id string) *kept {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, one := range k.kept {
		if one.id == id {
			return one
		}
	}
	return nil
}

func (k *Keeper) serveAll(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodGet:
		k.list(w, r)
	case http.MethodPost, http.MethodDelete:
		k.mu.Lock()
		k.explainsAll.Store(r.Method == http.MethodPost)
		for _, one := range k.kept {
			one.isListed = false
		}
		k.mu.Unlock()
		control.Answer(w, map[string]any{"explaining": r.Method == http.MethodPost}, nil)
	default:
		control.Answer(w, nil, control.WrongMethod(r, http.MethodGet, http.MethodPost, http.MethodDelete))
	}
}

func (k *Keeper) list(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query().Get("limit")
	limit, err := strconv.Atoi(cmp.Or(asked, "20"))
	if err != nil || limit < 1 {
		control.Answer(w, nil, apierrors.NewBadRequest(fmt.Sprintf("limit must be a number above 0, not %q", asked)))
		return
	}
	var listed []*kept
	k.mu.Lock()
	for _, one := range k.kept {
		if one.isListed {
			listed = append(listed, one)
		}
	}
	k.mu.Unlock()
	earlier, preface := max(len(listed)-limit, 0), ""
	if earlier > 0 {
		preface = fmt.Sprintf("These are the latest %d of %d requests.\n\n", limit, len(listed))
	} else if len(listed) == 0 {
		preface = "No request has been explained.\n"
	}
	items := []json.RawMessage{}
	for _, one := range listed[earlier:] {
		items = append(items, one.json)
	}
	answer(w, r, map[string]any{"items": items, "earlier": earlier}, preface, listed[earlier:]...)
}

// answer writes value, or the explanations as text if the request asks for that.
func answer(w http.ResponseWriter, r *http.Request, value any, preface string, all ...*kept) {
	switch format := r.URL.Query().Get("format"); format {
	case "", "json":
		control.Answer(w, value, nil)
	case "text":
		texts := make([]string, len(all))
		for i, one := range all {
			var explanation explain.Explanation
			_ = json.Unmarshal(one.json, &explanation) // It was encoded from one.
			texts[i] = textOf(&explanation)
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = w.Write([]byte(preface + strings.Join(texts, "\n"))) // A client that has left cannot be told.
	default:
		control.Answer(w, nil, apierrors.NewBadRequest(fmt.Sprintf(`format must be "json" or "text", not %q`, format)))
	}
}
