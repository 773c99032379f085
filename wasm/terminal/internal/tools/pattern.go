package tools

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
)

var (
	interval = regexp.MustCompile(`^(\d*)(,\d*)?\\?}`)
	bracket  = regexp.MustCompile(`(?s)^\[(\^?)(\]?(?:\[:\w+:\]|[^\]])*)\]`)
	// bracketPart is a class, one of sed's escapes, or a character that means more to Go than to POSIX.
	bracketPart = regexp.MustCompile(`\[:\w+:\]|\\(?:[ntr]|x[[:xdigit:]]{2})|\\\\|[][\\]`)
	byteEscape  = regexp.MustCompile(`^\\(?:[ntrfva]|x[[:xdigit:]]{2})`)
)

// translate rewrites a POSIX pattern, with GNU's additions, for Go. grep does not know \n and \t.
func (c *call) translate(pattern string, isExtended bool) string {
	knowsEscapes := c.name == "sed" || c.name == "awk"
	var out []byte
	// atom is where the last thing that can be repeated starts in out, or -1. groups has the same for open brackets.
	atom, isRepeated := -1, false
	var groups []int
	add := func(text string) { atom, isRepeated, out = len(out), false, append(out, text...) }
	for rest := pattern; rest != ""; {
		token, isEscaped := string([]rune(rest[:min(len(rest), 4)])[0]), rest[0] == '\\'
		if escape := byteEscape.FindString(rest); escape != "" && knowsEscapes {
			add(escape)
			rest = rest[len(escape):]
			continue
		}
		if token == "[" {
			match := bracket.FindStringSubmatch(rest)
			if match == nil || match[2] == "" {
				c.fatal("Unmatched [, [^, [:, [., or [=")
			}
			if strings.Contains(match[2], "[=") && strings.HasSuffix(match[2], "=") || strings.Contains(match[2], "[.") && strings.HasPrefix(rest[len(match[0])-2:], ".]]") {
				c.lacks("collating elements in patterns")
			}
			if c.name == "awk" { // Only awk escapes signs between brackets.
				match[2] = strings.NewReplacer(`\\`, `\\`, `\/`, "/", `\.`, ".", `\-`, `\x2d`, `\"`, `"`).Replace(match[2])
			}
			add("[" + match[1] + bracketPart.ReplaceAllStringFunc(match[2], func(part string) string {
				if len(part) == 1 || part[0] == '\\' && !knowsEscapes {
					return `\` + part + part[1:][:one(part == `\\`)]
				}
				return part
			}) + "]")
			rest = rest[len(match[0]):]
			continue
		}
		if isEscaped {
			if rest = rest[1:]; rest == "" {
				c.fatal("Trailing backslash")
			}
			token = string([]rune(rest[:min(len(rest), 4)])[0])
		}
		if !strings.HasPrefix(rest, token) {
			c.lacks("patterns that are not UTF-8")
		}
		rest = rest[len(token):]
		isOperator := isEscaped != isExtended
		bounds := interval.FindStringSubmatch(rest[:len(rest)*one(token == "{")])
		switch {
		case atom >= 0 && (token == "*" && !isEscaped || isOperator && (token == "+" || token == "?" || bounds != nil)):
			if bounds != nil {
				token, rest = "{"+"0"[:one(bounds[1] == "")]+bounds[1]+bounds[2]+"}", rest[len(bounds[0]):]
			}
			if isRepeated { // To Go, a second sign would make the first lazy.
				out = []byte(string(out[:atom]) + "(?:" + string(out[atom:]) + ")")
			}
			out, isRepeated = append(out, token...), true
		case isOperator && token == "{" && !isExtended:
			c.fatal(`Unmatched \{`)
		case isOperator && token == "(":
			groups, atom, out = append(groups, len(out)), -1, append(out, '(')
		case isOperator && token == ")" && len(groups) > 0:
			groups, atom, isRepeated, out = groups[:len(groups)-1], groups[len(groups)-1], false, append(out, ')')
		case isOperator && token == ")" && (!isExtended || c.name == "sed"):
			c.fatal(`Unmatched ) or \)`)
		case isOperator && token == "|", !isEscaped && token == "^" && (isExtended || atom < 0 && !strings.HasSuffix(string(out), "^")):
			atom, out = -1, append(out, token...)
		case isExtended && !isEscaped && strings.Contains("*+?", token): // With nothing before it, it repeats nothing.
		case !isEscaped && (token == "." || token == "$" && (isExtended || rest == "" || strings.HasPrefix(rest, `\)`) || strings.HasPrefix(rest, `\|`))):
			add(token)
		case isEscaped && "1" <= token && token <= "9":
			c.lacks("back-references in patterns")
		case isEscaped && strings.Contains("wWsSbB<>`'", token):
			add(`\` + strings.NewReplacer("<", "b", ">", "b", "`", "A", "'", "z").Replace(token))
		default:
			add(regexp.QuoteMeta(token))
		}
	}
	if len(groups) > 0 {
		c.fatal(`Unmatched ( or \(`)
	}
	return string(out)
}

// compile ends the tool for a pattern that Go refuses.
func (c *call) compile(pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile(pattern)
	if wrong, ok := errors.AsType[*syntax.Error](err); ok {
		if wrong.Code == syntax.ErrInvalidPerlOp || wrong.Code == syntax.ErrInvalidEscape || wrong.Code == syntax.ErrInvalidNamedCapture {
			c.lacks(wrong.Expr[:min(len(wrong.Expr), 4)] + " in patterns")
		}
		c.fatal("%s: %s", wrong.Code, wrong.Expr)
	}
	return compiled
}
