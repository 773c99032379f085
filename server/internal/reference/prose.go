package reference

import (
	"regexp"
	"strings"
	"unicode"
)

// Passage is a stretch of a description.
type Passage struct {
	Text   string
	IsCode bool
}

var (
	fenceLine = regexp.MustCompile("^\\s*(?:```|~~~)[^`]*$")
	// A line that could go on with a sentence starts with a word, and not with a key of YAML.
	wordStart = regexp.MustCompile("^(?:\\pL|[(\"'`])")
	keyStart  = regexp.MustCompile(`^"?[\w./-]+"?:(?: |$)`)
)

// shortestWrapped is less than any width at which people wrap comments.
const shortestWrapped = 40

// passages parts a description's fenced code from its text. In the text it undoes the line breaks inside sentences,
// which a CRD has wherever its Go comment had one.
func passages(description string) (all []Passage) {
	var text strings.Builder
	isCode, previous := false, ""
	end := func() {
		if trimmed := strings.Trim(text.String(), "\n"); strings.TrimSpace(trimmed) != "" {
			all = append(all, Passage{trimmed, isCode})
		}
		text.Reset()
	}
	for line := range strings.SplitSeq(description, "\n") {
		switch {
		case fenceLine.MatchString(line):
			end()
			isCode, line = !isCode, ""
		case !isCode && len(previous) >= shortestWrapped && !strings.ContainsAny(previous[len(previous)-1:], ".:") &&
			!unicode.IsSpace(rune(previous[0])) && wordStart.MatchString(line) && !keyStart.MatchString(line):
			text.WriteString(" " + line)
		default:
			text.WriteString("\n" + line)
		}
		previous = line
	}
	end()
	return all
}

// sentence makes a heading of a description such as "watch changes to a Pod. deprecated: use the list".
func sentence(description string) string {
	first, _, _ := strings.Cut(description, ". ")
	for _, letter := range first {
		return string(unicode.ToUpper(letter)) + first[len(string(letter)):]
	}
	return ""
}
