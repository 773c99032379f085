//go:build js && wasm

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// streamWindow is how many bytes a stream sends before it waits for its reader. Waiting lets the core see a slow
// watcher as it would on a socket, where otherwise the host would queue events without end.
const streamWindow = 1 << 20

// parseRequest reads "CLUSTER METHOD URL", a line for each header, an empty line and the body.
func parseRequest(ctx context.Context, message []byte) (cluster int, request *http.Request, err error) {
	head, body, _ := bytes.Cut(message, []byte("\n\n"))
	start, headers, _ := strings.Cut(string(head), "\n")
	words := strings.SplitN(start, " ", 3)
	if request, err = http.NewRequestWithContext(ctx, words[1], words[2], bytes.NewReader(body)); err != nil {
		return 0, nil, err
	}
	for line := range strings.SplitSeq(headers, "\n") {
		if name, value, ok := strings.Cut(line, ":"); ok {
			request.Header.Add(name, value)
		}
	}
	// No network lies between, and nothing on the other side would undo a compression.
	request.Header.Del("Accept-Encoding")
	if err := readImpersonation(request.Header); err != nil {
		return 0, nil, err
	}
	request.URL.Scheme, request.URL.Host = "", ""
	request.RequestURI = request.URL.RequestURI()
	request.RemoteAddr = "127.0.0.1:0"
	return must(strconv.Atoi(words[0])), request, nil
}

// readImpersonation undoes what Fetch does to the names in a request, and refuses one that may have been lost. Chromium
// empties a header whose bytes are not UTF-8, and the request would then run as its sender, the administrator.
func readImpersonation(header http.Header) error {
	for name, values := range header {
		if !strings.HasPrefix(name, "Impersonate-") {
			continue
		}
		joined := strings.Join(values, ", ")
		if joined == "" || !utf8.ValidString(joined) {
			return fmt.Errorf("the header %s is empty or is not UTF-8: leave it out, or give a name's UTF-8 bytes, one to a character", name)
		}
		// Fetch joins repeated headers, and these are the ones that the API does not read as a list.
		if name == "Impersonate-Group" || strings.HasPrefix(name, "Impersonate-Extra-") {
			header[name] = strings.Split(joined, ", ")
		}
	}
	return nil
}

// buffered is an [http.ResponseWriter] that keeps what it is given.
type buffered struct {
	header http.Header
	status int
	body   []byte
}

func (b *buffered) Header() http.Header { return b.header }

func (b *buffered) WriteHeader(status int) {
	if b.status == 0 {
		b.status = status
	}
}

func (b *buffered) Write(data []byte) (int, error) {
	b.WriteHeader(http.StatusOK)
	b.body = append(b.body, data...)
	return len(data), nil
}

// withHead gives the status, a line for each header, an empty line and the body so far.
func (b *buffered) withHead() []byte {
	message := strconv.AppendInt(make([]byte, 0, 512+len(b.body)), int64(cmp.Or(b.status, http.StatusOK)), 10)
	for name, values := range b.header {
		if len(values) == 0 || name == "Transfer-Encoding" {
			continue
		}
		// A Response keeps only the first of repeated headers that it is given apart.
		message = append(message, "\n"+name+":"+lineBreaks.Replace(strings.Join(values, ", "))...)
	}
	return append(append(message, "\n\n"...), b.body...)
}

var lineBreaks = strings.NewReplacer("\n", " ", "\r", " ", "\x00", " ")

// call is one request's answer. It crosses to the host in one message, unless the handler flushes it.
type call struct {
	buffered
	host    host
	id      int
	ctx     context.Context
	cancel  context.CancelFunc
	resumed chan struct{}

	streaming bool
	unread    int
	hijacking *hijacking
}

func newCall(h host, id int) *call {
	ctx, cancel := context.WithCancel(context.Background())
	return &call{
		buffered: buffered{header: http.Header{}},
		host:     h, id: id, ctx: ctx, cancel: cancel, resumed: make(chan struct{}, 1),
	}
}

func (c *call) Write(data []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.buffered.Write(data)
	if c.streaming && len(c.body) >= streamWindow {
		c.Flush()
	}
	return n, err
}

// Flush turns the answer into a stream.
func (c *call) Flush() {
	switch {
	case c.ctx.Err() != nil:
		return
	case !c.streaming:
		c.streaming = true
		c.host.reply(replyHead, c.id, c.withHead())
	case len(c.body) > 0:
		c.host.reply(replyChunk, c.id, c.body)
	}
	c.unread += len(c.body)
	c.body = c.body[:0]
	if c.unread < streamWindow {
		return
	}
	c.unread, c.body = 0, nil
	c.host.reply(replyPaused, c.id, nil)
	select {
	case <-c.resumed:
	case <-c.ctx.Done():
	}
}

func (c *call) resume() {
	select {
	case c.resumed <- struct{}{}:
	default:
	}
}

// run treats a panic as net/http does: it costs the one request, and the others go on.
func (c *call) run(handler http.Handler, request *http.Request) {
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler:
			c.host.reply(replyFailed, c.id, []byte("the cluster dropped the connection"))
		default:
			fmt.Fprintf(os.Stderr, "panic serving %s %s: %v\n%s", request.Method, request.URL.Path, cause, debug.Stack())
			c.refuse(apierrors.NewInternalError(fmt.Errorf("%v", cause)))
		}
	}()
	handler.ServeHTTP(c, request)
	if c.hijacking != nil {
		<-c.hijacking.drained
	}
	if c.streaming {
		c.Flush()
		c.host.reply(replyEnd, c.id, nil)
		return
	}
	if request.Method == http.MethodHead {
		c.body = nil
	}
	c.host.reply(replyWhole, c.id, c.withHead())
}

// refuse answers with a Status in place of whatever the handler began, or fails a stream that has started.
func (c *call) refuse(refusal *apierrors.StatusError) {
	if c.streaming {
		c.host.reply(replyFailed, c.id, []byte(refusal.Error()))
		return
	}
	status := refusal.ErrStatus
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	c.buffered = buffered{http.Header{"Content-Type": {"application/json"}}, int(status.Code), must(json.Marshal(status))}
	c.host.reply(replyWhole, c.id, c.withHead())
}
