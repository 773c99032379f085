package tools

import (
	"os"
	"path"
)

// edit is vi, vim and nano.
func edit(c *call) {
	c.needs(1, 1)
	name := c.operands[0]
	file := path.Clean(c.path(name))
	text, err := c.Files.ReadFile(file)
	if os.IsNotExist(err) { // What is typed must have somewhere to go.
		_, err = c.Files.ReadDir(path.Dir(file))
	}
	if !c.check(err, "%s", name) {
		return
	}
	if text, err = c.Edit(c.ctx, file, text); c.check(err, "%s", name) {
		c.check(c.Files.WriteFile(file, text, 0o644), "%s", name)
	}
}
