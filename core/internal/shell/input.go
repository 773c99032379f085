package shell

import (
	"strings"
)

func (c *command) mustOpen(name string) stream {
	from, err := c.open(name)
	if err != nil {
		c.fail(codeUsage, "can't open '%s': %v", name, err)
	}
	return from
}

// eachInput calls use for each file that can be opened, or for standard input if none is named.
func (c *command) eachInput(names []string, use func(name string, from stream)) {
	if len(names) == 0 {
		names = []string{"-"}
	}
	for _, name := range names {
		if name == "-" {
			use(name, c.fds[0])
		} else if from, err := c.open(name); err != nil {
			c.complain("can't open '%s': %v", name, err)
		} else {
			use(name, from)
		}
	}
}

func (c *command) readSome(from stream, oneLine bool) string {
	if from == nil {
		return ""
	}
	data := from.read(c.task, oneLine)
	c.spend(1 + len(data)/bytesPerCommand)
	return string(data)
}

// readLine returns a line with its newline, or an empty text at the end.
func (c *command) readLine(from stream) string { return c.readUpTo(from, true) }

func (c *command) readAll(from stream) string { return c.readUpTo(from, false) }

func (c *command) readUpTo(from stream, oneLine bool) string {
	var text strings.Builder
	for {
		some := c.readSome(from, oneLine)
		if text.WriteString(some); text.Len() > maxValue {
			c.lack(lackOfRoom)
		}
		if some == "" || oneLine && strings.HasSuffix(some, "\n") {
			return text.String()
		}
	}
}

func (c *command) eachLine(from stream, use func(line string)) {
	for line := c.readLine(from); line != ""; line = c.readLine(from) {
		use(strings.TrimSuffix(line, "\n"))
	}
}
