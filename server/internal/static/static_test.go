package static_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/kubepen/kubepen/server/internal/static"
)

func ask(files fs.FS, method, target, encodings string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, target, nil)
	request.Header.Set("Accept-Encoding", encodings)
	answer := httptest.NewRecorder()
	static.Handler(files, "/project/").ServeHTTP(answer, request)
	return answer
}

func namedFiles(names ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	return files
}

func TestFiles(t *testing.T) {
	const script, engine = "assets/main-ABCD2345.js", "assets/engine-ABCD2345.wasm.xz"
	const forever, javascript = "public, max-age=31536000, immutable", "text/javascript; charset=utf-8"
	files := namedFiles("index.html", "sw.js", "edited.js", "edited.js.gz", script, script+".gz", script+".br", engine)
	files["edited.js"].ModTime = time.Unix(100, 0)

	for _, c := range []struct{ path, accepted, sent, mediaType, encoding, caching string }{
		{"", "gzip", "index.html", "text/html; charset=utf-8", "", "no-cache"},
		{"sw.js?playground", "gzip", "sw.js", javascript, "", "no-cache"},
		{"edited.js", "gzip", "edited.js", javascript, "", "no-cache"},
		{script, "", script, javascript, "", forever},
		{script, "gzip, br;q=0", script + ".gz", javascript, "gzip", forever},
		{script, "gzip, deflate, br", script + ".br", javascript, "br", forever},
		{engine, "gzip, br", engine, "application/x-xz", "", forever},
	} {
		answer := ask(files, http.MethodGet, "/project/"+c.path, c.accepted)
		header := answer.Header()
		got := [4]string{answer.Body.String(), header.Get("Content-Type"), header.Get("Content-Encoding"), header.Get("Cache-Control")}
		if want := [4]string{c.sent, c.mediaType, c.encoding, c.caching}; got != want {
			t.Errorf("%q accepting %q: got %q, want %q", c.path, c.accepted, got, want)
		}
	}
}

func TestRedirects(t *testing.T) {
	files := namedFiles("index.html", "guide/index.html")
	for from, to := range map[string]string{
		"/":                         "/project/",
		"/project?controllers=none": "/project/?controllers=none",
		"/project/guide":            "/project/guide/",
	} {
		if got := ask(files, http.MethodGet, from, "").Header().Get("Location"); got != to {
			t.Errorf("%s leads to %q, want %q", from, got, to)
		}
	}
}

func TestNeverLeavesItsFolder(t *testing.T) {
	outer := t.TempDir()
	folder := filepath.Join(outer, "site")
	for _, err := range []error{
		os.CopyFS(outer, namedFiles("secret", "site/index.html", "site/.git/secret", "site/assets/secret.txt")),
		os.Symlink(filepath.Join(outer, "secret"), filepath.Join(folder, "link")),
		os.Symlink("..", filepath.Join(folder, "up")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()

	for _, path := range []string{
		"/project/../secret", "/project/%2e%2e/secret", "/project/..%2fsecret", "/project/..%5csecret", "/project/" + outer + "/secret",
		"/project/link", "/project/up/secret", "/project/.git/secret", "/project/assets/", "/project/index.html%00",
		"/index.html", "/api/v1/pods", "/project/api/v1/pods", "/version",
	} {
		answer := ask(root.FS(), http.MethodGet, path, "")
		if answer.Code != http.StatusNotFound || strings.Contains(answer.Body.String(), "secret") {
			t.Errorf("%s: got %d %q, want 404", path, answer.Code, answer.Body)
		}
	}
	if code := ask(root.FS(), http.MethodPut, "/project/index.html", "").Code; code != http.StatusMethodNotAllowed {
		t.Errorf("PUT: got %d, want 405", code)
	}
}
