package explanations

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/kubepen/kubepen/core/internal/explain"
)

// The most characters of a value, and the most fields of a note, that the text shows. The JSON has more.
const valueWidth, fieldsShown = 160, 8

type page struct{ strings.Builder }

// line keeps users' text from a terminal's escape sequences, and indents the lines in it.
func (p *page) line(depth int, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		p.WriteString(strings.Repeat("  ", depth) + strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, line) + "\n")
	}
}

// textOf has the notable stages in full, and then a line for each of the others.
func textOf(e *explain.Explanation) string {
	var p page
	head := e.Method + " " + e.Path
	if e.User != "" {
		head += " by " + e.User
	}
	if e.Code == 0 {
		p.line(0, head+": no answer")
	} else {
		p.line(0, fmt.Sprintf("%s: %d %s", head, e.Code, http.StatusText(e.Code)))
	}
	p.line(0, e.Summary)
	var others, plugins []string
	for _, stage := range e.Stages {
		switch {
		case stage.Kind == explain.Manifest:
			if len(plugins) > 0 {
				p.rest(others, plugins)
				others, plugins = nil, nil
			}
			p.line(0, stage.Name+": "+stage.Message)
		case stage.IsNotable:
			p.stage(stage)
		case stage.Kind == explain.Plugin:
			if name := strings.TrimPrefix(stage.Name, "Plugin "); stage.Outcome == explain.Passed && !slices.Contains(plugins, name) {
				plugins = append(plugins, name)
			}
		case stage.Kind == explain.Policy || stage.Kind == explain.Webhook || stage.Kind == explain.Authentication || stage.Kind == explain.Authorization:
			others = append(others, stage.Name+": "+stage.Message)
			if stage.Outcome == explain.Skipped && len(stage.Notes) > 0 && stage.Notes[0].Rule != "" {
				others[len(others)-1] += " " + strings.Join(strings.Fields(stage.Notes[0].Rule), " ")
			}
		}
	}
	p.rest(others, plugins)
	if e.IsCut {
		p.line(1, "Later stages are left out, since there were too many or they were too large.")
	}
	return p.String()
}

func (p *page) rest(others, plugins []string) {
	if len(plugins) > 0 {
		others = append(others, "Plugins that let it pass: "+strings.Join(plugins, ", ")+".")
	}
	for i, text := range others {
		if i == 0 {
			p.line(1, "Also:")
		}
		p.line(2, text)
	}
}

func (p *page) stage(stage explain.Stage) {
	head := stage.Name
	if stage.Outcome == explain.Refused {
		head += " (refused)"
	}
	p.line(1, strings.TrimSuffix(head+": "+stage.Message, ": "))
	for _, note := range stage.Notes {
		p.line(2, strings.TrimPrefix(note.Field+": "+note.Text, ": "))
		if note.Rule != "" {
			p.line(3, note.Rule)
		}
		for _, value := range note.Values {
			p.line(3, "where "+value.Of+" is "+value.Is)
		}
		for i, field := range note.Fields {
			if i == fieldsShown {
				p.line(3, "and more")
				break
			}
			p.line(3, field)
		}
	}
	for _, change := range stage.Changes {
		switch {
		case change.IsQuiet:
		case change.Op == "add":
			p.line(2, "+ "+change.Field+": "+short(change.Value))
		case change.Op == "remove":
			p.line(2, "- "+change.Field+": "+short(change.Old))
		default:
			p.line(2, "~ "+change.Field+": "+short(change.Old)+" -> "+short(change.Value))
		}
	}
}

func short(value []byte) string {
	if text := fmt.Sprintf("%.*s", valueWidth, value); len(text) < len(value) {
		return text + "…"
	}
	return string(value)
}
