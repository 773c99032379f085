package pages

import (
	"bytes"
	"html"
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	closingFence = regexp.MustCompile("^([ \t>]*)(```+|~~~+)[ \t]*$")
	languageName = regexp.MustCompile(`[\w-]+`)
	codeIndent   = regexp.MustCompile(`(?: {0,3}\t| {4})$`)
	listMark     = regexp.MustCompile(`[^ \t>]`)
)

// rendering is the HTML that a browser gets for a page, with the way back to the page's source.
type rendering struct {
	bytes.Buffer
	source *source
	// copies are the stretches of HTML that stand in the source as they are, in order.
	copies []copied
	// blocks are the places of Markdown's code blocks, by the offset of their <pre>.
	blocks map[int]place
}

type copied struct{ rendered, source int }

// These three make a rendering goldmark's own writer, so that its length is always up to date.

func (*rendering) Available() int { return 0 }
func (*rendering) Buffered() int  { return 0 }
func (*rendering) Flush() error   { return nil }

func renderHTML(source *source) *rendering {
	r := &rendering{source: source, copies: []copied{{}}}
	r.WriteString(source.text)
	return r
}

func renderMarkdown(source *source) (*rendering, error) {
	r := &rendering{source: source, copies: []copied{{}}, blocks: map[int]place{}}
	markdown := goldmark.New(
		goldmark.WithParserOptions(parser.WithBlockParsers(util.Prioritized(boxParser{}, 50))),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(r, 1))),
	)
	return r, markdown.Convert([]byte(source.text), r)
}

// sourceOffset finds a byte of copied HTML in the source.
func (r *rendering) sourceOffset(rendered int) int {
	stretch := r.copies[sort.Search(len(r.copies), func(i int) bool { return r.copies[i].rendered > rendered })-1]
	return min(stretch.source+rendered-stretch.rendered, len(r.source.text))
}

func (r *rendering) RegisterFuncs(register renderer.NodeRendererFuncRegisterer) {
	for kind, render := range map[ast.NodeKind]func(ast.Node, []byte){
		ast.KindHTMLBlock:       r.copyHTML,
		ast.KindRawHTML:         r.copyHTML,
		ast.KindCodeBlock:       r.renderCode,
		ast.KindFencedCodeBlock: r.renderCode,
	} {
		register.Register(kind, func(_ util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering {
				render(node, source)
			}
			return ast.WalkSkipChildren, nil
		})
	}
}

func (r *rendering) copyHTML(node ast.Node, source []byte) {
	var segments []text.Segment
	switch node := node.(type) {
	case *ast.RawHTML:
		segments = node.Segments.Sliced(0, node.Segments.Len())
	case *ast.HTMLBlock:
		segments = node.Lines().Sliced(0, node.Lines().Len())
		if node.HasClosure() {
			segments = append(segments, node.ClosureLine)
		}
	}
	for _, segment := range segments {
		r.copies = append(r.copies, copied{r.Len(), segment.Start})
		r.Write(source[segment.Start:segment.Stop])
	}
}

func (r *rendering) renderCode(node ast.Node, source []byte) {
	lines := node.Lines()
	if lines.Len() == 0 {
		return
	}
	first, last := r.source.lineAt(lines.At(0).Start), r.source.lineAt(lines.At(lines.Len()-1).Start)
	at, language := place{fence: "```"}, ""
	if fenced, ok := node.(*ast.FencedCodeBlock); ok {
		first = max(first-1, 0)
		if fenced.Info != nil {
			language = strings.ToLower(string(languageName.Find(fenced.Info.Value(source))))
		}
		if match := closingFence.FindStringSubmatch(r.source.line(last + 1)); match != nil {
			last, at.prefix, at.fence = last+1, match[1], match[2][:3]
		} else {
			at.unclosed = true
		}
	} else {
		before := r.source.text[r.source.starts[first]:lines.At(0).Start]
		at.prefix = listMark.ReplaceAllString(codeIndent.ReplaceAllString(before, ""), " ")
	}
	at.start, at.end = r.source.starts[first], r.source.starts[last]+len(r.source.line(last))
	r.blocks[r.Len()] = at
	r.WriteString(`<pre><code class="language-` + language + `">`)
	r.WriteString(html.EscapeString(string(lines.Value(source))))
	r.WriteString("</code></pre>\n")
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
