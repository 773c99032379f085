package tools

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

const xargsFlags = "0|null d|delimiter= I= i|replace=? n|max-args= L|max-lines= P|max-procs= r|no-run-if-empty t|verbose"

var (
	// xargsWord leaves a quote that is not closed as a word by itself.
	xargsWord  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\\.|[^ \t"'])+|["']`)
	xargsQuote = regexp.MustCompile(`"[^"]*"|'[^']*'|\\.`)
)

func xargs(c *call) {
	if len(c.operands) == 0 {
		c.operands = []string{"echo"}
	}
	mark := c.value("I", c.value("i", "{}"[:2*one(c.has("i"))]))
	most, mostLines := cmp.Or(c.count("n", 0), math.MaxInt), c.count("L", 0)
	c.count("P", 0) // It is an upper bound, and one command at a time is within it.
	var batch []string
	lines, hasRun, held := 0, false, 0
	run := func(args []string) {
		if hasRun, batch, lines, held = true, nil, 0, 0; c.has("t") {
			c.warn("%s", quotedLine(args))
		}
		switch status := c.start(args, func(inner *command.Call) { inner.Stdin = strings.NewReader("") }); status {
		case 0:
		case 126, 127:
			c.exit(status)
		case 255:
			c.fail("%s: exited with status 255; aborting", args[0])
			c.exit(124)
		default:
			c.status = 123
		}
	}
	c.eachItem(mark != "", func(items []string) {
		for _, item := range items {
			if mark != "" {
				run(replaceIn(c.operands, mark, item))
			} else if batch, held = append(batch, item), held+len(item)+1; len(batch) == most || held > 128<<10 {
				run(slices.Concat(c.operands, batch))
			}
		}
		if lines++; lines == mostLines && len(batch) > 0 {
			run(slices.Concat(c.operands, batch))
		}
	})
	if len(batch) > 0 || !hasRun && !c.has("r") && mark == "" {
		run(slices.Concat(c.operands, batch))
	}
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

func quotedLine(args []string) string {
	args = slices.Clone(args)
	for i, arg := range args {
		if !plainWord.MatchString(arg) {
			args[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(args, " ")
}

// eachItem gives xargs the items of each line that has any.
func (c *call) eachItem(wholeLines bool, take func([]string)) {
	if c.has("0", "d") {
		delimiter := string(c.characters(c.value("d", `\0`), false))
		if len(delimiter) != 1 {
			c.fatal("the delimiter must be a single character")
		}
		for item := range strings.SplitAfterSeq(c.read("-"), delimiter) {
			if item != "" {
				take([]string{strings.TrimSuffix(item, delimiter)})
			}
		}
		return
	}
	for line := range c.textLines(nil) {
		items := xargsWord.FindAllString(line, -1)
		if slices.Contains(items, `"`) || slices.Contains(items, `'`) {
			c.fatal("unmatched quote; by default quotes are special to xargs unless you use the -0 option")
		}
		if len(items) == 0 {
			continue
		}
		if wholeLines {
			items = []string{strings.TrimLeft(line, " \t")}
		}
		for i, item := range items {
			items[i] = xargsQuote.ReplaceAllStringFunc(item, func(quoted string) string { return quoted[1 : len(quoted)-one(quoted[0] != '\\')] })
		}
		take(items)
	}
}
