package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubepen/kubepen/core"
)

// object is a JSON object.
type object = map[string]any

// cluster is where histories are played.
type cluster struct {
	client *http.Client
	host   string
	now    func() time.Time
	// settle returns once the controllers have nothing left to do, some seconds later on the cluster's clock.
	settle func() error
	// afterWrite keeps the order of the player's writes and the controllers' the same in each run, where that can be done.
	afterWrite func() error
	close      func()
}

// send decodes the answer into a value, unless that is nil. Any status but a success or one of the allowed is an error.
func (c *cluster) send(method, path string, body, into any, allowed ...int) (status int, err error) {
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return 0, err
		}
	}
	request, err := http.NewRequest(method, c.host+path, bytes.NewReader(text))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err = io.ReadAll(response.Body)
	switch status = response.StatusCode; {
	case err != nil || slices.Contains(allowed, status):
	case status >= http.StatusMultipleChoices:
		err = fmt.Errorf("%s %s: %d %s", method, path, status, text)
	case into != nil:
		err = json.Unmarshal(text, into)
	}
	return status, err
}

func (c *cluster) write(method, path string, body any, allowed ...int) (status int, err error) {
	if status, err = c.send(method, path, body, nil, allowed...); err != nil {
		return status, err
	}
	return status, c.afterWrite()
}

// shutOutKubelets leaves the end of a deleted Pod to the player, where Kubepen's own kubelet would be there first.
func (c *cluster) shutOutKubelets() error {
	const group = "/apis/admissionregistration.k8s.io/v1/"
	name := object{"name": ownLabel}
	_, err := c.write(http.MethodPost, group+"validatingadmissionpolicies", object{"metadata": name, "spec": object{
		"matchConstraints": object{
			"namespaceSelector": object{"matchExpressions": []object{{"key": ownLabel, "operator": "Exists"}}},
			"resourceRules": []object{{
				"apiGroups": []string{""}, "apiVersions": []string{"v1"}, "resources": []string{"pods", "pods/status"}, "operations": []string{"UPDATE", "DELETE"},
			}},
		},
		"validations": []object{{"expression": `!request.userInfo.username.startsWith("system:node:")`}},
	}}, http.StatusConflict)
	if err != nil {
		return err
	}
	binding := object{"metadata": name, "spec": object{"policyName": ownLabel, "validationActions": []string{"Deny"}}}
	_, err = c.write(http.MethodPost, group+"validatingadmissionpolicybindings", binding, http.StatusConflict)
	return err
}

// handlerTransport carries requests straight to a handler.
type handlerTransport struct{ http.Handler }

func (t handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := httptest.NewRecorder()
	t.ServeHTTP(answer, request)
	return answer.Result(), nil
}

func playInProcess(seed int) (history, error) {
	var seconds atomic.Int64
	now := func() time.Time { return time.Date(2030, 1, 1, 0, 0, int(seconds.Load()), 0, time.UTC) }
	kubepen, err := core.New(core.Options{Controllers: core.ModeAll, Seed: new(uint64(seed)), Clock: now})
	if err != nil {
		return history{}, err
	}
	defer kubepen.Close()
	c := &cluster{client: &http.Client{Transport: handlerTransport{kubepen}}, now: now}
	c.afterWrite = func() error {
		_, err := c.send(http.MethodGet, "/_kubepen/settled", nil, nil)
		return err
	}
	c.settle = func() error {
		seconds.Add(5)
		return c.afterWrite()
	}
	if err := c.shutOutKubelets(); err != nil {
		return history{}, err
	}
	return play(c, seed)
}

// connect returns the cluster of a kubeconfig. It has settled when no history's objects change, and not just one
// history's, since a controller may be busy with another.
func connect(kubeconfig string, quiet time.Duration) (*cluster, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(context.Background())
	c := &cluster{client: client, host: config.Host, now: time.Now, afterWrite: func() error { return nil }, close: func() { stop(nil) }}
	var last activity
	for _, kind := range append([]kind{nodes, volumes}, shownKinds...) {
		go func() {
			// A busy server ends a watch that falls behind.
			for ctx.Err() == nil {
				if err := c.watch(ctx, kind, &last); err != nil {
					stop(err)
				}
			}
		}()
	}
	go func() { stop(c.beat(ctx)) }()
	c.settle = func() error {
		for last.note(); ctx.Err() == nil && last.age() < quiet; {
			time.Sleep(quiet - last.age())
		}
		return context.Cause(ctx)
	}
	if err := c.shutOutKubelets(); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// activity remembers when it was last written to.
type activity struct{ at atomic.Int64 }

func (a *activity) note() { a.at.Store(time.Now().UnixNano()) }

func (a *activity) age() time.Duration { return time.Since(time.Unix(0, a.at.Load())) }

func (a *activity) Write(data []byte) (int, error) {
	a.note()
	return len(data), nil
}

func (c *cluster) watch(ctx context.Context, of kind, into io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.host+of.path("")+"?watch=true&timeoutSeconds=7200", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/vnd.kubernetes.protobuf")
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the watch of %s: %s", of.resource, response.Status)
	}
	_, err = io.Copy(into, response.Body)
	return err
}
