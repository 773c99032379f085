package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	loadPods    = 1000
	connections = 8
	watches     = 20

	defaultPods = "/api/v1/namespaces/default/pods"
)

func pod(name string) string {
	return `{"metadata":{"name":"` + name + `","labels":{"app":"shop"}},"spec":{"containers":[{"name":"web","image":"nginx:1.27",` +
		`"ports":[{"containerPort":8080}],"env":[{"name":"MODE","value":"fast"}],"resources":{"requests":{"cpu":"250m"}}}]}}`
}

// client sends plain JSON, so that little of the time is its own.
type client struct {
	*http.Client
	host string
}

func connect(kubeconfig string) (client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return client{}, err
	}
	return newClient(config)
}

func newClient(config *rest.Config) (client, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression, config.NextProtos = true, []string{"http/1.1"}
	httpClient, err := rest.HTTPClientFor(config)
	return client{httpClient, config.Host}, err
}

func newRequest(method, url, body string) (*http.Request, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	return request, nil
}

func (c client) open(method, path, body string) (io.ReadCloser, error) {
	request, err := newRequest(method, c.host+path, body)
	if err != nil {
		return nil, err
	}
	response, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body) // The status says enough without it.
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	return response.Body, nil
}

func (c client) send(into io.Writer, method, path, body string) error {
	answer, err := c.open(method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	_, err = io.Copy(into, answer)
	return err
}

func uniqueName() string { return "bench-" + strconv.FormatInt(time.Now().UnixNano(), 36) }

func (c client) firstPod() error {
	return c.send(io.Discard, http.MethodPost, defaultPods, pod(uniqueName()))
}

// load adds the rates of four kinds of work.
func (c client) load(into figures) error {
	pods, err := c.newPods(into)
	if err != nil {
		return err
	}
	return errors.Join(
		into.rate("get", 3*loadPods, func(i int) error { return c.send(io.Discard, http.MethodGet, podPath(pods, i%loadPods), "") }),
		into.rate("list", 3*connections, func(int) error { return c.send(io.Discard, http.MethodGet, pods, "") }),
		c.patchWatched(into, pods, "front"))
}

func podPath(pods string, i int) string { return fmt.Sprint(pods, "/web-", i) }

// newPods creates the load's Pods in a namespace of their own, and returns the path of their collection.
func (c client) newPods(into figures) (pods string, err error) {
	namespace := uniqueName()
	pods = "/api/v1/namespaces/" + namespace + "/pods"
	if err := c.send(io.Discard, http.MethodPost, "/api/v1/namespaces", `{"metadata":{"name":"`+namespace+`"}}`); err != nil {
		return "", err
	}
	return pods, into.rate("create", loadPods, func(i int) error { return c.send(io.Discard, http.MethodPost, pods, pod(fmt.Sprint("web-", i))) })
}

// patchWatched gives each Pod a label, and ends when every watch has shown all of that.
func (c client) patchWatched(into figures, pods, tier string) error {
	relabel := `{"metadata":{"labels":{"tier":"` + tier + `"}}}`
	readers, err := c.watchAll(pods)
	if err != nil {
		return err
	}
	return into.rate("patch", loadPods, func(i int) error { return c.send(io.Discard, http.MethodPatch, podPath(pods, i), relabel) }, readers...)
}

// rate shares count requests out among the connections, and adds how many were answered in a second.
func (f figures) rate(name string, count int, do func(i int) error, alongside ...func() error) error {
	jobs := alongside
	for first := range connections {
		jobs = append(jobs, func() (err error) {
			for i := first; i < count && err == nil; i += connections {
				err = do(i)
			}
			return err
		})
	}
	began := time.Now()
	err := together(jobs)
	f.add(name, float64(count)/time.Since(began).Seconds())
	return err
}

// watchAll opens the watches, and returns for each a job that reads one event for every Pod.
func (c client) watchAll(pods string) (readers []func() error, err error) {
	var text bytes.Buffer
	var list metav1.PartialObjectMetadataList
	if err := errors.Join(c.send(&text, http.MethodGet, pods+"?limit=1", ""), json.Unmarshal(text.Bytes(), &list)); err != nil {
		return nil, err
	}
	for range watches {
		stream, err := c.open(http.MethodGet, pods+"?watch=true&timeoutSeconds=120&resourceVersion="+list.ResourceVersion, "")
		if err != nil {
			return nil, err
		}
		readers = append(readers, func() error {
			defer stream.Close()
			events := bufio.NewScanner(stream)
			for range loadPods {
				if !events.Scan() {
					return errors.New("a watch ended early")
				}
			}
			return nil
		})
	}
	return readers, nil
}

func together(jobs []func() error) error {
	failures := make([]error, len(jobs))
	var running sync.WaitGroup
	for i, job := range jobs {
		running.Go(func() { failures[i] = job() })
	}
	running.Wait()
	return errors.Join(failures...)
}

// reportedMemory is kube-apiserver's own account of its resident size, which leaves out etcd's.
func (c client) reportedMemory() (size float64, err error) {
	var metrics strings.Builder
	if err := c.send(&metrics, http.MethodGet, "/metrics", ""); err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(metrics.String(), "\nprocess_resident_memory_bytes ")
	_, err = fmt.Sscan(rest, &size)
	return size, err
}
