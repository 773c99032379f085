// Package endpoint puts a cluster on the network, for the test kit and the command alike: its port, its
// kubeconfig, and its calls to webhooks.
package endpoint

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Endpoint is a cluster's open port.
type Endpoint struct {
	// URL is where a client on this machine reaches the cluster.
	URL string
	// CA is the PEM certificate that a client must trust. It is nil for plain HTTP.
	CA []byte

	server *http.Server
	active sync.WaitGroup // the accept loop and each open connection
}

// Listen serves a cluster at a host:port, with a certificate of its own unless plainHTTP is set.
func Listen(cluster http.Handler, address string, plainHTTP bool) (*Endpoint, error) {
	if plainHTTP {
		return listen(cluster, address, nil)
	}
	return listen(cluster, address, func(bound net.IP) (identity, error) { return identityFor(address, bound) })
}

// ListenAs serves a cluster at a host:port with the caller's certificate. The endpoint's CA is nil.
func ListenAs(cluster http.Handler, address string, certificate tls.Certificate) (*Endpoint, error) {
	return listen(cluster, address, func(net.IP) (identity, error) { return identity{certificate: certificate}, nil })
}

func listen(cluster http.Handler, address string, identify func(bound net.IP) (identity, error)) (*Endpoint, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	bound := listener.Addr().(*net.TCPAddr)
	host := bound.IP
	if host.IsUnspecified() {
		host = net.IPv4(127, 0, 0, 1)
	}
	hostPort := net.JoinHostPort(host.String(), strconv.Itoa(bound.Port))

	e := &Endpoint{URL: "http://" + hostPort}
	e.server = &http.Server{
		Handler:           batchStreams(cluster),
		ReadHeaderTimeout: time.Minute,
		ConnState:         e.track,
		// A client that hangs up during a handshake is no news to the user.
		ErrorLog: quietLog,
		// A controller holds one stream for each informer, all on one connection.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 1000},
	}
	if identify == nil {
		e.active.Go(func() { _ = e.server.Serve(listener) })
		return e, nil
	}
	identity, err := identify(bound.IP)
	if err != nil {
		listener.Close()
		return nil, fmt.Errorf("making a certificate: %w", err)
	}
	e.URL, e.CA = "https://"+hostPort, identity.pem
	// The cluster checks a client's certificate, so that a bad one gets 401 and not a failed handshake.
	e.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{identity.certificate}, ClientAuth: tls.RequestClientCert}
	e.active.Go(func() { _ = e.server.ServeTLS(listener, "", "") })
	return e, nil
}

var quietLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)

func (e *Endpoint) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		e.active.Add(1)
	case http.StateClosed, http.StateHijacked:
		e.active.Done()
	}
}

// Close closes the port and its connections, and waits for them to end.
func (e *Endpoint) Close() {
	_ = e.server.Close()
	e.active.Wait()
}

// Kubeconfig returns a kubeconfig whose one context, "kubepen", reaches the endpoint with this token.
func (e *Endpoint) Kubeconfig(token string) []byte {
	// @kubernetes/client-node refuses a plain address unless the file says that there is nothing to verify.
	trust := "insecure-skip-tls-verify: true"
	if e.CA != nil {
		trust = "certificate-authority-data: " + base64.StdEncoding.EncodeToString(e.CA)
	}
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: kubepen
contexts:
- name: kubepen
  context:
    cluster: kubepen
    user: kubepen
clusters:
- name: kubepen
  cluster:
    server: %s
    %s
users:
- name: kubepen
  user:
    token: %q
`, e.URL, trust, token)
}
