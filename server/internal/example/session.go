package example

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/native/manifestfiles"
)

// patience bounds each wait, so that a page cannot hang a check.
const patience = 60 * time.Second

// The element uses the same two, so that a reader sees the names, uids and times that the page records.
var (
	seed  = uint64(1)
	epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// A browser does not let a page set these, so an example must not depend on them here.
var forbiddenHeaders = []string{"accept-encoding", "connection", "content-length", "cookie", "host", "upgrade"}

// Session is one cluster, on which examples run in order.
type Session struct {
	cluster *core.Cluster
	answers map[string]any
	open    []*Exchange
	// written is the bodies of all blocks so far.
	written []string
}

// Start makes a cluster with a fixed clock and ids. An empty mode runs all of the controllers.
func Start(controllers string) (*Session, error) {
	mode := core.ModeAll
	if controllers != "" {
		mode = core.Mode(controllers)
	}
	cluster, err := core.New(core.Options{Controllers: mode, Seed: &seed, Clock: func() time.Time { return epoch }})
	if err != nil {
		return nil, err
	}
	return &Session{cluster: cluster, answers: map[string]any{}}, nil
}

// Freeze tells the cluster that its clock stands, so that a shell's waiting moves it on.
func (s *Session) Freeze(ctx context.Context) error { return s.moveClock(ctx, `{"frozen": true}`) }

// Pause lets the time pass that a reader takes to get from one block of commands to the next. Tutorials count on it.
func (s *Session) Pause(ctx context.Context) error {
	if err := s.Settle(ctx); err != nil {
		return err
	}
	return s.moveClock(ctx, `{"advance": "10s"}`)
}

func (s *Session) moveClock(ctx context.Context, move string) error {
	request := Request{Method: http.MethodPost, Target: "/_kubepen/clock"}
	exchange, err := s.serve(ctx, Block{Request: &request}, Outgoing{Request: request, Body: move})
	if err == nil && exchange.Code() != http.StatusOK {
		err = fmt.Errorf("the cluster's clock was not set: %s", exchange.Message())
	}
	return err
}

// ServeHTTP answers as the cluster does, for a shell.
func (s *Session) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.cluster.ServeHTTP(w, r) }

// Setup applies manifests, all or none.
func (s *Session) Setup(ctx context.Context, files []manifestfiles.File) (manifestfiles.Result, error) {
	return manifestfiles.Apply(ctx, s.cluster, "", files)
}

// Parse gives the objects of files, and applies none. Each has its file and line in the field kubepenPlace.
func (s *Session) Parse(ctx context.Context, files []manifestfiles.File) (manifestfiles.Result, error) {
	return manifestfiles.Apply(ctx, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.RawQuery = "parseOnly=true"
		s.cluster.ServeHTTP(w, r)
	}), "", files)
}

// Fork gives a session that answers as a new one would after the same setups.
func (s *Session) Fork() *Session {
	return &Session{cluster: s.cluster.Fork(), answers: map[string]any{}}
}

// Send waits until the cluster has settled, and sends a block. The exchange is complete on return, unless it is
// a stream that stays open: that one gathers what later examples cause, and is complete after Close.
func (s *Session) Send(ctx context.Context, block Block) (*Exchange, error) {
	if block.Error != "" {
		return nil, errors.New(block.Error)
	}
	out, err := block.Outgoing(s.answers)
	if err != nil {
		return nil, err
	}
	if err := s.Settle(ctx); err != nil {
		return nil, err
	}
	if path, _, _ := strings.Cut(out.Target, "?"); strings.HasPrefix(path, "/api") &&
		(out.Method == http.MethodPut || out.Method == http.MethodPatch) {
		// The element reads the object first, for its diff. A fault or the request log sees that, so we do too.
		if _, err := s.Get(ctx, path); err != nil {
			return nil, err
		}
	}
	s.written = append(s.written, out.Body)
	exchange, err := s.serve(ctx, block, out)
	if err == nil && block.Name != "" && !out.StaysOpen {
		if documents := exchange.Documents(); len(documents) > 0 {
			s.answers[block.Name] = documents[0]
		}
	}
	return exchange, err
}

// Get reads a path as the administrator, outside the order of the examples.
func (s *Session) Get(ctx context.Context, target string) (*Exchange, error) {
	request := Request{Method: http.MethodGet, Target: target}
	return s.serve(ctx, Block{Request: &request}, Outgoing{Request: request})
}

// Settle waits until the controllers have nothing left to do.
func (s *Session) Settle(ctx context.Context) error {
	exchange, err := s.Get(ctx, "/_kubepen/settled")
	if err == nil && exchange.Code() != http.StatusOK {
		err = fmt.Errorf("the cluster did not settle: %s", exchange.Message())
	}
	return err
}

func (s *Session) serve(ctx context.Context, block Block, out Outgoing) (*Exchange, error) {
	target, err := url.Parse(out.Target)
	if err != nil {
		return nil, err
	}
	// Resolving removes dot segments, as a browser does.
	target = (&url.URL{Scheme: "https", Host: "kubepen"}).ResolveReference(target)
	ctx, cancel := context.WithCancel(ctx)
	request, err := http.NewRequestWithContext(ctx, out.Method, target.String(), strings.NewReader(out.Body))
	if err != nil {
		cancel()
		return nil, err
	}
	request.RequestURI = target.RequestURI()
	for name, value := range out.Headers {
		if !slices.Contains(forbiddenHeaders, name) {
			request.Header.Set(name, value)
		}
	}

	exchange := newExchange(block, out, cancel)
	go exchange.serve(s.cluster, request)
	if !out.StaysOpen {
		return exchange, exchange.await(nil)
	}
	s.open = append(s.open, exchange)
	return exchange, exchange.await(exchange.recorder.flushed)
}

// Close lets the open streams receive all that the examples caused, and ends the cluster.
func (s *Session) Close(ctx context.Context) error {
	var err error
	if len(s.open) > 0 {
		err = s.Settle(ctx)
	}
	s.cluster.Close()
	for _, exchange := range s.open {
		if !exchange.out.Watches {
			exchange.cancel()
		}
		err = errors.Join(err, exchange.await(nil))
	}
	return err
}
