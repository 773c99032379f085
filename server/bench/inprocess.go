package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
)

// inProcess gives requests straight to a handler, so that only the server is timed.
type inProcess struct{ http.Handler }

// send decodes the answer into a value. With none, the answer is discarded as it is written.
func (p inProcess) send(into any, method, path, body string) error {
	request, err := newRequest(method, path, body)
	if err != nil {
		return err
	}
	answer := httptest.NewRecorder()
	if into == nil {
		answer.Body = nil
	}
	if p.ServeHTTP(answer, request); answer.Code >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %d", method, path, answer.Code)
	}
	if into == nil {
		return nil
	}
	return json.Unmarshal(answer.Body.Bytes(), into)
}

func (p inProcess) get(path string) error { return p.send(nil, http.MethodGet, path, "") }

func (p inProcess) settle() error { return p.get("/_kubepen/settled?timeoutSeconds=120") }

// watch returns once a watch has started and has sent this many events about Pods.
func (p inProcess) watch(path string, events int) error {
	request, err := newRequest(http.MethodGet, path+"&watch=true&timeoutSeconds=120", "")
	if err != nil {
		return err
	}
	ctx, leave := context.WithCancel(request.Context())
	defer leave()
	reader := &eventCounter{ResponseRecorder: httptest.NewRecorder(), awaited: events, leave: leave}
	if p.ServeHTTP(reader, request.WithContext(ctx)); reader.Code != http.StatusOK || reader.awaited != 0 {
		return fmt.Errorf("the watch of %s ended with the code %d, and %d events to go", path, reader.Code, reader.awaited)
	}
	return nil
}

type eventCounter struct {
	*httptest.ResponseRecorder
	awaited int
	leave   func()
}

// Write is given one event at a time.
func (c *eventCounter) Write(event []byte) (int, error) {
	if bytes.Contains(event, []byte(`"object":{"kind":"Pod"`)) {
		c.awaited--
	}
	return len(event), nil
}

func (c *eventCounter) Flush() {
	if c.awaited <= 0 {
		c.leave()
	}
}
