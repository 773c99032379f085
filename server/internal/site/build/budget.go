package build

import (
	"fmt"
	"io"
	"path"
	"strings"
)

// The most that a host which compresses nothing may send, in bytes: for all of the playground, and then for its terminal.
const playgroundBudget, terminalBudget = 7_000_000, 10_000_000

// CheckBudget prints the size of the download, and fails if that is too large. It is the project's check on itself,
// so a build on a user's machine, whose Go may be another, does not make it.
func CheckBudget(site Files, log io.Writer) error {
	var playground, terminal int
	for name, content := range site {
		switch extension := path.Ext(name); {
		case extension == ".gz" || extension == ".br":
		case strings.HasPrefix(name, TerminalPrefix):
			terminal += len(content)
		case name == "index.html" || name == "sw.js" || strings.HasPrefix(name, "assets/"):
			playground += len(content)
		}
	}
	for _, part := range []struct {
		name         string
		size, budget int
	}{{"playground", playground, playgroundBudget}, {"terminal", terminal, terminalBudget}} {
		fmt.Fprintf(log, "The %s downloads at most %.2f MB; its budget is %d MB.\n", part.name, float64(part.size)/1e6, part.budget/1e6)
		if part.size > part.budget {
			return fmt.Errorf("the %s's download is %d bytes over its budget", part.name, part.size-part.budget)
		}
	}
	return nil
}
