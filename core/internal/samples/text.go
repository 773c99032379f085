package samples

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/utils/ptr"
)

// textLimit is the most characters that are made for one string.
const textLimit = 4096

// usualTexts has one for each format, and for what patterns and CEL rules most often ask, the plainest first.
var usualTexts = strings.Fields(`
	example example-2 example-3 example.com https://example.com 1 10s 1Gi 192.0.2.1 192.0.2.0/24 2001:db8::1 Example /example
	example.com/example example.com/example:v1 admin@example.com 2030-01-02 2030-01-02T03:04:05Z ZXhhbXBsZQ== 02:00:00:00:00:01
	3f1d9c2a-7b4e-4c58-9a6d-0e2f8b7c5a31 3f1d9c2a-7b4e-3c58-9a6d-0e2f8b7c5a31 3f1d9c2a-7b4e-5c58-9a6d-0e2f8b7c5a31
	0123456789abcdef01234567 #336699 rgb(51,102,153) 0000000000 9780000000002 4111111111111111 000-00-0000 1.0.0`)

// texts returns strings that fit a schema's format, pattern and length, or else one that does not.
func texts(schema *structural.Structural) []string {
	limits := ptr.Deref(schema.ValueValidation, structural.ValueValidation{})
	least := int(min(ptr.Deref(limits.MinLength, 0), textLimit))
	most := int(min(ptr.Deref(limits.MaxLength, textLimit), textLimit))

	// What a rule compares the value with, or matches it against, is likely to be what it wants.
	var quoted, patterns []string
	for _, rule := range schema.XValidations {
		for i, part := range strings.Split(strings.ReplaceAll(rule.Rule, `"`, `'`), `'`) {
			if i%2 == 1 && part != "" {
				quoted = append(quoted, part)
			}
		}
	}
	for _, nested := range slices.Concat(limits.AllOf, limits.AnyOf, limits.OneOf) {
		patterns = append(patterns, nested.Pattern)
	}
	candidates := slices.Clone(usualTexts[:1])
	for _, text := range quoted {
		if strings.ContainsAny(text, `^$[\*+|`) {
			patterns = append(patterns, strings.ReplaceAll(text, `\\`, `\`))
		} else {
			candidates = append(candidates, text)
		}
	}
	for _, pattern := range patterns {
		candidates = append(candidates, matching(pattern, least)...)
	}
	padded := (usualTexts[0] + strings.Repeat("x", least))[:min(max(least, len(usualTexts[0])), most)]
	candidates = slices.Concat(candidates, usualTexts[1:], []string{padded}, matching(limits.Pattern, least))

	pattern, err := regexp.Compile(limits.Pattern)
	var fitting []string
	for _, text := range candidates {
		length := utf8.RuneCountInString(text)
		if length >= least && length <= most && (err != nil || pattern.MatchString(text)) && !slices.Contains(fitting, text) &&
			(!strfmt.Default.ContainsName(limits.Format) || strfmt.Default.Validates(limits.Format, text)) {
			fitting = append(fitting, text)
		}
	}
	if fitting == nil {
		return []string{padded}
	}
	return fitting
}

// matching returns strings of several lengths that are built to match a pattern.
func matching(pattern string, least int) (matches []string) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || pattern == "" {
		return nil
	}
	for _, repeats := range []int{1, 0, 3, least/2 + 1, least} {
		var text strings.Builder
		spell(&text, parsed, repeats)
		matches = append(matches, text.String())
	}
	return matches
}

// spell takes each repetition as near to repeats times as it allows, and those inside it at most once.
func spell(text *strings.Builder, node *syntax.Regexp, repeats int) {
	if text.Len() > textLimit {
		return
	}
	repeat := func(least, most int) {
		if most < 0 {
			most = textLimit
		}
		for range min(max(repeats, least), most) {
			spell(text, node.Sub[0], min(repeats, 1))
		}
	}
	switch node.Op {
	case syntax.OpLiteral:
		text.WriteString(string(node.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		text.WriteByte('a')
	case syntax.OpCharClass:
		text.WriteRune(plainestOf(node.Rune))
	case syntax.OpCapture, syntax.OpConcat:
		for _, part := range node.Sub {
			spell(text, part, repeats)
		}
	case syntax.OpAlternate:
		spell(text, node.Sub[repeats%len(node.Sub)], repeats)
	case syntax.OpQuest:
		if repeats > 0 {
			spell(text, node.Sub[0], repeats)
		}
	case syntax.OpStar:
		repeat(0, -1)
	case syntax.OpPlus:
		repeat(1, -1)
	case syntax.OpRepeat:
		repeat(node.Min, node.Max)
	default: // The rest match a place, and no character.
	}
}

// plainestOf picks a character from a class, which is given as the ends of its ranges.
func plainestOf(ranges []rune) rune {
	for _, wanted := range "aA1" {
		for ends := range slices.Chunk(ranges, 2) {
			if ends[0] <= wanted && wanted <= ends[1] {
				return wanted
			}
		}
	}
	if len(ranges) == 0 {
		return 'a'
	}
	return ranges[0]
}
