package overfetch

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core/internal/control"
)

// tunnelHeader is "open" on a request to upgrade. If the handler takes the connection over, the answer is 200, its body
// is all that the handler writes, and this header has an id that cannot be guessed. The body of each request with that id
// is then what the handler reads.
const tunnelHeader = "Kubepen-Tunnel"

// sendLimit is the largest body that goes into a tunnel.
const sendLimit = 1 << 20

// tunnels holds the client's end of each open one, by its id.
type tunnels struct{ ends sync.Map }

func (t *tunnels) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	carrier := &carrier{ResponseWriter: w, tunnels: t, ctx: r.Context()}
	defer carrier.copying.Wait()
	next.ServeHTTP(carrier, r)
}

func (t *tunnels) receive(w http.ResponseWriter, r *http.Request, id string) {
	if end, ok := t.ends.Load(id); ok && r.Body != nil {
		if _, err := io.Copy(end.(net.Conn), http.MaxBytesReader(nil, r.Body, sendLimit)); err == nil {
			control.Answer(w, struct{}{}, nil)
			return
		}
		end.(net.Conn).Close()
	}
	control.Answer(w, nil, control.Failure(http.StatusGone, metav1.StatusReasonGone, "this tunnel is closed"))
}

// carrier has no Unwrap, with which a handler would take over the connection that carries the tunnel.
type carrier struct {
	http.ResponseWriter
	tunnels *tunnels
	ctx     context.Context
	copying sync.WaitGroup
}

func (c *carrier) Flush() {
	_ = http.NewResponseController(c.ResponseWriter).Flush() // A host that cannot stream buffers.
}

func (c *carrier) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	handlers, clients := net.Pipe()
	id := rand.Text()
	c.tunnels.ends.Store(id, clients)
	c.Header().Set(tunnelHeader, id)
	c.Header().Set("Content-Type", "application/octet-stream")
	c.WriteHeader(http.StatusOK)
	forget := context.AfterFunc(c.ctx, func() { clients.Close() })
	c.copying.Go(func() {
		_, _ = io.Copy(flushing{c}, clients) // Either end may close, and both mean that the tunnel is over.
		clients.Close()
		c.tunnels.ends.Delete(id)
		forget()
	})
	return handlers, bufio.NewReadWriter(bufio.NewReader(handlers), bufio.NewWriter(handlers)), nil
}

type flushing struct{ *carrier }

func (f flushing) Write(data []byte) (int, error) {
	defer f.Flush()
	return f.carrier.Write(data)
}
