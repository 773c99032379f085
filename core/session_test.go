package core_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubepen/kubepen/core"
)

const (
	manifestsPath  = "/_kubepen/manifests"
	snapshotPath   = "/_kubepen/snapshot"
	configMapsPath = "/api/v1/namespaces/default/configmaps"
	widgetsPath    = "/apis/example.com/v1/namespaces/shop/widgets"
)

// session is a cluster and the test that talks to it.
type session struct {
	t testing.TB
	*core.Cluster
}

// repeatable are options under which two clusters give the same bytes for the same requests.
func repeatable() core.Options {
	return core.Options{
		Controllers: core.ModeNone, Seed: new(uint64(1)),
		Clock: func() time.Time { return time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC) },
	}
}

func newSession(t testing.TB, options core.Options) session {
	t.Helper()
	cluster, err := core.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return session{t, cluster}
}

func (s session) fork(t testing.TB) session {
	fork := s.Fork()
	t.Cleanup(fork.Close)
	return session{t, fork}
}

type reply struct {
	t testing.TB
	*httptest.ResponseRecorder
}

// send takes headers as pairs of name and value. The content type is JSON unless they say otherwise.
func (s session) send(method, path, body string, headers ...string) reply {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "test")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, request)
	return reply{s.t, recorder}
}

func (s session) get(path string) reply   { return s.send(http.MethodGet, path, "") }
func (s session) apply(text string) reply { return s.send(http.MethodPost, manifestsPath, text) }
func (s session) snapshot() string        { return s.get(snapshotPath).ok().Body.String() }
func (s session) restore(text string) reply {
	return s.send(http.MethodPut, snapshotPath, text)
}

func (s session) merge(path, patch string) reply {
	return s.send(http.MethodPatch, path, patch, "Content-Type", "application/merge-patch+json")
}

func (s session) revision() string {
	return s.get(configMapsPath + "?limit=1").list().GetResourceVersion()
}

func (s session) settle() { s.get("/_kubepen/settled?timeoutSeconds=120").ok() }

func (r reply) ok() reply {
	r.t.Helper()
	if r.Code >= http.StatusMultipleChoices {
		r.t.Fatalf("want success, got %d: %.2000s", r.Code, r.Body)
	}
	return r
}

// refused asserts a Status with this code, whose message holds each of the parts.
func (r reply) refused(code int, parts ...string) metav1.Status {
	r.t.Helper()
	var status metav1.Status
	if err := json.Unmarshal(r.Body.Bytes(), &status); err != nil || r.Code != code || int(status.Code) != code {
		r.t.Fatalf("want a Status with the code %d, got %d: %.600s", code, r.Code, r.Body)
	}
	for _, part := range parts {
		if !strings.Contains(status.Message, part) {
			r.t.Errorf("want %q in the message %.600q", part, status.Message)
		}
	}
	return status
}

func (r reply) warnings() string { return strings.Join(r.Header().Values("Warning"), "\n") }

func (r reply) object() *unstructured.Unstructured {
	r.t.Helper()
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(r.ok().Body.Bytes()); err != nil {
		r.t.Fatal(err)
	}
	return object
}

func (r reply) list() *unstructured.UnstructuredList {
	r.t.Helper()
	list := &unstructured.UnstructuredList{}
	if err := list.UnmarshalJSON(r.ok().Body.Bytes()); err != nil {
		r.t.Fatal(err)
	}
	return list
}

func fieldOf(object *unstructured.Unstructured, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(path, ".")...)
	return value
}

type watchEvent struct {
	Type   string
	Object unstructured.Unstructured
}

// streamWriter passes a watch's answer to a reader as it is written.
type streamWriter struct {
	*io.PipeWriter
	header http.Header
	code   chan int
	once   sync.Once
}

func (w *streamWriter) Header() http.Header  { return w.header }
func (w *streamWriter) WriteHeader(code int) { w.once.Do(func() { w.code <- code }) }
func (w *streamWriter) Flush()               { w.WriteHeader(http.StatusOK) }

type openWatch struct {
	t      testing.TB
	code   int
	events *json.Decoder
	// abort ends the watch as a client that leaves does, and returns once its handler has.
	abort func()
}

func (s session) watch(path string) openWatch {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	reader, writer := io.Pipe()
	w, done := &streamWriter{PipeWriter: writer, header: http.Header{}, code: make(chan int, 1)}, make(chan struct{})
	go func() {
		defer close(done)
		defer writer.Close()
		s.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
	}()
	return openWatch{s.t, <-w.code, json.NewDecoder(reader), func() {
		cancel()
		reader.Close()
		<-done
	}}
}

func (w openWatch) next() (event watchEvent) {
	w.t.Helper()
	if err := w.events.Decode(&event); err != nil {
		w.t.Fatalf("the watch ended: %v", err)
	}
	return event
}

// mapJournal is a journal whose commits can be made to fail.
type mapJournal struct {
	mu      sync.Mutex
	records map[string][]byte
	isFull  bool
}

func (j *mapJournal) Load(context.Context) (map[string][]byte, error) {
	return j.copy().records, nil
}

func (j *mapJournal) Commit(_ context.Context, records map[string][]byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.isFull {
		return errors.New("the disk is full")
	}
	if j.records == nil {
		j.records = map[string][]byte{}
	}
	for key, record := range records {
		if j.records[key] = record; record == nil {
			delete(j.records, key)
		}
	}
	return nil
}

func (j *mapJournal) setFull(isFull bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.isFull = isFull
}

func (j *mapJournal) copy() *mapJournal {
	j.mu.Lock()
	defer j.mu.Unlock()
	return &mapJournal{records: maps.Clone(j.records)}
}

func (j *mapJournal) options() core.Options {
	options := repeatable()
	options.Journal = j
	return options
}

func readSample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantSame[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.4000s", what, diff)
	}
}

func configMapNamed(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func configMapJSON(name, value string) string {
	return `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"` + name + `"},"data":{"value":"` + value + `"}}`
}
