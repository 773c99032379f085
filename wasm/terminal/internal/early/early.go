// Package early gives the packages of kubectl and Helm the name and the home that they read as they are initialised.
// Go initialises it before them, since it needs less and its path sorts before theirs.
package early

import (
	"os"

	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
)

func init() {
	os.Args = []string{"kubectl"}
	_ = os.Setenv("HOME", system.Home) // It fails only for a bad name.
}
