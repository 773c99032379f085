package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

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
			c.warn("%s", strings.Join(args, " "))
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

func (c *call) duration(text string) time.Duration {
	unit := 1.0
	if end := len(text) - 1; end > 0 && strings.Contains("smhd", text[end:]) {
		unit = map[byte]float64{'s': 1, 'm': 60, 'h': 3600, 'd': 86400}[text[end]]
	}
	seconds, err := strconv.ParseFloat(text[:len(text)-one(unit > 1 || strings.HasSuffix(text, "s"))], 64)
	if err != nil || seconds < 0 || math.IsNaN(seconds) {
		c.fatal("invalid time interval '%s'\nTry '%s --help' for more information.", text, c.name)
	}
	const century = 100 * 365 * 86400
	return time.Duration(min(seconds*unit, century) * float64(time.Second))
}

// deadline is timeout's, on the world's clock, which sleeping may move faster than timers run.
type deadline struct {
	at     time.Time
	expire func()
}

type deadlineKey struct{}

var errTimedOut = errors.New("timed out")

// wait sleeps, and ends the tool if it is stopped.
func (c *call) wait(length time.Duration) {
	c.flush()
	limit, expires := c.ctx.Value(deadlineKey{}).(deadline)
	if expires = expires && limit.at.Sub(c.Now()) <= length; expires {
		length = max(limit.at.Sub(c.Now()), 0)
	}
	err := c.Sleep(c.ctx, length)
	if expires && err == nil {
		limit.expire()
	}
	if c.pause(); err != nil {
		c.fatal("%v", err)
	}
}

func sleep(c *call) {
	c.needs(1, -1)
	var total time.Duration
	for _, text := range c.operands {
		total = max(total, total+c.duration(text))
	}
	c.wait(total)
}

func timeout(c *call) {
	c.needs(2, -1)
	ctx, stop := context.WithCancelCause(c.ctx)
	defer stop(nil)
	if length := c.duration(c.operands[0]); length > 0 {
		own := deadline{c.Now().Add(length), func() { stop(errTimedOut) }}
		defer time.AfterFunc(length, own.expire).Stop()
		if outer, ok := ctx.Value(deadlineKey{}).(deadline); !ok || own.at.Before(outer.at) {
			ctx = context.WithValue(ctx, deadlineKey{}, own)
		}
	}
	inner := *c.Call
	inner.Args = c.operands[1:]
	if c.status = c.Start(ctx, &inner); errors.Is(context.Cause(ctx), errTimedOut) {
		c.status = 124
	}
}

const clearScreen = "\x1b[H\x1b[2J"

func watch(c *call) {
	c.needs(1, -1)
	interval, args := max(c.duration(c.value("n", "2")), 100*time.Millisecond), c.operands
	if !c.has("x") {
		args = []string{"sh", "-c", strings.Join(args, " ")}
	}
	for first := ""; ; c.wait(interval) {
		var output screen
		c.start(args, func(inner *command.Call) {
			inner.Stdin, inner.Stdout, inner.Stderr = strings.NewReader(""), &output, &output
		})
		text := output.text.String()
		if !c.has("t") {
			text = "Every " + strconv.FormatFloat(interval.Seconds(), 'f', 1, 64) + "s: " + strings.Join(c.operands, " ") + "\n\n" + text
		}
		if terminal, ok := c.Stdout.(command.Terminal); ok {
			_, rows, _ := terminal.Size()
			lines := strings.SplitAfter(text, "\n")
			c.print(clearScreen, strings.Join(lines[:min(len(lines), max(rows-1, 1))], ""))
		} else {
			c.print(text)
		}
		if first = cmp.Or(first, "="+text); c.has("g") && first != "="+text {
			return
		}
	}
}

// screen keeps the start of what a command's processes write.
type screen struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.text.Len() > 1<<20 {
		return len(data), nil
	}
	return s.text.Write(data)
}
