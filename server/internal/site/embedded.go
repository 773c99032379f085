//go:build site

package site

import (
	"context"
	"embed"
	"io"
	"io/fs"
)

//go:embed embedded
var embedded embed.FS

// Open gives the site that was built into this program.
func Open(context.Context, io.Writer) (fs.FS, error) {
	return fs.Sub(embedded, "embedded")
}
