package shell

import (
	"fmt"
	"strings"
)

// options are a tool's flags by their letters. One that takes no value has an empty one.
type options map[rune]string

func (o options) has(letter rune) bool {
	_, has := o[letter]
	return has
}

// parseFlags reads the flags that letters lists, where a colon follows one that takes a value. A # stands for -NUMBER,
// which means -n NUMBER, and a + at the start ends the flags at the first operand. Any other flag is a lack.
func (c *command) parseFlags(letters string) (found options, operands []string) {
	found = options{}
	for args := c.args[1:]; len(args) > 0; {
		arg := args[0]
		switch args = args[1:]; {
		case arg == "--":
			return found, append(operands, args...)
		case len(arg) < 2 || arg[0] != '-':
			if operands = append(operands, arg); strings.HasPrefix(letters, "+") {
				return found, append(operands, args...)
			}
			continue
		case strings.Contains(letters, "#") && strings.Trim(arg[1:], digits) == "":
			found['n'] = arg[1:]
			continue
		}
		for i, letter := range arg[1:] {
			if strings.ContainsRune("+#:", letter) || !strings.ContainsRune(letters, letter) {
				c.lack(fmt.Sprintf("the flag %.40s of %s", arg, c.name()))
			}
			if found[letter] = ""; !strings.Contains(letters, string(letter)+":") {
				continue
			}
			if found[letter] = arg[i+2:]; found[letter] == "" {
				if len(args) == 0 {
					c.fail(1, "option requires an argument -- %c", letter)
				}
				found[letter], args = args[0], args[1:]
			}
			break
		}
	}
	return found, operands
}

const digits = "0123456789"
