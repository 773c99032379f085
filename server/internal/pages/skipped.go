package pages

import (
	"bytes"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/kubepen/kubepen/server/internal/example"
)

// This file finds what a reader would take for a manifest or a request, and what is not run all the same.

// Skipped is such a thing at a line of a page.
type Skipped struct {
	Line int
	Why  string
	// IsMarked says that its author asked for it.
	IsMarked bool
}

const markedSkip = "it is marked skip"

var (
	manifestLike = regexp.MustCompile(`(?i:\bapi_?Version)["']?[ \t]*:|(?m:^[ \t]*kind:[ \t]*["']?[A-Z])`)
	// A sentence may name an apiVersion too, but then more words or a closing backquote follow it.
	manifestInText = regexp.MustCompile(`\bapiVersion["']?[ \t]*:[ \t]*["']?(?:[\w.-]+/)?v\d\w*?["']?,?[ \t]*(?:#.*|\\n.*|["']?kind\b.*)?$`)
	// The ways in which Hugo, Jekyll, mdBook, MkDocs, VitePress, MDX, Sphinx and Asciidoctor put a file into a page.
	inclusion = regexp.MustCompile(`(?:\{\{[<%#][^}]*|\{[%!][^}]*|--8<--.*|^\s*<<<.*|^import .*|include(?:::|\}).*|:::code .*|` +
		"^[\\s>]*(?:```|~~~).*\\b(?:file|src|include)=.*" + `)\.(?:ya?ml|json)\b`)
	unrendered = regexp.MustCompile(`(?is)\A---\n[\w#].*?\n---\n|<!--.*?-->|<script\b.*?</script>|<template>.*?</template>`)
	markup     = regexp.MustCompile(`</?[A-Za-z][^<>\n]*>`)
)

// skip notes a block that is not run, if it looks as if it could be. A block that is a setup does run.
func (p *Page) skip(b *block, why string) {
	if manifestLike.MatchString(b.text) || example.LooksLikeExample(b.text) {
		p.passedOver = append(p.passedOver, passedOver{b, why})
	}
}

type passedOver struct {
	*block
	why string
}

func (p *Page) findSkipped() {
	isSetup := func(b *block) bool {
		for node := b.node; node != nil; node = node.Parent {
			if id, ok := attribute(node, "id"); ok && slices.ContainsFunc(p.Examples, func(e Example) bool { return slices.Contains(e.Setup, "#"+id) }) {
				return true
			}
		}
		return false
	}
	for _, b := range p.passedOver {
		if !isSetup(b.block) {
			p.Skipped = append(p.Skipped, Skipped{Line: p.lineOf(b.node), Why: b.why})
		}
	}

	// No parser knows every generator's syntax, so the rest of the source is searched as plain text.
	rest := []byte(p.source.text)
	for _, at := range p.tree.places {
		if at.end > at.start {
			erase(rest[at.start:at.end])
		}
	}
	hidden := map[int]bool{}
	for _, found := range unrendered.FindAllIndex(rest, -1) {
		for line := p.source.lineAt(found[0]); line <= p.source.lineAt(found[1]-1); line++ {
			hidden[line] = true
		}
		erase(rest[found[0]:found[1]])
	}
	for number, line := range strings.Split(string(rest), "\n") {
		switch {
		case strings.Contains(line, "apiVersion") && manifestInText.MatchString(html.UnescapeString(markup.ReplaceAllString(line, ""))):
			p.Skipped = append(p.Skipped, Skipped{Line: number + 1, Why: "this manifest is in markup that check cannot read: put it in a fence, or check the built site"})
		case p.isMarkdown && !hidden[number] && inclusion.MatchString(p.source.line(number)):
			p.Skipped = append(p.Skipped, Skipped{Line: number + 1, Why: "the site's generator includes a file here: check the built site"})
		}
	}
	slices.SortStableFunc(p.Skipped, func(a, b Skipped) int { return a.Line - b.Line })
}

// erase keeps the lines of a text, and nothing else of it.
func erase(text []byte) {
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		for i := range line {
			line[i] = ' '
		}
	}
}
