package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
)

// request answers a command's request meanwhile: from the cluster's handler, or from a mirror's files.
func (s *Shell) request(asked message) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.requests[asked.ID] = cancel
	answer := &answer{header: http.Header{}, isHead: asked.Method == http.MethodHead, send: func(next message) {
		next.ID = asked.ID
		select {
		case s.answers <- next:
		case <-ctx.Done():
		}
	}}
	go func() {
		end := message{Type: "end"}
		if err := s.serve(ctx, answer, asked); err != nil {
			end.Error = err.Error()
		} else {
			answer.Flush()
		}
		answer.send(end)
	}()
}

func (s *Shell) forget(id int) {
	if cancel, ok := s.requests[id]; ok {
		cancel()
		delete(s.requests, id)
	}
}

func (s *Shell) serve(ctx context.Context, w *answer, asked message) (err error) {
	if !strings.HasPrefix(asked.URL, "/") {
		return s.serveMirror(w, asked)
	}
	request, err := http.NewRequestWithContext(ctx, asked.Method, "https://kubepen"+asked.URL, bytes.NewReader(asked.data))
	if err != nil {
		return err
	}
	request.RequestURI = asked.URL
	for name, values := range asked.Headers {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	defer func() {
		// A handler drops a connection by a panic, as for a fault that loses the answer.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the cluster gave no answer: %v", cause)
		}
	}()
	s.cluster.ServeHTTP(w, request)
	return nil
}

func (s *Shell) serveMirror(w *answer, asked message) error {
	longest := ""
	for prefix := range s.mirrors {
		if strings.HasPrefix(asked.URL, prefix) && len(prefix) > len(longest) {
			longest = prefix
		}
	}
	if longest == "" || asked.Method != http.MethodGet && asked.Method != http.MethodHead {
		return errors.New("only a mirror can be reached, and only to be read")
	}
	rest, err := url.Parse("./" + strings.TrimPrefix(asked.URL[len(longest):], "/"))
	if err != nil {
		return err
	}
	data, err := fs.ReadFile(s.mirrors[longest], strings.TrimPrefix(rest.Path, "./"))
	if errors.Is(err, fs.ErrNotExist) {
		w.WriteHeader(http.StatusNotFound)
		return nil
	}
	_, _ = w.Write(data) // It never fails.
	return err
}

// answer is an [http.ResponseWriter] that passes on what it has at each Flush.
type answer struct {
	bytes.Buffer
	send     func(message)
	header   http.Header
	isHead   bool
	status   int
	hasBegun bool
}

func (a *answer) Header() http.Header { return a.header }

func (a *answer) WriteHeader(status int) {
	if a.status == 0 {
		a.status = status
	}
}

func (a *answer) Flush() {
	if !a.hasBegun {
		a.WriteHeader(http.StatusOK)
		a.hasBegun = true
		a.send(message{Type: "response", Status: a.status, Headers: a.header.Clone()})
	}
	if a.Len() > 0 && !a.isHead {
		a.send(message{Type: "body", data: bytes.Clone(a.Bytes())})
	}
	a.Reset()
}
