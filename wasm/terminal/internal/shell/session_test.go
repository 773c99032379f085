package shell_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
	"github.com/kubepen/kubepen/wasm/terminal/internal/shell"
	"github.com/kubepen/kubepen/wasm/terminal/internal/tools"
)

// session is a shell with the tools. Its cluster echoes each request, and its editor adds a line.
type session struct {
	*shell.Shell
	t       *testing.T
	files   *files.Tree
	onYield func()
}

func newSession(t *testing.T, more map[string]command.Program) *session {
	s := &session{t: t, files: files.New(time.Now), onYield: func() {}}
	if err := s.files.Mkdir("/tmp", 0o777); err != nil {
		t.Fatal(err)
	}
	yield := func() { s.onYield() }
	programs := tools.Programs(tools.World{
		Files: s.files, Network: echoing{}, Now: time.Now, Yield: yield,
		Sleep: func(ctx context.Context, length time.Duration) error {
			select {
			case <-time.After(length):
			case <-ctx.Done():
			}
			return ctx.Err()
		},
		Edit: func(_ context.Context, path string, text []byte) ([]byte, error) {
			if strings.HasSuffix(path, "unsaved") {
				return nil, errors.New("nothing was saved")
			}
			return append(text, "edited\n"...), nil
		},
	})
	maps.Copy(programs, more)
	s.Shell = shell.New(shell.Options{Files: s.files, Programs: programs, Home: "/home/user", Yield: yield})
	return s
}

type echoing struct{}

func (echoing) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host != "localhost:8001" {
		command.Lacks(request.Context(), "network", request.URL.String())
		return nil, errors.New("there is no network")
	}
	answer := httptest.NewRecorder()
	answer.Header().Set("Content-Type", "text/plain")
	if request.URL.Path == "/absent" {
		answer.WriteHeader(http.StatusNotFound)
	}
	body, err := io.ReadAll(request.Body)
	answer.Body.WriteString(strings.Join([]string{request.Method, request.URL.RequestURI(), request.Header.Get("Content-Type"), string(body)}, "|"))
	return answer.Result(), err
}

type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

type result struct {
	shell.Ending
	stdout, stderr string
}

func (s *session) run(script string) result {
	var stdout, stderr buffer
	ending := s.Run(s.t.Context(), script, strings.NewReader(""), &stdout, &stderr)
	return result{ending, stdout.String(), stderr.String()}
}

// expect wants the output, and errors that hold the complaint. With no complaint it wants none.
func (s *session) expect(script string, status int, stdout, complaint string) result {
	s.t.Helper()
	r := s.run(script)
	if r.Status != status || r.stdout != stdout || !strings.Contains(r.stderr, complaint) || complaint == "" && r.stderr != "" {
		s.t.Errorf("%.200s\n got%.500s\nwant%s", script, outcome(r.Status, r.stdout, r.stderr), outcome(status, stdout, complaint))
	}
	return r
}
