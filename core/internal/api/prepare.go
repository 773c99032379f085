package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/klog/v2"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/store"
)

var requestInfos = &request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// Prepare gives a request's context what upstream's handlers expect, and the deadline that its client asks for.
func Prepare(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, err := requestInfos.NewRequestInfo(r)
		if err != nil {
			responsewriters.InternalError(w, r, fmt.Errorf("failed to create RequestInfo: %w", err))
			return
		}
		ctx := prepared(r.Context(), info, w.Header())
		if asked := r.URL.Query().Get("timeout"); asked != "" && !isLongRunning(info) {
			timeout, err := time.ParseDuration(asked)
			if err != nil {
				Fail(w, r, apierrors.NewBadRequest("invalid timeout specified in the request URL - "+err.Error()))
				return
			}
			if timeout > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, min(timeout, longestTimeout))
				defer cancel()
			}
			if ctx.Err() != nil {
				Fail(w, r, store.ErrTimedOut)
				return
			}
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// The real server's --request-timeout.
const longestTimeout = time.Minute

func isLongRunning(info *request.RequestInfo) bool {
	return info.Verb == "watch" || info.Verb == "proxy" || slices.Contains([]string{"attach", "exec", "log", "portforward", "proxy"}, info.Subresource)
}

// prepared adds what the path means, a place for warnings, an audit record that nothing reads, and a logger that says nothing.
func prepared(ctx context.Context, info *request.RequestInfo, answer http.Header) context.Context {
	ctx = request.WithReceivedTimestamp(request.WithRequestInfo(ctx, info), time.Now())
	ctx = klog.NewContext(audit.WithAuditContext(ctx), logr.Discard())
	return warning.WithWarningRecorder(ctx, &warnings{header: answer})
}

// SetHeadersAndRecover sets the headers that every answer to a client has, and answers a panic with a Status.
func SetHeadersAndRecover(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			switch cause := recover(); cause {
			case nil:
			case http.ErrAbortHandler:
				panic(cause)
			default:
				Fail(w, r, control.Panic(cause))
			}
		}()
		w.Header().Set("Cache-Control", "no-cache, private")
		// An answer holds users' text, and must never be taken for a page.
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.Header.Get("Accept-Encoding") != "" {
			// No answer crosses a network, so compressing it would only cost time.
			r = r.WithContext(r.Context())
			r.Header = r.Header.Clone()
			r.Header.Del("Accept-Encoding")
		}
		next.ServeHTTP(w, r)
	})
}

// The real server's limits, in characters. Past the first, each warning is cut to the second, and no more are added.
const warningsLimit, cutWarningLimit = 4096, 256

// warnings writes each distinct warning as a header.
type warnings struct {
	header http.Header
	texts  []string
	length int
	isCut  bool
	trace  *explain.Trace
}

func (w *warnings) AddWarning(_, text string) {
	w.trace.Warn(text)
	if text == "" || w.isCut && w.length >= warningsLimit || slices.Contains(w.texts, text) {
		return
	}
	w.texts = append(w.texts, text)
	pending := w.texts[len(w.texts)-1:]
	if !w.isCut && w.length+utf8.RuneCountInString(text) > warningsLimit {
		w.header.Del("Warning")
		pending, w.length, w.isCut = w.texts, 0, true
	}
	for _, text := range pending {
		if w.isCut {
			text = fmt.Sprintf("%.*s", cutWarningLimit, text)
		}
		if value, err := utilnet.NewWarningHeader(299, "", text); err == nil {
			w.header.Add("Warning", value)
			w.length += utf8.RuneCountInString(text)
		}
	}
}
