package faults

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"github.com/kubepen/kubepen/core/internal/requestlog"
)

// An openWatch is a watch that a later fault can end.
type openWatch struct {
	subject requestlog.Subject
	request *http.Request
	cancel  context.CancelCauseFunc
	endedBy atomic.Pointer[fault]
}

func newOpenWatch(subject requestlog.Subject, r *http.Request) *openWatch {
	ctx, cancel := context.WithCancelCause(r.Context())
	return &openWatch{subject: subject, request: r.WithContext(ctx), cancel: cancel}
}

// end reports whether this fault is the one that ends the watch.
func (o *openWatch) end(f *fault) bool {
	if o.request.Context().Err() != nil || !o.endedBy.CompareAndSwap(nil, f) {
		return false
	}
	// Only the watch itself can write to its WebSocket, so it is given the last event as the cause of its end.
	var cause error
	if f.Action == actionExpire && wsstream.IsWebSocketRequest(o.request) {
		cause = f.status(o.subject, o.request)
	}
	if f.delay > 0 {
		time.AfterFunc(f.delay, func() { o.cancel(cause) })
	} else {
		o.cancel(cause)
	}
	return true
}

func (o *openWatch) serve(w http.ResponseWriter, next http.Handler) {
	next.ServeHTTP(w, o.request)
	if f := o.endedBy.Load(); f != nil {
		w.Header().Set(requestlog.FaultHeader, f.Action) // Too late for the client, but the log reads it.
		if !wsstream.IsWebSocketRequest(o.request) {
			f.endWatch(w, w.Header().Get("Content-Type"), o.request, o.subject)
		}
	}
}

// serveEndedWatch answers with a watch that ends as soon as it has begun.
func (f *fault) serveEndedWatch(w http.ResponseWriter, r *http.Request, subject requestlog.Subject) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if wsstream.IsWebSocketRequest(r) {
		websocket.Handler(func(conn *websocket.Conn) {
			defer conn.Close()
			f.endWatch(conn, runtime.ContentTypeJSON, r, subject)
		}).ServeHTTP(w, r)
		return
	}
	w.WriteHeader(http.StatusOK)
	f.endWatch(w, runtime.ContentTypeJSON, r, subject)
}

// endWatch writes an expired watch's last event, in the encoding that the stream has.
func (f *fault) endWatch(w io.Writer, contentType string, r *http.Request, subject requestlog.Subject) {
	if f.Action != actionExpire {
		return
	}
	status := responsewriters.ErrorToAPIStatus(f.status(subject, r))
	if !strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		_ = json.NewEncoder(w).Encode(metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Object: status}})
		return
	}
	// Encoding a Status cannot fail, and a client that has left cannot be told.
	object, _ := runtime.Encode(protobuf.NewSerializer(nil, nil), status)
	event, _ := (&metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Raw: object}}).Marshal()
	_, _ = protobuf.LengthDelimitedFramer.NewFrameWriter(w).Write(event)
}
