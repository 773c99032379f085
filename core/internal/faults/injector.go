package faults

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/requestlog"
	"github.com/kubepen/kubepen/core/internal/store"
)

const maxFaults = 1000

// Injector applies faults to the requests that pass through Wrap. As a handler, it is the control route.
// The zero value has no faults.
type Injector struct {
	mu      sync.Mutex
	pending []*fault
	watches []*openWatch
}

// Wrap takes the RequestInfo from each request's context. A lost answer is a panic with
// [http.ErrAbortHandler], which the host must turn into a broken connection.
func (in *Injector) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, ok := request.RequestInfoFrom(r.Context())
		if !ok || !info.IsResourceRequest || info.Verb != "watch" && in.isIdle() {
			next.ServeHTTP(w, r)
			return
		}
		subject := requestlog.SubjectOf(r)
		f, watch := in.take(subject, r)
		if watch != nil {
			defer in.forget(watch)
		}
		if f != nil {
			w.Header().Set(requestlog.FaultHeader, f.Action)
			if !sleep(r.Context(), f.delay) {
				control.Answer(w, nil, store.ErrTimedOut)
				return
			}
			if f.Action != actionDelay {
				f.serve(w, r, subject, next)
				return
			}
		}
		if watch != nil {
			watch.serve(w, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (in *Injector) isIdle() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.pending) == 0
}

// take uses up the oldest fault that matches. A watch that will be served is listed as open under the same
// lock, so that a fault which is added meanwhile cannot miss it.
func (in *Injector) take(subject requestlog.Subject, r *http.Request) (*fault, *openWatch) {
	in.mu.Lock()
	defer in.mu.Unlock()
	var taken *fault
	for i, f := range in.pending {
		if f.matches(subject, r) && (f.Action != actionExpire || needsHistory(subject, r)) {
			if taken = f; f.use() {
				in.pending = slices.Delete(in.pending, i, i+1)
			}
			break
		}
	}
	if subject.Verb != "watch" || taken != nil && taken.Action != actionDelay {
		return taken, nil
	}
	watch := newOpenWatch(subject, r)
	in.watches = append(in.watches, watch)
	return taken, watch
}

// use counts one request and reports whether the fault is now used up.
func (f *fault) use() bool {
	if f.Count != unlimited {
		f.Count--
	}
	return f.Count == 0
}

func (in *Injector) forget(watch *openWatch) {
	watch.cancel(nil)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.watches = slices.DeleteFunc(in.watches, func(other *openWatch) bool { return other == watch })
}

func (f *fault) serve(w http.ResponseWriter, r *http.Request, subject requestlog.Subject, next http.Handler) {
	if f.Action == actionDropWatch || f.Action == actionExpire && subject.Verb == "watch" {
		f.serveEndedWatch(w, r, subject)
		return
	}
	if f.Action == actionLoseAnswer {
		next.ServeHTTP(loopback.NewAnswer(), r)
		if f.Code == 0 {
			panic(http.ErrAbortHandler)
		}
	}
	if f.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(f.RetryAfterSeconds))
	}
	control.Answer(w, nil, f.status(subject, r))
}

// sleep reports whether the request has neither timed out nor lost its client.
func sleep(ctx context.Context, delay time.Duration) bool {
	if delay == 0 {
		return true
	}
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

func (in *Injector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodPost:
		f, err := decode(r)
		if err == nil {
			err = in.add(f)
		}
		if err != nil {
			control.Answer(w, nil, err)
			return
		}
		responsewriters.WriteRawJSON(http.StatusCreated, f, w)
	case http.MethodGet, http.MethodDelete:
		in.mu.Lock()
		if r.Method == http.MethodDelete {
			in.pending = nil
		}
		items := make([]fault, len(in.pending))
		for i, f := range in.pending {
			items[i] = *f
		}
		in.mu.Unlock()
		control.Answer(w, map[string]any{"items": items}, nil)
	default:
		control.Answer(w, nil, control.WrongMethod(r, http.MethodGet, http.MethodPost, http.MethodDelete))
	}
}

func decode(r *http.Request) (fault, error) {
	var f fault
	if err := control.Read(r, &f); err != nil {
		return f, err
	}
	if errs := f.prepare(); len(errs) > 0 {
		return f, apierrors.NewInvalid(schema.GroupKind{Kind: "Fault"}, f.Action, errs)
	}
	return f, nil
}

// add lets the fault take the open watches first, and keeps what is left of it.
func (in *Injector) add(f fault) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.pending) == maxFaults {
		return apierrors.NewBadRequest(fmt.Sprintf("%d faults are waiting, which is the limit: DELETE /_kubepen/faults removes them", maxFaults))
	}
	if f.Action == actionDropWatch || f.Action == actionExpire {
		for _, watch := range in.watches {
			if f.matches(watch.subject, watch.request) && watch.end(&f) && f.use() {
				return nil
			}
		}
	}
	in.pending = append(in.pending, &f)
	return nil
}
