package build

import (
	"fmt"
	"io"
	"path"
	"strings"
)

// The most that a first visit to the playground may download, in bytes.
const gzipBudget, brotliBudget = 13_000_000, 9_000_000

// terminalBudget is the most that the first use of the terminal may add, from a host that compresses nothing.
const terminalBudget = 12_000_000

// CheckBudget prints the size of the download, and fails if that is too large. It is the project's check on itself,
// so a build on a user's machine, whose Go may be another, does not make it.
func CheckBudget(site Files, log io.Writer) error {
	for _, encoding := range []struct {
		name, extension string
		budget          int
	}{{"gzip", ".gz", gzipBudget}, {"brotli", ".br", brotliBudget}} {
		size, built := site.download(encoding.extension)
		if !built {
			continue
		}
		fmt.Fprintf(log, "With %s the playground downloads at most %.2f MB; its budget is %d MB.\n", encoding.name, float64(size)/1e6, encoding.budget/1e6)
		if size > encoding.budget {
			return fmt.Errorf("with %s the download is %d bytes over its budget", encoding.name, size-encoding.budget)
		}
	}
	size := 0
	for name, content := range site {
		if _, isCopy := site[strings.TrimSuffix(name, path.Ext(name))]; strings.HasPrefix(name, TerminalPrefix) && !isCopy {
			size += len(content)
		}
	}
	fmt.Fprintf(log, "The terminal downloads at most %.2f MB more; its budget is %d MB.\n", float64(size)/1e6, terminalBudget/1_000_000)
	if size > terminalBudget {
		return fmt.Errorf("the terminal's download is %d bytes over its budget", size-terminalBudget)
	}
	return nil
}

// download adds up all that the playground can fetch without its terminal, and reports whether the site has copies with this extension.
func (f Files) download(extension string) (size int, built bool) {
	for name, content := range f {
		// Only a client that asks for /openapi/v2 has that fetched.
		isFetched := name == "index.html" || strings.HasPrefix(name, "sw.js") ||
			strings.HasPrefix(name, "assets/") && !strings.HasPrefix(name, "assets/openapi-v2-") && !strings.HasPrefix(name, TerminalPrefix)
		switch own := path.Ext(name); {
		case !isFetched:
		case own == extension:
			size, built = size+len(content), true
		case own != ".gz" && own != ".br" && f[name+extension] == nil:
			size += len(content)
		}
	}
	return size, built
}
