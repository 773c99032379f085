package tools

import (
	"io"
	"os"

	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

func cat(c *call) {
	ends, tabs, visible := c.has("A", "E", "e"), c.has("A", "T"), c.has("A", "v", "e")
	number, blanks, atStart := 0, 0, true
	for in := range c.inputs(c.operands, "%s") {
		if in.isOutput() {
			c.fail("%s: input file is output file", in.name)
			continue
		}
		for chunk := range in.chunks() {
			if len(c.given) == 0 {
				c.print(string(chunk))
				continue
			}
			for _, b := range chunk {
				if blanks++; b != '\n' || !atStart {
					blanks = 0
				}
				if blanks > 1 && c.has("s") {
					continue
				}
				if atStart && c.has("n") {
					number++
					c.printf("%6d\t", number)
				}
				switch atStart = b == '\n'; {
				case b == '\n' && ends:
					c.print("$\n")
				case b == '\t' && tabs || b != '\t' && b != '\n' && visible:
					c.print(caretNotation(b))
				default:
					c.output = append(c.output, b)
				}
			}
		}
	}
}

// isOutput is true for `cat a >> a`, which would never end.
func (in *input) isOutput() bool {
	output, ok := in.call.Stdout.(*files.File)
	if !ok || in.file == nil {
		return false
	}
	read, _ := in.file.Stat() // It is open.
	written, err := output.Stat()
	return err == nil && read.Sys() == written.Sys() && read.Size() > 0
}

func caretNotation(b byte) string {
	switch {
	case b >= 128:
		return "M-" + caretNotation(b-128)
	case b < ' ' || b == 127:
		return "^" + string(rune(b^64))
	}
	return string(rune(b))
}

func tee(c *call) {
	mode := os.O_TRUNC
	if c.has("a") {
		mode = os.O_APPEND
	}
	copies := make([]io.Writer, len(c.operands))
	for i, name := range c.operands {
		if file, err := c.create(name, mode); c.check(err, "%s", name) {
			defer file.Close()
			copies[i] = file
		}
	}
	for in := range c.inputs(nil, "%s") {
		for chunk := range in.chunks() {
			c.print(string(chunk))
			for i, file := range copies {
				if file != nil {
					if _, err := file.Write(chunk); !c.check(err, "%s", c.operands[i]) {
						copies[i] = nil
					}
				}
			}
		}
	}
}
