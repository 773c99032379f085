package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"runtime/metrics"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

const jqFlags = "r|raw-output j|join-output c|compact-output n|null-input s|slurp R|raw-input e|exit-status S|sort-keys tab indent= " +
	"f|from-file arg== argjson== slurpfile== rawfile== args M|monochrome-output unbuffered"

// maxGrowth bounds the memory that a filter takes, since one that recurses for ever would end the whole shell.
const maxGrowth = 256 << 20

type jqRun struct {
	*call
	orders
	// source is the file that is being read.
	source *input
	pull   func() (any, bool)
}

// Next is how a filter's input and inputs read.
func (j *jqRun) Next() (any, bool) { return j.pull() }

func jq(c *call) {
	j := &jqRun{call: c, orders: orders{}}
	filter := "."
	if len(c.operands) > 0 {
		if filter, c.operands = c.operands[0], c.operands[1:]; c.has("f") {
			filter = c.read(filter)
		}
	}
	names, values := j.variables()
	var stop func()
	j.pull, stop = iter.Pull(j.inputValues)
	defer stop()
	code, indent := j.compileFilter(filter, names), strings.Repeat(" ", min(c.count("indent", 2), 7))
	if style := c.last("c", "tab", "indent"); style == "c" || style == "tab" {
		indent = "\t"[:one(style == "tab")]
	}
	outcome, ctx := 4*one(c.has("e")), &watchful{Context: c.ctx, call: c}
	for hasRun := false; !hasRun || !c.has("n"); hasRun = true {
		var value any
		if ok := c.has("n"); !ok {
			if value, ok = j.pull(); !ok {
				break
			}
		}
		outcome *= one(outcome != 5) // Only the last input's error counts.
		results := code.RunWithContext(ctx, value, values...)
		for result, ok := results.Next(); ok; result, ok = results.Next() {
			if err, failed := result.(error); failed {
				j.report(err)
				outcome = 5
				break
			}
			text, isText := result.(string)
			if !isText || !c.has("r", "j") {
				text = j.encode(result, indent, c.has("S"))
			}
			c.print(text, "\n"[one(c.has("j")):])
			outcome = one(c.has("e") && (result == nil || result == false))
		}
	}
	c.status = cmp.Or(c.status, outcome)
}

func (j *jqRun) report(err error) {
	if halt, ok := errors.AsType[*gojq.HaltError](err); ok {
		if text, isText := halt.Value().(string); isText {
			j.flush()
			_, _ = io.WriteString(j.Stderr, text) // There is nowhere else to say so.
		} else if halt.Value() != nil {
			j.warn("%s", j.encode(halt.Value(), "", false))
		}
		j.exit(halt.ExitCode())
	}
	place := "<unknown>"
	if j.source != nil {
		place = strings.Replace(j.source.name, "-", "<stdin>", one(j.source.file == nil))
	}
	j.warn("jq: error (at %s): %s", place, strings.TrimPrefix(err.Error(), "error: "))
}

func (j *jqRun) variables() (names []string, values []any) {
	named, positional := map[string]any{}, []any{}
	for _, f := range j.given {
		switch f.name {
		case "arg":
			named[f.values[0]] = f.values[1]
		case "rawfile":
			named[f.values[0]] = j.read(f.values[1])
		case "argjson":
			value, err := j.parse(f.values[1])
			if err != nil {
				j.fatal("invalid JSON text passed to --argjson")
			}
			named[f.values[0]] = value
		case "slurpfile":
			all := []any{}
			j.decodeAll(strings.NewReader(j.read(f.values[1])), func(value any) bool { all = append(all, value); return true })
			named[f.values[0]] = all
		}
	}
	for ; j.has("args") && len(j.operands) > 0; j.operands = j.operands[1:] {
		positional = append(positional, j.operands[0])
	}
	for name, value := range named {
		names, values = append(names, "$"+name), append(values, value)
	}
	arguments := map[string]any{"positional": positional, "named": named}
	j.remember(arguments, []string{"positional", "named"})
	return append(names, "$ARGS"), append(values, arguments)
}

func (j *jqRun) compileFilter(filter string, variables []string) (code *gojq.Code) {
	query, err := gojq.Parse(cmp.Or(strings.TrimSpace(filter), "."))
	if err == nil {
		err = keepOrder(query)
	}
	if err == nil {
		code, err = gojq.Compile(query, append(j.functions(),
			gojq.WithVariables(variables), gojq.WithInputIter(j), gojq.WithEnvironLoader(func() []string { return j.Env }),
			gojq.WithFunction("debug", 0, 0, func(value any, _ []any) any {
				j.warn("%s", j.encode([]any{"DEBUG:", value}, "", false))
				return value
			}),
			gojq.WithFunction("now", 0, 0, func(any, []any) any { return float64(j.Now().UnixMicro()) / 1e6 }),
			gojq.WithFunction("input_filename", 0, 0, func(any, []any) any {
				if j.source == nil || j.source.file == nil {
					return nil
				}
				return j.source.name
			}))...)
	}
	if err != nil {
		j.warn("jq: error: %v\njq: 1 compile error", err)
		j.exit(3)
	}
	return code
}

func (j *jqRun) inputValues(yield func(any) bool) {
	all, text, goesOn := []any{}, "", true
	for j.source = range j.inputs(j.operands, "error: Could not open %s") {
		switch {
		case j.has("R") && j.has("s"):
			text += j.source.all()
		case j.has("R"):
			for line := range j.source.lines() {
				if !yield(chomp(line)) {
					return
				}
			}
		case j.has("s"):
			j.decodeAll(strings.NewReader(j.source.all()), func(value any) bool { all = append(all, value); return true })
		default:
			if j.decodeAll(j.source, func(value any) bool { goesOn = yield(value); return goesOn }); !goesOn {
				return
			}
		}
	}
	if j.has("s") {
		yield([]any{all, text}[one(j.has("R"))])
	}
}

func (j *jqRun) decodeAll(stream io.RuneScanner, yield func(any) bool) {
	if first, _, err := stream.ReadRune(); errors.Is(err, io.EOF) {
		return
	} else if first != '\ufeff' {
		_ = stream.UnreadRune() // After an error, the decoder meets it again.
	}
	decoder := json.NewDecoder(stream.(io.Reader))
	for decoder.UseNumber(); ; {
		value, err := j.decode(decoder, 0)
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			j.warn("jq: parse error: %s", files.Reason(err))
			j.exit(5)
		}
		if !yield(value) {
			return
		}
	}
}

// watchful is a context whose Done, which gojq calls at every step, lets others run and minds the memory.
type watchful struct {
	context.Context
	call  *call
	steps int
	base  uint64
}

func (w *watchful) Done() <-chan struct{} {
	if w.steps++; w.steps%4096 == 0 {
		w.call.pause()
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		live := sample[0].Value.Uint64()
		if w.base = cmp.Or(w.base, live+1); live > w.base+maxGrowth {
			w.call.warn("jq: error: the filter needs more than %d MiB", maxGrowth>>20)
			w.call.exit(5)
		}
	}
	return nil
}
