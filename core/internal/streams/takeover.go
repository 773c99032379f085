// Package streams owns the connections into a simulated container: exec, attach, portforward and proxy. It does what
// the API server, the kubelet and the container runtime share between them on a real cluster, and refuses as each does.
package streams

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/kubepen/kubepen/core/internal/containers"
)

// The kubelet's default for a connection on which nothing is sent.
const idleTimeout = 4 * time.Hour

// upgraded refuses a request that asks for no other protocol, and gives next a connection that it can take over.
func upgraded(responder rest.Responder, next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !httpstream.IsUpgradeRequest(r) {
			responder.Error(apierrors.NewBadRequest("Upgrade request required"))
			return
		}
		serveUntilClosed(w, r, next)
	})
}

// serveUntilClosed ends the request's context when its client leaves or its cluster closes. An HTTP server does
// neither for a connection that was taken over.
func serveUntilClosed(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		select {
		case <-containers.Of(ctx).Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	next(takeover{w, ctx, cancel}, r.WithContext(ctx))
}

// takeover has no Unwrap, with which upstream's servers would go around it.
type takeover struct {
	http.ResponseWriter
	ctx    context.Context
	cancel context.CancelFunc
}

func (t takeover) Flush() {
	_ = http.NewResponseController(t.ResponseWriter).Flush() // A host that cannot stream buffers.
}

func (t takeover) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(t.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(t.ctx, func() { conn.Close() })
	watched := watchedConn{quietConn{conn}, buffered.Reader, t.cancel}
	return watched, bufio.NewReadWriter(bufio.NewReader(watched), buffered.Writer), nil
}

// quietConn has no error for a connection that is closed twice, over which SPDY would keep a goroutine for a second.
type quietConn struct{ net.Conn }

func (c quietConn) Close() error {
	_ = c.Conn.Close()
	return nil
}

type watchedConn struct {
	net.Conn
	reader io.Reader
	lost   func()
}

func (c watchedConn) Read(data []byte) (int, error) {
	n, err := c.reader.Read(data)
	if err != nil {
		c.lost()
	}
	return n, err
}

// refuse answers as the kubelet does, in plain text that the API server passes on.
func refuse(w http.ResponseWriter, code int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, text) // A client that has left cannot be told.
}
