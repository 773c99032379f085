package tools

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const sortFlags = "r|reverse n|numeric-sort g|general-numeric-sort h|human-numeric-sort V|version-sort f|ignore-case " +
	"b|ignore-leading-blanks u|unique s|stable k|key= t|field-separator= o|output="

// sortKey counts fields and characters from 1. An end of 0 is the end of the line, or of the field.
type sortKey struct {
	field, character, lastField, lastCharacter int
	letters                                    string
}

var (
	keySyntax     = regexp.MustCompile(`^([1-9]\d*)(?:\.([1-9]\d*))?([a-zA-Z]*)(?:,([1-9]\d*)(?:\.(\d+))?([a-zA-Z]*))?$`)
	leadingNumber = regexp.MustCompile(`^[ \t]*(-?\d*\.?\d*)([kKMGTPE]?)`)
	leadingFloat  = regexp.MustCompile(`^[ \t]*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)`)
	versionPart   = regexp.MustCompile(`(\D*)0*(\d*)`)
)

func sortTool(c *call) {
	letters, separator := "", c.value("t", "")
	for _, letter := range "rnghVfb" {
		letters += string(letter)[:one(c.has(string(letter)))]
	}
	if len(separator) > 1 {
		c.fatal("multi-character tab '%s'", separator)
	}
	var keys []sortKey
	for _, text := range c.values("k") {
		match := keySyntax.FindStringSubmatch(text)
		if match == nil {
			c.fatal("invalid field specification '%s'", text)
		}
		if strings.Trim(match[3]+match[6], "rnghVfb") != "" {
			c.lacks("-k " + text)
		}
		number := func(i int) int { return c.natural(cmp.Or(match[i], "0")) }
		keys = append(keys, sortKey{number(1), max(number(2), 1), number(4), number(5), cmp.Or(match[3]+match[6], letters)})
	}
	if len(keys) == 0 {
		keys = []sortKey{{field: 1, character: 1, letters: letters}}
	}
	var lines []string
	for in := range c.inputs(c.operands, "cannot read: %s") {
		lines = append(lines, splitLines(in.all())...)
	}
	if c.status != 0 {
		return
	}
	byKeys := func(a, b string) (order int) {
		c.pause()
		for _, key := range keys {
			if order = key.compare(key.of(a, separator), key.of(b, separator)); order != 0 {
				return order * (1 - 2*one(key.has('r')))
			}
		}
		return 0
	}
	lastResort := one(!c.has("s", "u")) * (1 - 2*one(c.has("r")))
	slices.SortStableFunc(lines, func(a, b string) int { return cmp.Or(byKeys(a, b), lastResort*strings.Compare(a, b)) })
	if c.has("u") {
		lines = slices.CompactFunc(lines, func(a, b string) bool { return byKeys(a, b) == 0 })
	}
	text, file := strings.Join(append(lines, ""), "\n"), c.value("o", "/dev/stdout")
	c.check(c.write(file, text, os.O_TRUNC), "write failed: %s", file)
}

func (k sortKey) has(letter byte) bool { return strings.IndexByte(k.letters, letter) >= 0 }

func (k sortKey) of(line, separator string) string {
	skipBlanks := func(at int) int { return len(line) - len(strings.TrimLeft(line[at:], " \t")) }
	endOfField := func(at int) int {
		if separator == "" {
			at = skipBlanks(at)
		}
		if length := strings.IndexAny(line[at:], cmp.Or(separator, " \t")); length >= 0 {
			return at + length
		}
		return len(line)
	}
	startOf := func(field int) (at int) {
		for ; field > 1 && at < len(line); field-- {
			at = min(endOfField(at)+len(separator), len(line))
		}
		if k.has('b') {
			return skipBlanks(at)
		}
		return at
	}
	start, end := min(startOf(k.field)+k.character-1, len(line)), len(line)
	if k.lastCharacter > 0 {
		end = min(startOf(k.lastField)+k.lastCharacter, end)
	} else if k.lastField > 0 {
		end = endOfField(startOf(k.lastField))
	}
	return line[start:max(start, end)]
}

func (k sortKey) compare(a, b string) int {
	switch {
	case k.has('n') || k.has('h'):
		value := func(text string) (magnitude int, number float64) {
			match := leadingNumber.FindStringSubmatch(text)
			number, _ = strconv.ParseFloat(match[1], 64) // What is no number counts as 0.
			if k.has('h') && match[2] != "" {
				magnitude = cmp.Compare(number, 0) * strings.Index(" KMGTPE", strings.ToUpper(match[2]))
			}
			return magnitude, number
		}
		magnitudeA, numberA := value(a)
		magnitudeB, numberB := value(b)
		return cmp.Or(cmp.Compare(magnitudeA, magnitudeB), cmp.Compare(numberA, numberB))
	case k.has('g'):
		value := func(text string) float64 {
			number, _ := strconv.ParseFloat(cmp.Or(strings.TrimSpace(leadingFloat.FindString(text)), "NaN"), 64) // Too large is infinite.
			return number
		}
		return cmp.Compare(value(a), value(b))
	case k.has('V'):
		parts := func(text string) [][]string {
			return append(versionPart.FindAllStringSubmatch(text, -1), make([]string, 3))
		}
		return slices.CompareFunc(parts(a), parts(b), func(a, b []string) int {
			return cmp.Or(slices.Compare(versionRanks(a[1]), versionRanks(b[1])), len(a[2])-len(b[2]), strings.Compare(a[2], b[2]))
		})
	case k.has('f'):
		return strings.Compare(strings.ToUpper(a), strings.ToUpper(b))
	}
	return strings.Compare(a, b)
}

// versionRanks puts ~ before the end, the end before letters, and letters before all else.
func versionRanks(text string) (ranks []int) {
	for _, b := range []byte(text) {
		switch {
		case b == '~':
			ranks = append(ranks, -1)
		case 'a' <= b|32 && b|32 <= 'z':
			ranks = append(ranks, int(b))
		default:
			ranks = append(ranks, int(b)+256)
		}
	}
	return append(ranks, 0)
}
