package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/endpoint"
)

// replayInProcess runs a scenario on a new cluster, whose mode is the name of the file's folder.
func replayInProcess(file string, s scenario) ([]answer, error) {
	cluster, err := clusterFor(file)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	return cluster.replay(s), nil
}

func clusterFor(file string) (*inProcess, error) {
	path, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	mode := core.Mode(filepath.Base(filepath.Dir(path)))
	if mode != core.ModeLifecycle && mode != core.ModeAll {
		mode = core.ModeNone
	}
	// A random port or address could equal one that the scenario sends, and would then go unmasked.
	cluster, err := core.New(core.Options{Controllers: mode, Token: "admin", Seed: new(uint64(1)), CallWebhook: callWebhook})
	return &inProcess{cluster}, err
}

var connections endpoint.Webhooks

func callWebhook(call core.WebhookCall) (*http.Response, error) { return connections.Call(call, nil) }

type inProcess struct{ *core.Cluster }

const inProcessNamespace = "t0a1b2c3d4e"

func (p inProcess) replay(s scenario) []answer { return replay(p, s, inProcessNamespace) }

func (p inProcess) RoundTrip(sent *http.Request) (*http.Response, error) {
	request := httptest.NewRequestWithContext(sent.Context(), sent.Method, sent.URL.String(), sent.Body)
	request.Header, request.ContentLength = sent.Header, sent.ContentLength
	if _, ok := request.Header["Authorization"]; !ok {
		request.Header.Set("Authorization", "Bearer admin")
	}
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func (p inProcess) settle(time.Duration) {
	send(p, http.MethodGet, "/_kubepen/settled", nil, "")
}

// remote is the cluster of a kubeconfig.
type remote struct {
	base string
	// A step that brings its own token must not also present the kubeconfig's client certificate.
	admin, anonymous http.RoundTripper
}

func newRemote(kubeconfig string) (*remote, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	r := &remote{base: strings.TrimSuffix(config.Host, "/")}
	if r.admin, err = rest.TransportFor(config); err != nil {
		return nil, err
	}
	if r.anonymous, err = rest.TransportFor(rest.AnonymousClientConfig(config)); err != nil {
		return nil, err
	}
	if got := send(r, http.MethodGet, "/api/v1/namespaces/default", nil, ""); got.Status != http.StatusOK {
		return nil, fmt.Errorf("%s does not answer as a cluster: %d %v", r.base, got.Status, got.Body)
	}
	return r, nil
}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	address, err := url.Parse(r.base + request.URL.String())
	if err != nil {
		return nil, err
	}
	request.URL = address
	if _, ok := request.Header["Authorization"]; ok {
		return r.anonymous.RoundTrip(request)
	}
	return r.admin.RoundTrip(request)
}

func (r *remote) settle(wait time.Duration) { time.Sleep(wait) }

// replay runs a scenario in a namespace that it deletes afterwards. The name is as long as the one used in
// process, since some messages count its characters.
func (r *remote) replay(s scenario) []answer {
	namespace := "t" + strings.ToLower(rand.Text()[:10])
	defer send(r, http.MethodDelete, "/api/v1/namespaces/"+namespace, nil, "")
	return replay(r, s, namespace)
}
