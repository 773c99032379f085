package example

import (
	"regexp"
	"slices"
	"strings"
)

// Command is what the shell runs as one job: a whole block, or what follows one prompt.
type Command struct {
	// Line counts from 1 in the block.
	Line   int    `json:"line"`
	Script string `json:"script"`
	// Output is what a block with prompts shows under the command.
	Output string `json:"output,omitempty"`
}

// End is the number of the block's lines up to the command's end, after which its output stands.
func (c Command) End() int { return c.Line + strings.Count(c.Script, "\n") }

var (
	prompt       = regexp.MustCompile(`^\$(?: |$)`)
	secondPrompt = regexp.MustCompile(`^>(?: |$)`)
	// The parts of a script that say whether it goes on: a here-string, a here-document's start, an escape, a comment,
	// quoted text, and a quote that is never closed.
	scriptPart = regexp.MustCompile(`<<<|<<-?[ \t]*["'\\]?([A-Za-z_][\w.-]*)["']?|\\[\s\S]|(?:^|\s)#.*|'[^']*'|"(?:\\[\s\S]|[^"\\])*"|(["'])`)
	goesOn     = regexp.MustCompile(`(?:\\|(?:\||&&)[ \t]*)$`)
)

// ReadCommands reads a tidy block of commands, with attributes as for Read.
func ReadCommands(text string, attributes ...Attributes) Block {
	top, rest := split(text)
	block := readOptions(top, attributes)
	block.joinPage()
	if block.Expect != 0 {
		block.fail("expect is not for a block of commands")
	}
	if len(block.Show) > 0 {
		block.fail("show is not for a block of commands")
	}
	block.Prompts = len(rest) > 0 && prompt.MatchString(rest[0])
	switch {
	case block.Check && block.Prompts:
		block.fail("a check is a script: write it with no prompts")
		fallthrough
	case block.Check:
		block.Commands = []Command{{Line: 1, Script: "(set -e; " + text + "\n)"}}
	case block.Prompts:
		block.Commands = readSession(strings.Split(text, "\n"), len(top))
	default:
		block.Commands = []Command{{Line: 1, Script: text}}
	}
	return block
}

// readSession starts at a line with a prompt.
func readSession(lines []string, at int) []Command {
	commands := []Command{}
	for at < len(lines) {
		command := Command{Line: at + 1, Script: readCommand(lines[at:])}
		at = len(lines)
		if next := slices.IndexFunc(lines[command.End():], prompt.MatchString); next >= 0 {
			at = command.End() + next
		}
		command.Output = SessionOutput(lines[command.End():at])
		if !isBlank(command.Script) {
			commands = append(commands, command)
		}
	}
	return commands
}

// SessionOutput leaves out the empty lines and comments at the end of a command's output, which lead to the next prompt.
func SessionOutput(lines []string) string {
	for len(lines) > 0 && (isBlank(lines[len(lines)-1]) || strings.HasPrefix(lines[len(lines)-1], "#")) {
		lines = lines[:len(lines)-1]
	}
	return strings.Join(lines, "\n")
}

// readCommand gives the command that starts in the first line, without its prompts.
func readCommand(lines []string) string {
	script := []string{prompt.ReplaceAllString(lines[0], "")}
	// The lines from here on have not been found whole.
	from := 0
	for len(script) < len(lines) {
		isOpen, ends := scan(strings.Join(script[from:], "\n"))
		next := lines[len(script)]
		if !isOpen {
			for _, end := range ends {
				hasPrompts := secondPrompt.MatchString(next)
				for isEnded := false; !isEnded && len(script) < len(lines); {
					line := lines[len(script)]
					if hasPrompts {
						line = secondPrompt.ReplaceAllString(line, "")
					}
					script, isEnded = append(script, line), strings.TrimSpace(line) == end
				}
			}
			if from = len(script); from == len(lines) || !secondPrompt.MatchString(lines[from]) {
				break
			}
		}
		script = append(script, secondPrompt.ReplaceAllString(lines[len(script)], ""))
	}
	return strings.Join(script, "\n")
}

// scan says whether a script goes on in the next line, and gives the words that end its here-documents.
func scan(script string) (isOpen bool, ends []string) {
	done := 0
	for _, at := range scriptPart.FindAllStringSubmatchIndex(script, -1) {
		if at[2] >= 0 {
			ends = append(ends, script[at[2]:at[3]])
		}
		isOpen, done = isOpen || at[4] >= 0, at[1]
	}
	return isOpen || goesOn.MatchString(script[done:]), ends
}
