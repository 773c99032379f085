package tools

import (
	"slices"
	"strconv"
	"strings"
)

// flag is one that was given, by its first name.
type flag struct {
	name   string
	values []string
}

// spec finds a flag by any of its names. Its takes is "", "=", "==" or "=?".
func (t tool) spec(name string) (first, takes string, ok bool) {
	for word := range strings.FieldsSeq(t.flags) {
		bare := strings.TrimRight(word, "=?")
		if names := strings.Split(bare, "|"); slices.Contains(names, name) {
			return names[0], word[len(bare):], true
		}
	}
	return "", "", false
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// isOperand also knows the operands that start with a hyphen.
func (c *call) isOperand(arg string) bool {
	if len(arg) < 2 || arg[0] != '-' {
		return true
	}
	switch c.name {
	case "find":
		return arg != "--help"
	case "seq":
		return isDigit(arg[1]) || arg[1] == '.'
	case "chmod":
		return strings.Trim(arg, "-rwx") == "" && arg != "--"
	}
	return false
}

// readFlags reads the arguments as GNU's getopt does, but for shortened names.
func (c *call) readFlags() {
	args := slices.Clone(c.Args[1:])
	take := func(name, takes string, attached []string) {
		count := strings.Count(strings.TrimSuffix(takes, "=?"), "=") - len(attached)
		if count > len(args) {
			c.fatal("option requires an argument -- '%s'\nTry '%s --help' for more information.", name, c.name)
		}
		count = max(count, 0)
		c.given, args = append(c.given, flag{name, append(attached, args[:count]...)}), args[count:]
	}
	for len(args) > 0 {
		arg := args[0]
		switch args = args[1:]; {
		case arg == "--":
			c.operands, args = append(c.operands, args...), nil
		case c.isOperand(arg):
			if c.operands = append(c.operands, arg); c.tool.ordered {
				c.operands, args = append(c.operands, args...), nil
			}
		case arg == "--help":
			c.help()
		case arg[1] == '-':
			parts := strings.SplitN(arg[2:], "=", 2)
			name, takes, ok := c.tool.spec(parts[0])
			if !ok || len(parts[0]) == 1 {
				c.lacks("--" + parts[0])
			}
			if takes == "" && len(parts) > 1 {
				c.fatal("option '--%s' doesn't allow an argument", parts[0])
			}
			take(name, takes, parts[1:])
		case isDigit(arg[1]) && counted[c.name] != "":
			take(counted[c.name], "=", []string{arg[1:]})
		default:
			for letters := arg[1:]; letters != ""; letters = letters[1:] {
				name, takes, ok := c.tool.spec(letters[:1])
				if !ok {
					c.lacks("-" + string([]rune(letters)[0]))
				}
				if takes != "" && len(letters) > 1 {
					take(name, takes, []string{letters[1:]})
					break
				}
				take(name, takes, nil)
			}
		}
	}
}

// counted has the flag that a bare -5 stands for.
var counted = map[string]string{"head": "n", "tail": "n", "grep": "C", "egrep": "C", "fgrep": "C"}

func (c *call) help() {
	c.print(strings.TrimSpace("Usage: "+c.name+" [FLAG]... "+c.tool.operands), "\nThis is a small ", c.name, ", with only these flags:\n")
	for word := range strings.FieldsSeq(c.tool.flags + " help") {
		bare := strings.TrimRight(word, "=?")
		names := strings.Split(bare, "|")
		for i, name := range names {
			names[i] = "--"[:min(len(name), 2)] + name
		}
		c.print("  ", strings.Join(names, ", "), map[string]string{"=": " VALUE", "==": " NAME VALUE", "=?": "[=VALUE]"}[word[len(bare):]], "\n")
	}
	c.exit(0)
}

// last gives whichever of the flags was given last, or nothing.
func (c *call) last(names ...string) string {
	for _, f := range slices.Backward(c.given) {
		if slices.Contains(names, f.name) {
			return f.name
		}
	}
	return ""
}

func (c *call) has(names ...string) bool { return c.last(names...) != "" }

func (c *call) values(name string) (values []string) {
	for _, f := range c.given {
		if f.name == name {
			values = append(values, f.values...)
		}
	}
	return values
}

func (c *call) value(name, otherwise string) string {
	if values := c.values(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return otherwise
}

// count gives a flag's value, which must be a number that is not negative.
func (c *call) count(name string, otherwise int) int {
	if len(c.values(name)) == 0 {
		return otherwise
	}
	return c.natural(c.value(name, ""))
}

func (c *call) natural(text string) int {
	number, err := strconv.Atoi(text)
	if err != nil || number < 0 {
		c.fatal("invalid number: '%s'", text)
	}
	return number
}

// refuseColour takes --color in its forms that give none in a pipe.
func (c *call) refuseColour() {
	if when := c.value("color", "auto"); when != "auto" && when != "never" {
		c.lacks("--color=" + when)
	}
}
