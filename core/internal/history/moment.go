package history

import (
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/api"
	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/store"
)

// mostNamed bounds a list of objects in an answer, which comes with their number.
const mostNamed = 100

// plan is what a rewind does, or would do.
type plan struct {
	Counts map[watch.EventType]int `json:"counts"`
	// Changes has the first few, and Events only after the rest.
	Changes []subject `json:"changes"`
	// Skipped has the Secrets that are left as they are, because their values of that time are gone.
	Skipped []subject `json:"skipped"`
}

// planFor also returns the changes that can be made.
func planFor(past store.Past, revision int64) (p plan, changes []store.Change) {
	p = plan{map[watch.EventType]int{watch.Added: 0, watch.Modified: 0, watch.Deleted: 0}, []subject{}, []subject{}}
	var events []subject
	for _, change := range past.Undoing(revision) {
		if change.After != nil && change.After.IsWithheld() {
			p.Skipped = append(p.Skipped, subjectOf(change))
			continue
		}
		changes = append(changes, change)
		p.Counts[typeOf(change)]++
		list := &p.Changes
		if change.Latest().Resource.Resource == "events" {
			list = &events
		}
		if len(*list) < mostNamed {
			*list = append(*list, subjectOf(change))
		}
	}
	p.Changes = append(p.Changes, events[:min(len(events), mostNamed-len(p.Changes))]...)
	return p, changes
}

func revisionIn(r *http.Request, past store.Past) (int64, error) {
	revision, err := parseNumber("the revision", r.PathValue("revision"))
	if err != nil {
		return 0, err
	}
	return revision, checkKept(past, revision)
}

// timeOf returns when a revision was made. The oldest has no change, so it gets the time at which it ended.
func timeOf(r *http.Request, past store.Past, revision int64) time.Time {
	if len(past.Changes) == 0 {
		return store.Now(r.Context())
	}
	return past.Changes[max(0, revision-past.Oldest-1)].Cause.Time
}

// serveMoment says what the cluster held at a revision, and what a rewind to it would do.
func serveMoment(w http.ResponseWriter, r *http.Request, past store.Past) error {
	revision, err := revisionIn(r, past)
	if err != nil {
		return err
	}
	counts, objects := map[schema.GroupResource]int{}, map[string]int{}
	for _, entry := range past.Entries(revision) {
		counts[entry.Resource]++
	}
	for resource, count := range counts {
		objects[resource.String()] = count
	}
	rewind, _ := planFor(past, revision)
	control.Answer(w, map[string]any{"revision": revision, "time": timeOf(r, past, revision), "objects": objects, "rewind": rewind}, nil)
	return nil
}

// serveAPI answers the rest of the path as the API would have at a revision.
func serveAPI(w http.ResponseWriter, r *http.Request, past store.Past) error {
	revision, err := revisionIn(r, past)
	if err != nil {
		return err
	}
	path := strings.TrimPrefix(r.URL.Path, root+"/"+r.PathValue("revision"))
	if !api.IsAPIPath(path) {
		control.NotFound(w, r)
		return nil
	}
	entries := past.Entries(revision)
	for i, entry := range entries {
		entries[i] = shown(past, entry)
	}
	r = r.Clone(store.Of(r.Context()).Still(revision, entries, timeOf(r, past, revision)).Bind(r.Context()))
	r.URL.Path, r.URL.RawPath = path, ""
	stillAPI.ServeHTTP(w, r)
	return nil
}

var stillAPI = api.Prepare(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	info, _ := request.RequestInfoFrom(r.Context())
	if info.Verb == "watch" || info.Subresource != "" && info.Subresource != "status" && info.Subresource != "scale" {
		api.Fail(w, r, apierrors.NewBadRequest("the history holds only objects: it cannot be watched, and has no logs or containers"))
		return
	}
	api.Route(w, r)
}))
