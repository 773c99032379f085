package site_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/site"
	"github.com/kubepen/kubepen/server/internal/site/build"
)

var built = fstest.MapFS{
	"index.html":                         {Data: []byte("<head>" + build.Generator + "</head>")},
	"sw.js":                              {Data: []byte(`"kubepen-handle"`)},
	"kubepen.js":                         {},
	"assets/engine-AAAAAAAA.wasm.xz":     {},
	"assets/playground-main-AAAAAAAA.js": {},
}

func contentOf(t *testing.T, folder string) build.Files {
	t.Helper()
	files, err := build.Read(os.DirFS(folder))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestExportReplacesAnEarlierOne(t *testing.T) {
	folder := t.TempDir()
	for _, starting := range [][]manifestfiles.File{{{Name: "private/path/crd.yaml", Data: []byte("a: b")}}, nil} {
		if err := site.Export(built, folder, starting); err != nil {
			t.Fatal(err)
		}
		files := contentOf(t, folder)
		_, rest, linked := strings.Cut(string(files["index.html"]), `rel="kubepen-manifests" href="`)
		if linked != (starting != nil) {
			t.Fatalf("with %d manifests the page is %s", len(starting), files["index.html"])
		}
		name, _, _ := strings.Cut(rest, `"`)
		if got, want := string(files[name]), `[{"name":"crd.yaml","data":"YTogYg=="}]`; linked && got != want {
			t.Errorf("the manifests are %s, want %s", got, want)
		}
	}
}

func TestExportSparesTheUsersOwnFiles(t *testing.T) {
	for _, name := range []string{"index.html", "sw.js"} {
		folder := t.TempDir()
		if err := (build.Files{name: []byte("mine")}).Write(folder); err != nil {
			t.Fatal(err)
		}
		if err := site.Export(built, folder, nil); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got the error %v, want one that names %s", err, name)
		}
		if files := contentOf(t, folder); len(files) != 1 || string(files[name]) != "mine" {
			t.Errorf("the folder was changed: %q", files)
		}
	}
}

func TestLibraryHasNoPlayground(t *testing.T) {
	folder := t.TempDir()
	if err := site.WriteLibrary(built, folder); err != nil {
		t.Fatal(err)
	}
	got := slices.Sorted(maps.Keys(contentOf(t, folder)))
	if want := []string{"assets/engine-AAAAAAAA.wasm.xz", "kubepen.js"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
