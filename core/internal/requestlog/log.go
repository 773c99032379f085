// Package requestlog owns a cluster's bounded record of recent requests, and the control route that shows it.
// It keeps no body and no credential.
package requestlog

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/control"
)

// FaultHeader is the response header in which a fault names its action.
const FaultHeader = "Kubepen-Fault"

const (
	capacity     = 2000
	maxTextBytes = 1024
)

// Any other parameter may hold a credential, as "access_token" does.
var loggedParameters = []string{
	"allowWatchBookmarks", "continue", "dryRun", "fieldManager", "fieldSelector", "fieldValidation", "force",
	"gracePeriodSeconds", "labelSelector", "limit", "propagationPolicy", "resourceVersion", "resourceVersionMatch",
	"sendInitialEvents", "timeoutSeconds", "watch",
}

// Entry is one request.
type Entry struct {
	Time   time.Time `json:"time"`
	Method string    `json:"method"`
	Path   string    `json:"path"`
	Subject
	Query     map[string]string `json:"query,omitempty"`
	User      string            `json:"user,omitempty"`
	UserAgent string            `json:"userAgent,omitempty"`
	Code      int               `json:"code"`
	Fault     string            `json:"fault,omitempty"`
}

// Log records the requests that pass through Wrap. As a handler, it is the control route.
type Log struct {
	now func() time.Time

	mu      sync.Mutex
	entries []*Entry
	dropped int
}

// New returns an empty log that stamps entries with a cluster's time.
func New(now func() time.Time) *Log { return &Log{now: now} }

// Wrap records each request from its start, so that an open watch is listed. It takes the RequestInfo and
// the user from the request's context.
func (l *Log) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/_kubepen/") {
			next.ServeHTTP(w, r)
			return
		}
		answer := &observer{ResponseWriter: w, log: l, entry: l.add(r)}
		// A fault can name itself late, and can end the request by a panic.
		defer answer.note(0)
		next.ServeHTTP(answer, r)
		answer.note(http.StatusOK)
	})
}

func (l *Log) add(r *http.Request) *Entry {
	entry := &Entry{Time: l.now(), Method: r.Method, Path: r.URL.Path, Subject: SubjectOf(r), UserAgent: r.UserAgent()}
	if user, ok := request.UserFrom(r.Context()); ok {
		entry.User = user.GetName()
	}
	for _, text := range []*string{
		&entry.Method, &entry.Path, &entry.Verb, &entry.APIGroup, &entry.Resource, &entry.Namespace, &entry.Name,
		&entry.User, &entry.UserAgent,
	} {
		*text = clip(*text)
	}
	if r.URL.RawQuery != "" {
		query := r.URL.Query()
		entry.Query = map[string]string{}
		for _, name := range loggedParameters {
			if query.Has(name) {
				entry.Query[name] = clip(query.Get(name))
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.entries) == capacity {
		l.entries = l.entries[1:]
		l.dropped++
	}
	l.entries = append(l.entries, entry)
	return entry
}

// clip copies, because a short part of a long URL would keep all of it in memory.
func clip(text string) string { return strings.Clone(text[:min(len(text), maxTextBytes)]) }

func (l *Log) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodDelete {
		control.Answer(w, nil, control.WrongMethod(r, http.MethodGet, http.MethodDelete))
		return
	}
	l.mu.Lock()
	if r.Method == http.MethodDelete {
		l.entries, l.dropped = nil, 0
	}
	items, dropped := make([]Entry, len(l.entries)), l.dropped
	for i, entry := range l.entries {
		items[i] = *entry
	}
	l.mu.Unlock()
	control.Answer(w, map[string]any{"items": items, "dropped": dropped}, nil)
}
