package terminal_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ulikunitz/xz"

	"github.com/kubepen/kubepen/server/internal/terminal"
)

// The tests that run commands are those of server/internal/check.

func TestANewProgramClearsOnlyIdleOnesFromTheCache(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	caches, _ := os.UserCacheDir()
	idleDays := map[string]int{"terminal-IDLE": 8, "terminal-USED": 6, "site-IDLE": 8}
	for name, days := range idleDays {
		folder := filepath.Join(caches, "kubepen", name)
		if err := os.MkdirAll(folder, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(folder, time.Time{}, time.Now().AddDate(0, 0, -days)); err != nil {
			t.Fatal(err)
		}
	}
	var packed bytes.Buffer
	writer, _ := xz.NewWriter(&packed) // Writes to a buffer cannot fail.
	_, _ = writer.Write([]byte("no WebAssembly"))
	writer.Close()

	var progress strings.Builder
	_, err := terminal.Load(t.Context(), fstest.MapFS{"assets/terminal-NEW.wasm.xz": {Data: packed.Bytes()}}, &progress)
	if err == nil || !strings.Contains(progress.String(), "terminal-NEW") {
		t.Errorf("got the error %v, after %q", err, &progress)
	}
	for name := range idleDays {
		if _, err := os.Stat(filepath.Join(caches, "kubepen", name)); (err != nil) != (name == "terminal-IDLE") {
			t.Errorf("for %s: %v", name, err)
		}
	}
}
