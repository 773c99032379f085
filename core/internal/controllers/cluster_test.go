package controllers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/jsonpath"

	"github.com/kubepen/kubepen/core"
)

const (
	v1    = "/api/v1/namespaces/default/"
	apps  = "/apis/apps/v1/namespaces/default/"
	batch = "/apis/batch/v1/namespaces/default/"
	nodes = "/api/v1/nodes"
)

// cluster is a client that lets the controllers settle after each write.
type cluster struct {
	testing.TB
	api *core.Cluster
}

// start starts a cluster with a seed and a frozen clock.
func start(t testing.TB, options core.Options) cluster {
	options.Clock = func() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) }
	options.Seed = new(uint64(1))
	api, err := core.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	c := cluster{t, api}
	c.must(http.MethodPost, "/_kubepen/clock", "frozen: true")
	return c
}

func startAll(t testing.TB) cluster { return start(t, core.Options{Controllers: core.ModeAll}) }

// send takes YAML, or JSON for a patch.
func (c cluster) send(method, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/yaml")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	answer := httptest.NewRecorder()
	c.api.ServeHTTP(answer, request)
	return answer
}

func (c cluster) must(method, path, body string) string {
	c.Helper()
	answer := c.send(method, path, body)
	if answer.Code >= http.StatusMultipleChoices {
		c.Fatalf("%s %s: %s", method, path, answer.Body)
	}
	return answer.Body.String()
}

func (c cluster) settle() {
	c.Helper()
	c.must(http.MethodGet, "/_kubepen/settled?timeoutSeconds=120", "")
}

func (c cluster) write(method, path, body string) {
	c.Helper()
	c.must(method, path, body)
	c.settle()
}

func (c cluster) create(path, format string, args ...any) {
	c.Helper()
	c.write(http.MethodPost, path, fmt.Sprintf(format, args...))
}

func (c cluster) patch(path, format string, args ...any) {
	c.Helper()
	c.write(http.MethodPatch, path, fmt.Sprintf(format, args...))
}

func (c cluster) delete(path string) {
	c.Helper()
	c.write(http.MethodDelete, path, "")
}

func (c cluster) advance(by string) {
	c.Helper()
	c.write(http.MethodPost, "/_kubepen/clock", "advance: "+by)
}

// get fills a kubectl JSONPath template from the answer for a path, which is a Status if there is no such object.
func (c cluster) get(path, template string) string {
	c.Helper()
	var object any
	var text strings.Builder
	parsed := jsonpath.New("").AllowMissingKeys(true)
	err := json.Unmarshal(c.send(http.MethodGet, path, "").Body.Bytes(), &object)
	if err == nil {
		err = parsed.Parse(template)
	}
	if err == nil {
		err = parsed.Execute(&text, object)
	}
	if err != nil {
		c.Fatalf("%s of %s: %v", template, path, err)
	}
	return text.String()
}

func (c cluster) expect(path, template, want string) {
	c.Helper()
	if got := c.get(path, template); got != want {
		c.Fatalf("%s of %s\n got: %s\nwant: %s\nwarnings: %s", template, path, got, want, c.get("/api/v1/events?fieldSelector=type=Warning", "{.items[*].message}"))
	}
}

func (c cluster) expectNames(path, want string) {
	c.Helper()
	c.expect(path, "{.items[*].metadata.name}", want)
}

func (c cluster) expectGone(path string) {
	c.Helper()
	c.expect(path, "{.reason}", "NotFound")
}

// reference returns a blocking owner reference, in JSON, to the object at a path.
func (c cluster) reference(path string) string {
	c.Helper()
	parts := strings.Fields(c.get(path, "{.apiVersion} {.kind} {.metadata.name} {.metadata.uid}"))
	return fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"name":%q,"uid":%q,"blockOwnerDeletion":true}`, parts[0], parts[1], parts[2], parts[3])
}
