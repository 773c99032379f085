//go:build wasip1

package network

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"sync"
)

// Dial connects to a process that listens, as kubectl proxy does.
type Dial func(context.Context) (io.ReadWriteCloser, error)

// ports is the terminal's own localhost.
type ports struct {
	// listening holds a Dial by its port, and starting a channel for each process that is about to listen.
	listening, starting sync.Map
}

// Listen takes a port, or any free one for 0, until the context ends.
func (p *ports) Listen(ctx context.Context, wanted int, dial Dial) (port int, err error) {
	const firstFree = 32768
	for port = cmp.Or(wanted, firstFree); ; port++ {
		key := strconv.Itoa(port)
		if _, isTaken := p.listening.LoadOrStore(key, dial); !isTaken {
			context.AfterFunc(ctx, func() { p.listening.Delete(key) })
			return port, nil
		}
		if wanted != 0 {
			return 0, fmt.Errorf("listen tcp 127.0.0.1:%d: bind: address already in use", port)
		}
	}
}

// Expect makes requests to localhost wait until done is called. A script is much quicker than a reader to follow
// `kubectl proxy &` with curl.
func (p *ports) Expect() (done func()) {
	started := make(chan struct{})
	p.starting.Store(started, nil)
	return sync.OnceFunc(func() {
		p.starting.Delete(started)
		close(started)
	})
}

func isLocal(target *url.URL) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, target.Hostname())
}

func (p *ports) dialer(ctx context.Context, target *url.URL) (Dial, bool) {
	runtime.Gosched() // A command that has just been started with & may not have run at all.
	for started := range p.starting.Range {
		select {
		case <-started.(chan struct{}):
		case <-ctx.Done():
		}
	}
	found, _ := p.listening.Load(target.Port())
	dial, ok := found.(Dial)
	return dial, ok && target.Scheme == "http"
}

func callLocal(request *http.Request, dial Dial) (*http.Response, error) {
	connection, err := dial(request.Context())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(request.Context(), func() { connection.Close() })
	var response *http.Response
	if err = request.Write(connection); err == nil {
		response, err = http.ReadResponse(bufio.NewReader(connection), request)
	}
	if err != nil {
		connection.Close()
		return nil, err
	}
	response.Header.Del("Content-Length")
	response.Body = struct {
		io.Reader
		io.Closer
	}{response.Body, connection}
	return response, nil
}
