//go:build wasip1

package process

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"syscall"
)

// serveHTTP passes on each request of a connection.
func (p *process) serveHTTP(ctx context.Context, far farEnd, scheme string) {
	for incoming := bufio.NewReader(far); ; {
		request, err := http.ReadRequest(incoming)
		if err != nil {
			return
		}
		request.URL.Scheme, request.URL.Host = scheme, request.Host
		answered := p.count(unanswered)
		response, err := p.Network.RoundTrip(request.WithContext(ctx))
		if err != nil {
			response = failure(err)
		}
		ended := answered
		if query := request.URL.Query(); query.Has("watch") || query.Has("follow") || response.StatusCode == http.StatusSwitchingProtocols {
			ended = p.count(streaming)
			answered()
		}
		err = relay(far, incoming, response)
		if ended(); err != nil {
			return
		}
	}
}

// failure is the answer of a gateway that could not reach its server, with the cause where a client prints it.
func failure(cause error) *http.Response {
	body, _ := json.Marshal(map[string]any{ // Strings and numbers always marshal.
		"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": http.StatusBadGateway, "message": cause.Error(),
	})
	return &http.Response{
		Status: "502 Bad Gateway", StatusCode: http.StatusBadGateway,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body)),
	}
}

// relay writes an answer as its bytes come. It gives an error if the connection can carry no more requests.
func relay(far farEnd, incoming io.Reader, response *http.Response) error {
	defer response.Body.Close()
	upgraded, isUpgraded := response.Body.(io.Writer)
	isUpgraded = isUpgraded && response.StatusCode == http.StatusSwitchingProtocols
	hasBody := response.StatusCode != http.StatusNoContent && response.StatusCode != http.StatusNotModified &&
		(response.Request == nil || response.Request.Method != http.MethodHead)

	head := bytes.NewBufferString("HTTP/1.1 " + response.Status + "\r\n")
	if hasBody && !isUpgraded {
		response.Header.Set("Transfer-Encoding", "chunked")
	}
	_ = response.Header.Write(head) // Writes to a buffer cannot fail.
	if _, err := fmt.Fprintf(far, "%s\r\n", head); err != nil || !hasBody {
		return err
	}
	if isUpgraded {
		// When either direction ends, the connection is closed, and that ends the other.
		go func() { _, _ = io.Copy(upgraded, incoming) }()
		_, _ = io.Copy(far, response.Body)
		return io.EOF
	}
	if _, err := io.Copy(httputil.NewChunkedWriter(far), response.Body); err != nil {
		return err
	}
	_, err := io.WriteString(far, "0\r\n\r\n")
	return err
}

func (p *process) listen(port int) (int, error) {
	defer p.isListening()
	p.count(streaming)
	return p.Network.Listen(p.ctx, port, func(ctx context.Context) (io.ReadWriteCloser, error) {
		select {
		case far := <-p.offers:
			_, err := far.Write([]byte{0})
			return far, err
		case <-p.ctx.Done():
			return nil, syscall.ECONNREFUSED
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
}

// offer keeps a connection for the next client of the process's port.
func (p *process) offer(ctx context.Context, far farEnd) {
	select {
	case p.offers <- far:
	case <-ctx.Done():
	}
	<-ctx.Done()
}
