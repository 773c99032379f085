package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
)

// lineReader takes a byte at a time, since what follows a line is the next command's.
type lineReader struct {
	stream io.Reader
	end    byte
	// limit is a number of characters, or 0.
	limit int
	// joins says that a backslash keeps the next byte from ending the line.
	joins bool
	// keys says that the stream is a raw terminal, whose Enter and Ctrl-C come as they are typed.
	keys bool
}

var errInterrupted = errors.New("interrupted")

func (r lineReader) line() (string, error) {
	var line []byte
	var one [1]byte
	for escaped := false; r.limit == 0 || utf8.RuneCount(line) < r.limit || !utf8.Valid(line) && len(line) < 4*r.limit; {
		if _, err := io.ReadFull(r.stream, one[:]); err != nil {
			return string(line), err
		}
		switch b := one[0]; {
		case len(line) >= maxText:
			return "", fmt.Errorf("the line is longer than %d MiB", maxText>>20)
		case r.keys && b == 3:
			return "", errInterrupted
		case r.keys && b == 0x7f:
			_, size := utf8.DecodeLastRune(line)
			line = line[:len(line)-size]
		case escaped && b == '\n':
			line, escaped = line[:len(line)-1], false
		case !escaped && (b == r.end || r.keys && b == '\r'):
			return string(line), nil
		default:
			line, escaped = append(line, b), r.joins && !escaped && b == '\\'
		}
	}
	return string(line), nil
}

func endOfLine(given map[byte]string) byte {
	if end, ok := given['d']; ok {
		return (end + "\x00")[0]
	}
	return '\n'
}

func (p *process) read(args []string) int {
	given, names, status := p.flags(args, "rsa:d:n:p:t:u:")
	if status != 0 {
		return status
	}
	numbers := map[byte]float64{}
	for _, letter := range []byte("ntu") {
		if text, ok := given[letter]; ok {
			var err error
			if numbers[letter], err = strconv.ParseFloat(text, 64); err != nil || numbers[letter] < 0 {
				return p.fail(1, "read: %s: invalid number", text)
			}
		}
	}
	ctx, stream := p.ctx, p.descriptors.reader(int(numbers['u']))
	if seconds, ok := numbers['t']; ok {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
		defer cancel()
	}
	reader := lineReader{stream: command.Reader(ctx, stream), end: endOfLine(given), limit: int(numbers['n']), joins: given['r'] == ""}
	if terminal, ok := stream.(command.Terminal); ok {
		fmt.Fprint(p.output(2), given['p'])
		if reader.keys = given['s'] != "" || reader.limit > 0; reader.keys {
			terminal.SetRaw(true)
			defer terminal.SetRaw(false)
		}
	}
	line, err := reader.line()
	if reader.keys && given['s'] == "" {
		fmt.Fprint(p.output(2), line)
	}
	switch {
	case errors.Is(err, errInterrupted):
		p.stop(interrupt)
	case errors.Is(err, context.DeadlineExceeded):
		return 142
	case err != nil && !errors.Is(err, io.EOF):
		return p.fail(1, "read: %s", reason(err))
	}
	return statusOf(p.store(line, names, given['a'], !reader.joins) && err == nil)
}

// store splits a line among variables.
func (p *process) store(line string, names []string, array string, isRaw bool) bool {
	separators := " \t\n"
	if v := p.variables()["IFS"]; v.IsSet() {
		separators = v.Str
	}
	if len(names) == 0 && array == "" {
		names, separators = []string{"REPLY"}, ""
	}
	if array != "" {
		return p.isName(array) && p.setList(array, splitLine(line, separators, math.MaxInt, isRaw))
	}
	values := append(splitLine(line, separators, len(names), isRaw), make([]string, len(names))...)
	for i, name := range names {
		if !p.isName(name) || !p.set(name, values[i]) {
			return false
		}
	}
	return true
}

var escapedByte = regexp.MustCompile(`(?s)\\(.?)`)

// splitLine gives at most so many fields, the last having all the rest. The interpreter's own drops empty ones.
func splitLine(line, separators string, most int, isRaw bool) (fields []string) {
	blanks := strings.Map(func(r rune) rune { return []rune{r, -1}[statusOf(strings.ContainsRune(" \t\n", r))] }, separators)
	for line = strings.TrimLeft(line, blanks); line != ""; {
		end := 0
		for ; end < len(line) && strings.IndexByte(separators, line[end]) < 0; end++ {
			if line[end] == '\\' && !isRaw && end+1 < len(line) {
				end++
			}
		}
		field, rest := line[:end], strings.TrimLeft(line[end:], blanks)
		if rest != "" && strings.IndexByte(separators, rest[0]) >= 0 {
			rest = strings.TrimLeft(rest[1:], blanks)
		}
		if len(fields) == most-1 && rest != "" {
			field, rest = strings.TrimRight(line, blanks), ""
		}
		if !isRaw {
			field = escapedByte.ReplaceAllString(field, "$1")
		}
		fields, line = append(fields, field), rest
	}
	return fields
}

func (p *process) mapfile(args []string) int {
	given, names, status := p.flags(args, "td:")
	if status != 0 {
		return status
	}
	data, err := p.readSource("/dev/stdin")
	if err != nil {
		return p.fail(1, "%s: %s", args[0], reason(err))
	}
	if len(data) > maxText {
		return p.fail(1, "%s: the input is longer than %d MiB", args[0], maxText>>20)
	}
	var lines []string
	end := string(endOfLine(given))
	for line := range strings.SplitAfterSeq(data, end) {
		if given['t'] != "" && line != "" {
			lines = append(lines, strings.TrimSuffix(line, end))
		} else if line != "" {
			lines = append(lines, line)
		}
	}
	name := append(names, "MAPFILE")[0]
	return statusOf(p.isName(name) && p.setList(name, lines))
}
