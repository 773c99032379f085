//go:build js && wasm

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/kubepen/kubepen/core"
)

// webhookCall and webhookOutcome are those of web/hosts/webhooks.ts.
type webhookCall struct {
	Cluster  int               `json:"cluster"`
	Service  string            `json:"service"`
	URL      string            `json:"url"`
	Headers  map[string]string `json:"headers"`
	Body     string            `json:"body"`
	CABundle string            `json:"caBundle"`
	// A request for an image's handler has these two, and both its body and its answer's are in base64.
	Image  string `json:"image,omitempty"`
	Method string `json:"method,omitempty"`
}

type webhookOutcome struct {
	Status       int         `json:"status"`
	Headers      [][2]string `json:"headers"`
	Body         string      `json:"body"`
	Error        string      `json:"error"`
	Unregistered bool        `json:"unregistered"`
}

// callWebhook leaves it to the host whom a cluster may call. The engine itself reaches no network.
func (e *engine) callWebhook(cluster int, call core.WebhookCall) (*http.Response, error) {
	request := call.Request
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	return e.callHost(webhookCall{Cluster: cluster, Service: call.Service, Body: string(body), CABundle: string(call.CABundle)}, request)
}

// callHost completes a message with the request's URL and headers, and waits for its outcome.
func (e *engine) callHost(message webhookCall, request *http.Request) (*http.Response, error) {
	message.URL, message.Headers = request.URL.String(), map[string]string{}
	for name, values := range request.Header {
		message.Headers[name] = strings.Join(values, ", ")
	}

	id, ended := int(e.lastWebhookCall.Add(1)), make(chan []byte, 1)
	e.webhookCalls.Store(id, ended)
	defer e.webhookCalls.Delete(id)
	e.host.reply(replyCall, id, must(json.Marshal(message)))
	select {
	case outcome := <-ended:
		return responseOf(outcome, request)
	case <-request.Context().Done():
		e.host.reply(replyAbandon, id, nil)
		return nil, request.Context().Err()
	}
}

func responseOf(message []byte, request *http.Request) (*http.Response, error) {
	var outcome webhookOutcome
	switch err := json.Unmarshal(message, &outcome); {
	case err != nil:
		return nil, fmt.Errorf("reading the webhook's answer: %w", err)
	case outcome.Unregistered:
		return nil, core.ErrNoWebhook
	case outcome.Status == 0:
		return nil, errors.New(outcome.Error)
	}
	header := http.Header{}
	for _, pair := range outcome.Headers {
		header.Add(pair[0], pair[1])
	}
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", outcome.Status, http.StatusText(outcome.Status)),
		StatusCode:    outcome.Status,
		Header:        header,
		Body:          io.NopCloser(strings.NewReader(outcome.Body)),
		ContentLength: int64(len(outcome.Body)),
		Request:       request,
	}, nil
}
