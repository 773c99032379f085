package core_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubepen/kubepen/core/internal/store"
)

// overflowHistory changes one ConfigMap more often than the history can remember.
func (s session) overflowHistory() {
	for i := range store.HistoryLimit + 100 {
		s.send(http.MethodPut, configMapsPath+"/busy", configMapJSON("busy", strconv.Itoa(i))).ok()
	}
}

func (w openWatch) wantEnd() {
	w.t.Helper()
	var event watchEvent
	if err := w.events.Decode(&event); !errors.Is(err, io.EOF) {
		w.t.Fatalf("want the watch to end, got %v and the error %v", event, err)
	}
}

func TestWhatIsOlderThanTheHistoryIsGone(t *testing.T) {
	t.Parallel()
	s := newSession(t, repeatable())
	for _, name := range []string{"a", "busy"} {
		s.send(http.MethodPost, configMapsPath, configMapJSON(name, "")).ok()
	}
	firstPage := s.get(configMapsPath + "?limit=1").list()
	old := firstPage.GetResourceVersion()
	slow := s.watch(configMapsPath + "?watch=true&resourceVersion=" + old)
	s.overflowHistory()

	t.Run("a watch from there gets 410 as its only event", func(t *testing.T) {
		watch := s.watch(configMapsPath + "?watch=true&resourceVersion=" + old)
		event := watch.next()
		wantSame(t, "the code, event and status", []any{200, "ERROR", int64(410), "Expired"},
			[]any{watch.code, event.Type, fieldOf(&event.Object, "code"), fieldOf(&event.Object, "reason")})
		watch.wantEnd()
	})
	t.Run("an exact list gets 410", func(*testing.T) {
		s.get(configMapsPath+"?resourceVersionMatch=Exact&resourceVersion="+old).refused(http.StatusGone, "too old")
	})
	t.Run("a next page gets 410, with a token for the rest as it is now", func(t *testing.T) {
		status := s.get(configMapsPath+"?continue="+url.QueryEscape(firstPage.GetContinue())).refused(http.StatusGone, "continue parameter")
		rest := s.get(configMapsPath + "?continue=" + url.QueryEscape(status.Continue)).list()
		wantSame(t, "the rest", []any{1, "busy", s.revision()}, []any{len(rest.Items), rest.Items[0].GetName(), rest.GetResourceVersion()})
	})
	t.Run("a watcher that did not read is closed, and skips nothing", func(t *testing.T) {
		seen := 0
		for event := (watchEvent{}); slow.events.Decode(&event) == nil; seen++ {
			wantSame[any](t, "the next value", strconv.Itoa(seen), fieldOf(&event.Object, "data.value"))
			if seen > store.HistoryLimit {
				t.Fatal("the watcher's queue has no bound")
			}
		}
		if seen == 0 {
			t.Error("the watch ended before its first event")
		}
	})
}

func TestABookmarkCarriesAQuietWatchPastOtherWrites(t *testing.T) {
	t.Parallel()
	s := newSession(t, repeatable())
	before := s.revision()
	latest := s.send(http.MethodPost, configMapsPath, configMapJSON("a", "")).object().GetResourceVersion()
	watch := s.watch("/api/v1/secrets?watch=true&allowWatchBookmarks=true&timeoutSeconds=5&resourceVersion=" + before)
	defer watch.abort()
	event := watch.next()
	wantSame(t, "the event", []string{"BOOKMARK", "Secret", latest}, []string{event.Type, event.Object.GetKind(), event.Object.GetResourceVersion()})
}

func TestClosingAClusterEndsItsWatchesAfterTheirLastEvent(t *testing.T) {
	t.Parallel()
	s := newSession(t, repeatable())
	watch := s.watch(configMapsPath + "?watch=true")
	for i := range 100 {
		s.send(http.MethodPost, configMapsPath, configMapJSON(fmt.Sprint("n", i), "")).ok()
	}
	s.Close()
	for i := range 100 {
		event := watch.next()
		wantSame(t, "the name", fmt.Sprint("n", i), event.Object.GetName())
	}
	watch.wantEnd()
}

func TestAChangedDefinitionEndsItsWatchesAndShowsAtOnce(t *testing.T) {
	t.Parallel()
	s := newSession(t, repeatable())
	s.send(http.MethodPost, definitionsPath, gizmoDefinition).ok()
	s.send(http.MethodPost, gizmosPath("v1"), gizmo).ok()
	watch := s.watch(gizmosPath("v1") + "?watch=true")
	wantSame(t, "the first event", "ADDED", watch.next().Type)

	s.merge(gizmoDefinitionPath, `{"metadata":{"labels":{"no":"matter"}}}`).ok()
	s.merge(gizmosPath("v1")+"/g", `{"size":2}`).ok()
	wantSame(t, "the event after a change of labels", "MODIFIED", watch.next().Type)

	withDefault := strings.ReplaceAll(gizmoDefinition, `"colour":{`, `"colour":{"default":"red",`)
	s.merge(gizmoDefinitionPath, withDefault).ok()
	watch.wantEnd()
	wantSame[any](t, "the new default", "red", fieldOf(s.get(gizmosPath("v1")+"/g").object(), "colour"))

	watch = s.watch(gizmosPath("v1") + "?watch=true&resourceVersion=" + s.revision())
	s.send(http.MethodDelete, gizmoDefinitionPath, "").ok()
	wantSame(t, "the event of the definition's deletion", "DELETED", watch.next().Type)
	watch.wantEnd()
	wantSame(t, "discovery's code", http.StatusNotFound, s.get("/apis/example.com/v1").Code)
}

// stuckWriter is a client that never reads. As on a connection, a deadline ends its write.
type stuckWriter struct {
	*httptest.ResponseRecorder
	stuck, cutOff chan struct{}
	once          sync.Once
}

func (w *stuckWriter) Write([]byte) (int, error) {
	w.once.Do(func() { close(w.stuck) })
	<-w.cutOff
	return 0, os.ErrDeadlineExceeded
}

func (w *stuckWriter) SetWriteDeadline(time.Time) error { close(w.cutOff); return nil }

func TestAWatcherThatNeverReadsIsCutOff(t *testing.T) {
	// 80 writes fill the watch's buffer of 32 events, and then its backlog of 32 MiB.
	for query, writes := range map[string]int{"timeoutSeconds=1": 0, "timeoutSeconds=3600": 80} {
		t.Run(query, func(t *testing.T) {
			t.Parallel()
			s := newSession(t, repeatable())
			s.apply(configMapNamed("a")).ok()
			w, ended := &stuckWriter{ResponseRecorder: httptest.NewRecorder(), stuck: make(chan struct{}), cutOff: make(chan struct{})}, make(chan struct{})
			go func() {
				defer close(ended)
				s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, configMapsPath+"?watch=1&"+query, nil))
			}()
			<-w.stuck
			for i := range writes {
				s.send(http.MethodPut, configMapsPath+"/a", configMapJSON("a", strings.Repeat("x", 900_000+i))).ok()
			}
			select {
			case <-ended:
			case <-time.After(2 * time.Minute):
				t.Fatal("the watch is still open")
			}
		})
	}
}
