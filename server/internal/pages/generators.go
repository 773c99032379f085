package pages

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// This file reads the code blocks of site generators that CommonMark does not know.

// generatorParsers go before goldmark's own, which have priorities from 100.
func generatorParsers() parser.Option {
	return parser.WithBlockParsers(
		util.Prioritized(boxParser{}, 50),
		util.Prioritized(looseParser{}, 51),
		util.Prioritized(yielding{parser.NewCodeBlockParser()}, 499),
		util.Prioritized(yielding{parser.NewHTMLBlockParser()}, 899),
	)
}

// boxParser reads the admonitions and tabs of MkDocs, whose indented content CommonMark would take for code.
type boxParser struct{}

var boxHead = regexp.MustCompile(`^ {0,3}(?:!!!|\?\?\?\+?|===[+!]*) +[\w"]`)

func (boxParser) Trigger() []byte                             { return []byte("!?=") }
func (boxParser) CanInterruptParagraph() bool                 { return true }
func (boxParser) CanAcceptIndentedLine() bool                 { return false }
func (boxParser) Close(ast.Node, text.Reader, parser.Context) {}

func (boxParser) Open(_ ast.Node, reader text.Reader, _ parser.Context) (ast.Node, parser.State) {
	if line, _ := reader.PeekLine(); !boxHead.Match(line) {
		return nil, parser.NoChildren
	}
	reader.AdvanceToEOL()
	return ast.NewBlockquote(), parser.HasChildren
}

func (boxParser) Continue(_ ast.Node, reader text.Reader, _ parser.Context) parser.State {
	line, _ := reader.PeekLine()
	position, padding := util.IndentPosition(line, reader.LineOffset(), 4)
	switch {
	case util.IsBlank(line):
		reader.AdvanceToEOL()
	case position < 0:
		return parser.Close
	default:
		reader.AdvanceAndSetPadding(position, padding)
	}
	return parser.Continue | parser.HasChildren
}

var (
	openingFence = regexp.MustCompile("^[ \t]*(```+|~~~+)[ \t]*([{.\\w][^`\n]*)\n?$")
	openingTag   = regexp.MustCompile(`^[ \t]*\{(?:\{<|%)-?[ \t]*highlight[ \t]+([^\n]*?)[>%]\}\}?\s*$`)
	closingTag   = regexp.MustCompile(`^([ \t>]*)\{(?:\{<|%)-?[ \t]*(?:/[ \t]*|end)highlight[ \t]*-?[>%]\}\}?\s*$`)
)

// looseParser reads a fence at any depth of indentation, as MDX does, and the highlight tags of Hugo and Jekyll.
type looseParser struct{}

// looseFence is the opening of the block that is being read. A tag has no mark.
type looseFence struct {
	mark   []byte
	indent int
}

var looseFenceKey = parser.NewContextKey()

func (looseParser) Trigger() []byte                             { return []byte("`~{") }
func (looseParser) CanInterruptParagraph() bool                 { return true }
func (looseParser) CanAcceptIndentedLine() bool                 { return true }
func (looseParser) Close(ast.Node, text.Reader, parser.Context) {}

func (looseParser) Open(_ ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	line, segment := reader.PeekLine()
	open, info := looseFence{indent: context.BlockIndent()}, openingTag.FindSubmatchIndex(line)
	if fence := openingFence.FindSubmatchIndex(line); fence != nil && open.indent > 3 {
		open.mark, info = slices.Clone(line[fence[2]:fence[3]]), fence[2:]
	}
	if info == nil {
		return nil, parser.NoChildren
	}
	context.Set(looseFenceKey, open)
	start := segment.Start - segment.Padding
	return ast.NewFencedCodeBlock(ast.NewTextSegment(text.NewSegment(start+info[2], start+info[3]))), parser.NoChildren
}

func (looseParser) Continue(node ast.Node, reader text.Reader, context parser.Context) parser.State {
	open := context.Get(looseFenceKey).(looseFence)
	line, segment := reader.PeekLine()
	indent, _ := util.IndentWidth(line, reader.LineOffset())
	reader.AdvanceToEOL()
	if open.mark == nil && closingTag.Match(line) ||
		open.mark != nil && indent < open.indent+4 && bytes.Contains(line, open.mark) && closingFence.Match(bytes.TrimSpace(line)) {
		return parser.Close
	}
	// The indentation stays, since every block loses what its lines share.
	segment.ForceNewline = true
	node.Lines().Append(segment)
	return parser.Continue | parser.NoChildren
}

// yielding ends indented code or a stretch of HTML at a fence, which MDX and MkDocs need no empty line before.
type yielding struct{ parser.BlockParser }

// verbatim tags keep their content whatever it is. A fence in the element is a mistake that has a message of its own.
var verbatim = regexp.MustCompile(`(?i)<(?:pre|script|` + elementName + `)\b`)

func (y yielding) Continue(node ast.Node, reader text.Reader, context parser.Context) parser.State {
	if line, _ := reader.PeekLine(); openingFence.Match(line) || openingTag.Match(line) {
		markup, isHTML := node.(*ast.HTMLBlock)
		if !isHTML || markup.HTMLBlockType >= ast.HTMLBlockType6 && !verbatim.Match(node.Lines().Value(reader.Source())) {
			return parser.Close
		}
	}
	return y.BlockParser.Continue(node, reader, context)
}
