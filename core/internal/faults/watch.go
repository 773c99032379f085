package faults

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/kubepen/kubepen/core/internal/requestlog"
)

// An openWatch is a watch that a later fault can end.
type openWatch struct {
	subject requestlog.Subject
	request *http.Request
	cancel  context.CancelFunc
	endedBy atomic.Pointer[fault]
}

func newOpenWatch(subject requestlog.Subject, r *http.Request) *openWatch {
	ctx, cancel := context.WithCancel(r.Context())
	return &openWatch{subject: subject, request: r.WithContext(ctx), cancel: cancel}
}

// end reports whether this fault is the one that ends the watch.
func (o *openWatch) end(f *fault) bool {
	if o.request.Context().Err() != nil || !o.endedBy.CompareAndSwap(nil, f) {
		return false
	}
	if f.delay > 0 {
		time.AfterFunc(f.delay, o.cancel)
	} else {
		o.cancel()
	}
	return true
}

func (o *openWatch) serve(w http.ResponseWriter, next http.Handler) {
	next.ServeHTTP(w, o.request)
	if f := o.endedBy.Load(); f != nil {
		w.Header().Set(requestlog.FaultHeader, f.Action) // Too late for the client, but the log reads it.
		f.endWatch(w, o.request, o.subject)
	}
}

// endWatch writes an expired watch's last event, in the encoding that the stream has. A WebSocket is closed
// by now, and refuses the write.
func (f *fault) endWatch(w http.ResponseWriter, r *http.Request, subject requestlog.Subject) {
	if f.Action != actionExpire {
		return
	}
	status := responsewriters.ErrorToAPIStatus(f.status(subject, r))
	if !strings.HasPrefix(w.Header().Get("Content-Type"), runtime.ContentTypeProtobuf) {
		_ = json.NewEncoder(w).Encode(metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Object: status}})
		return
	}
	// Encoding a Status cannot fail, and a client that has left cannot be told.
	object, _ := runtime.Encode(protobuf.NewSerializer(nil, nil), status)
	event, _ := (&metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Raw: object}}).Marshal()
	_, _ = protobuf.LengthDelimitedFramer.NewFrameWriter(w).Write(event)
}
