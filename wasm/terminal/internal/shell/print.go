package shell

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

func (p *process) echo(args []string) int {
	end, escapes := "\n", false
	for args = args[1:]; len(args) > 0 && len(args[0]) > 1 && strings.TrimRight(args[0], "neE") == "-"; args = args[1:] {
		for _, letter := range args[0][1:] {
			if letter == 'n' {
				end = ""
			} else {
				escapes = letter == 'e'
			}
		}
	}
	text := strings.Join(args, " ") + end
	if escapes {
		text, _ = unescapeArgument(text)
	}
	return p.print(text)
}

const namedEscapes = `[abeEfnrtv\\]|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{1,4}|U[[:xdigit:]]{1,8}`

var (
	argumentEscape = regexp.MustCompile(`\\(` + namedEscapes + `|0[0-7]{0,3}|(?s:c.*))`)
	formatPiece    = regexp.MustCompile(`\\(` + namedEscapes + `|[0-7]{1,3}|["'?])|%([-+ #0']*)(\*|\d*)(\.\*|\.\d*)?[hlL]*(?s:(.?))`)
	needsBackslash = regexp.MustCompile("[][ !\"$&'()*,;<>?\\\\^`{|}]|^[#~]")
)

// escaped gives what an escape stands for, without its backslash.
func escaped(code string) string {
	if i := strings.IndexByte(`abeEfnrtv\"'?`, code[0]); i >= 0 {
		return "\a\b\x1b\x1b\f\n\r\t\v\\\"'?"[i : i+1]
	}
	number, _ := strconv.ParseUint(code[1:], 16, 32) // The pattern has checked the digits.
	switch code[0] {
	case 'u', 'U':
		return string(rune(number))
	case 'x':
	default:
		number, _ = strconv.ParseUint(code, 8, 32)
	}
	return string([]byte{byte(number)})
}

// unescapeArgument is echo -e and %b, in which \c ends all output.
func unescapeArgument(text string) (result string, ends bool) {
	result = argumentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if escape[1] == 'c' {
			ends = true
			return ""
		}
		return escaped(escape[1:])
	})
	return result, ends
}

// backslashed writes a text as one word, as %q and completion do.
func backslashed(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
		return quote(text)
	}
	return needsBackslash.ReplaceAllString(text, `\$0`)
}

// formatter is one call of printf.
type formatter struct {
	*process
	args   []string
	result int
	ended  bool
}

func (p *process) printf(args []string) int {
	given, rest, status := p.flags(args, "v:")
	if status != 0 {
		return status
	}
	if len(rest) == 0 {
		return p.fail(2, "printf: usage: printf [-v var] format [arguments]")
	}
	f := &formatter{process: p, args: rest[1:]}
	var text strings.Builder
	for left := -1; left != 0 && left != len(f.args) && (left < 0 || len(f.args) > 0) && !f.ended; {
		left = len(f.args)
		done := 0
		for _, span := range formatPiece.FindAllStringIndex(rest[0], -1) {
			if !f.ended {
				text.WriteString(rest[0][done:span[0]] + f.piece(formatPiece.FindStringSubmatch(rest[0][span[0]:span[1]])))
			}
			done = span[1]
		}
		if !f.ended {
			text.WriteString(rest[0][done:])
		}
	}
	if name, ok := given['v']; ok {
		return max(f.result, statusOf(p.isName(name) && p.set(name, text.String())))
	}
	return max(f.result, p.print(text.String()))
}

func (f *formatter) next() (arg string) {
	if len(f.args) > 0 {
		arg, f.args = f.args[0], f.args[1:]
	}
	return arg
}

func nextNumber[T int64 | float64](f *formatter, parse func(string) (T, error)) T {
	arg := f.next()
	if len(arg) > 1 && (arg[0] == '\'' || arg[0] == '"') {
		return T([]rune(arg)[1])
	}
	number, err := parse(strings.TrimSpace(arg))
	if err != nil && arg != "" {
		f.result = f.fail(1, "printf: %s: invalid number", arg)
	}
	return number
}

func (f *formatter) integer() int64 {
	return nextNumber(f, func(text string) (int64, error) { return strconv.ParseInt(text, 0, 64) })
}

func (f *formatter) piece(match []string) string {
	if match[1] != "" {
		return escaped(match[1])
	}
	flags, width, precision, verb := strings.ReplaceAll(match[2], "'", ""), match[3], match[4], match[5]
	if width == "*" {
		width = strings.TrimPrefix(strconv.FormatInt(f.integer(), 10), "0")
	}
	if precision == ".*" {
		precision = "." + strconv.FormatInt(f.integer(), 10)
	}
	format := "%" + flags + width + precision
	var text string
	switch verb {
	case "%":
		return "%"
	case "d", "i":
		return fmt.Sprintf(format+"d", f.integer())
	case "u", "o", "x", "X":
		return fmt.Sprintf(format+strings.Replace(verb, "u", "d", 1), uint64(f.integer()))
	case "e", "E", "f", "F", "g", "G":
		if precision == "" {
			format += ".6"
		}
		return fmt.Sprintf(format+verb, nextNumber(f, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }))
	case "s":
		text = f.next()
	case "c":
		text = fmt.Sprintf("%.1s", f.next())
	case "q":
		text = backslashed(f.next())
	case "b":
		text, f.ended = unescapeArgument(f.next())
	default:
		f.ended, f.result = true, min(1, f.lacksFlag("printf", match[0]))
		return ""
	}
	return fmt.Sprintf("%"+strings.ReplaceAll(flags, "0", "")+width+precision+"s", text)
}
