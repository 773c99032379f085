//go:build wasip1

// Package network is all that the terminal can reach: the cluster, the addresses that its host answers, and kubectl proxy.
package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/host"
	"github.com/kubepen/kubepen/wasm/terminal/internal/queue"
	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
)

// Token is the one in the terminal's kubeconfig. It is not sent, since a host takes a request with none as the administrator's.
const Token = "admin"

// clusterHosts has the cluster's names as a Pod knows them.
var clusterHosts = []string{
	system.ClusterHost, system.ClusterHost + ":443", system.ClusterHost + ".cluster.local", "kubernetes.default", "kubernetes",
}

// Network is an [http.RoundTripper].
type Network struct {
	// Addresses are the starts of the other URLs that the host answers.
	Addresses []string

	ports
	last atomic.Int32
	open sync.Map
}

// Origin says who makes a request, for the list that a reader sees. A request without one is the shell's own.
type Origin struct {
	Job     int
	Command []string
}

type originKey struct{}

// WithOrigin marks the requests that are made with the context.
func WithOrigin(ctx context.Context, origin Origin) context.Context {
	return context.WithValue(ctx, originKey{}, origin)
}

// OriginOf gives the context's mark.
func OriginOf(ctx context.Context) Origin {
	origin, _ := ctx.Value(originKey{}).(Origin)
	return origin
}

// Reach gives the URL as the host knows it, or says why it cannot be reached and notes that as missing.
func (n *Network) Reach(ctx context.Context, target *url.URL) (string, error) {
	if slices.Contains(clusterHosts, target.Host) {
		return target.RequestURI(), nil
	}
	whole := target.String()
	if slices.ContainsFunc(n.Addresses, func(start string) bool { return strings.HasPrefix(whole, start) }) {
		return whole, nil
	}
	if isLocal(target) {
		if _, ok := n.dialer(ctx, target); ok {
			return whole, nil
		}
	}
	command.Lacks(ctx, "network", target.Redacted())
	if isLocal(target) {
		return "", fmt.Errorf("nothing in this terminal listens on %s. `kubectl proxy &` serves the API at http://localhost:8001", target.Host)
	}
	return "", fmt.Errorf("this terminal reaches only its own cluster, https://%s, and sends nothing to %s. "+
		"For a manifest or a chart, download it yourself, add it to the terminal's files, and give its path", system.ClusterHost, target.Host)
}

// RoundTrip sends a request to the host. The answer to an upgrade has a body that can be written to.
func (n *Network) RoundTrip(request *http.Request) (*http.Response, error) {
	if isLocal(request.URL) {
		if dial, ok := n.dialer(request.Context(), request.URL); ok {
			return callLocal(request, dial)
		}
	}
	if request.Header.Get("Upgrade") != "" {
		return n.upgrade(request)
	}
	return n.exchange(request)
}

// pending is a request that the host has not answered in full.
type pending struct {
	head chan host.Message
	queue.Queue
	close func()
}

func (p *pending) Close() error {
	p.close()
	return nil
}

func (n *Network) exchange(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	target, err := n.Reach(ctx, request.URL)
	if err != nil {
		return nil, err
	}
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	headers := request.Header.Clone()
	headers.Del("Accept-Encoding")
	headers.Del("Content-Length")
	if headers.Get("Authorization") == "Bearer "+Token {
		headers.Del("Authorization")
	}

	id, answer := int(n.last.Add(1)), &pending{head: make(chan host.Message, 2)}
	giveUp := func() {
		if _, isOpen := n.open.LoadAndDelete(id); isOpen {
			host.Send(host.Message{Type: host.Cancel, ID: id}, nil)
			answer.End(context.Canceled)
		}
	}
	n.open.Store(id, answer)
	forget := context.AfterFunc(ctx, giveUp)
	answer.close = func() { forget(); giveUp() }
	origin := OriginOf(ctx)
	host.Send(host.Message{Type: host.Request, ID: id, Job: origin.Job, Command: origin.Command, Method: request.Method, URL: target, Headers: headers}, body)

	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case head := <-answer.head:
		if head.Type != host.Response {
			forget()
			return nil, errors.New(head.Error)
		}
		return responseOf(request, head, answer), nil
	}
}

func responseOf(request *http.Request, head host.Message, body io.ReadCloser) *http.Response {
	response := &http.Response{
		Status: fmt.Sprint(head.Status, " ", http.StatusText(head.Status)), StatusCode: head.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, ContentLength: -1, Body: body, Request: request,
	}
	for name, values := range head.Headers {
		response.Header[http.CanonicalHeaderKey(name)] = values
	}
	// A browser has unpacked the body, and left the headers as they were.
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	return response
}

// Receive takes the host's Response, Body and End.
func (n *Network) Receive(message host.Message, data []byte) {
	found, ok := n.open.Load(message.ID)
	if !ok {
		return
	}
	switch answer := found.(*pending); message.Type {
	case host.Response:
		answer.head <- message
	case host.Body:
		_, _ = answer.Write(data) // It fails only for a request that was given up.
	case host.End:
		n.open.Delete(message.ID)
		answer.head <- message
		if message.Error != "" {
			answer.End(errors.New(message.Error))
		}
		answer.End(io.EOF)
	}
}
