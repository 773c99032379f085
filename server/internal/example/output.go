package example

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// This file compares what commands print with what a page shows.

var (
	terminalCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	elision      = regexp.MustCompile(`^(?:# ?)?(?:\.\.\.|…|\[\.\.\.\])$`)
	followsLogs  = regexp.MustCompile(`\blogs .*(?:-f|--follow)\b`)
	severalLogs  = regexp.MustCompile(`\blogs\b.* (?:-l|--selector|--all-)`)
	errorLine    = regexp.MustCompile(`(?m)^(?:Error from server \((\w+)\)|(The) \w+ (?:".*" )?is invalid|(\S+) (?:".*" )?is forbidden:|[Ee]rror(?::| from server)|bash: |[\w-]+: .*No such file or directory$)`)
)

// Printable gives output as a page can hold it: without colours, control characters, or spaces at the ends of lines.
func Printable(output string) string {
	lines := strings.Split(plainText.Replace(terminalCode.ReplaceAllString(output, "")), "\n")
	for i, line := range lines {
		lines[i] = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) && r != '\t' {
				return unicode.ReplacementChar
			}
			return r
		}, strings.TrimRight(line, " \t"))
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

// Shows says whether a page's text states this output. Text with a line "..." is an excerpt: each run of its other lines
// is in the output, in order and with any spacing.
func Shows(shown, output string) bool {
	spaced := func(text string) []string {
		lines := strings.Split(Printable(text), "\n")
		for i, line := range lines {
			lines[i] = strings.Join(strings.Fields(line), " ")
		}
		return slices.DeleteFunc(lines, isBlank)
	}
	lines := spaced(shown)
	if !slices.ContainsFunc(lines, elision.MatchString) {
		return Tidy(Printable(shown)) == Tidy(Printable(output))
	}
	rest, run := "\n"+strings.Join(spaced(output), "\n")+"\n", "\n"
	for _, line := range append(lines, "...") {
		if !elision.MatchString(line) {
			run += line + "\n"
			continue
		}
		at := strings.Index(rest, run)
		if at < 0 {
			return false
		}
		rest, run = rest[at+len(run)-1:], "\n"
	}
	return true
}

// MixesLogs says whether a block follows several logs at once, whose lines kubectl prints in no fixed order.
func (b Block) MixesLogs() bool {
	return slices.ContainsFunc(b.Commands, func(c Command) bool { return followsLogs.MatchString(c.Script) && severalLogs.MatchString(c.Script) })
}

// ErrorIn gives the kind of the first failure that kubectl, Helm or the shell reports in some output, or "".
func ErrorIn(output string) string {
	switch match := errorLine.FindStringSubmatch(output); {
	case match == nil:
		return ""
	case match[1] != "":
		return "the error " + match[1]
	case match[2] != "":
		return "the error Invalid"
	case match[3] != "":
		return "the error Forbidden"
	}
	return "an error"
}
