package build_test

import (
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/server/internal/site/build"
)

func TestTheBudgetCountsEachFetchedFileOnce(t *testing.T) {
	megabytes := func(count int) []byte { return make([]byte, count*1_000_000) }
	for _, c := range []struct {
		name  string
		extra build.Files
		want  string
	}{
		{"at the budget", nil, ""},
		{"a file that the playground does not fetch", build.Files{"kubepen.js": megabytes(1)}, ""},
		{"the page", build.Files{"index.html": {1}}, "the playground's download is 1 bytes over"},
		{"the terminal at its own budget", build.Files{"assets/terminal-A.wasm.xz": megabytes(9), "assets/terminal-A.js": megabytes(1), "assets/terminal-A.js.gz": {1}}, ""},
		{"the terminal", build.Files{"assets/terminal-A.wasm.xz": megabytes(10), "assets/terminal-A.js": {1}}, "the terminal's download is 1 bytes over"},
	} {
		site := build.Files{"assets/engine-A.wasm.xz": megabytes(5), "sw.js": megabytes(2), "sw.js.gz": megabytes(1), "sw.js.br": megabytes(1)}
		maps.Copy(site, c.extra)
		if err := build.CheckBudget(site, io.Discard); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
