package tools

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

// start runs another command with this one's surroundings, which adjust may change.
func (c *call) start(args []string, adjust func(*command.Call)) int {
	c.flush()
	inner := *c.Call
	if inner.Args = args; adjust != nil {
		adjust(&inner)
	}
	status := c.Start(c.ctx, &inner)
	c.pause()
	return status
}

func replaceIn(args []string, mark, text string) (replaced []string) {
	for _, arg := range args {
		replaced = append(replaced, strings.ReplaceAll(arg, mark, text))
	}
	return replaced
}

func env(c *call) {
	variables, args := slices.Clone(c.Env[:len(c.Env)*one(!c.has("i"))]), c.operands
	unset := func(name string) {
		variables = slices.DeleteFunc(variables, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	}
	for _, name := range c.values("u") {
		unset(name)
	}
	for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
		name, _, _ := strings.Cut(args[0], "=")
		unset(name)
		variables = append(variables, args[0])
	}
	if len(args) > 0 {
		c.exit(c.start(args, func(inner *command.Call) { inner.Env = variables }))
	}
	c.print(strings.Join(append(variables, ""), "\n"))
}

func printenv(c *call) {
	if len(c.operands) == 0 {
		env(c)
	}
	for _, name := range c.operands {
		if value, ok := c.variable(name); ok {
			c.print(value, "\n")
		} else {
			c.status = 1
		}
	}
}

var reference = regexp.MustCompile(`\$(?:[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)

func envsubst(c *call) {
	c.needs(0, 1)
	wanted := map[string]bool{}
	for _, text := range reference.FindAllString(strings.Join(c.operands, ""), -1) {
		wanted[strings.Trim(text, "${}")] = true
	}
	c.print(reference.ReplaceAllStringFunc(c.read("-"), func(text string) string {
		if name := strings.Trim(text, "${}"); len(c.operands) == 0 || wanted[name] {
			text, _ = c.variable(name)
		}
		return text
	}))
}

// nohup has only to run its command: no terminal ever hangs up here.
func nohup(c *call) {
	c.needs(1, -1)
	c.status = c.start(c.operands, nil)
}
