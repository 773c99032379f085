package pages

import (
	"bytes"
	"html"
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	closingFence = regexp.MustCompile("^([ \t>]*)(```+|~~~+)[ \t]*$")
	// Before the language may stand a directive of MyST, or a class of MkDocs.
	languageName = regexp.MustCompile(`(?:\{(?:code|code-block|sourcecode)\}\W*|\.annotate\W+)?([\w-]+)`)
	fenceTitle   = regexp.MustCompile(`\btitle=(?:"([^"]*)"|'([^']*)'|([^\s,}]+))`)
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
		goldmark.WithParserOptions(generatorParsers()),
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
	at, language, title := place{fence: "```"}, "", ""
	at.body = span{r.source.starts[first], r.source.starts[last] + len(r.source.line(last))}
	if fenced, ok := node.(*ast.FencedCodeBlock); ok {
		first = max(first-1, 0)
		if fenced.Info != nil {
			if match := languageName.FindSubmatch(fenced.Info.Value(source)); match != nil {
				language = strings.ToLower(string(match[1]))
			}
			if match := fenceTitle.FindSubmatch(fenced.Info.Value(source)); match != nil {
				title = string(bytes.Join(match[1:], nil))
			}
		}
		if match := closingFence.FindStringSubmatch(r.source.line(last + 1)); match != nil {
			last, at.prefix, at.fence = last+1, match[1], match[2][:3]
		} else if match := closingTag.FindStringSubmatch(r.source.line(last + 1)); match != nil {
			last, at.prefix = last+1, match[1]
		} else {
			at.unclosed = true
		}
		at.bodyPrefix = at.prefix
	} else {
		before := r.source.text[r.source.starts[first]:lines.At(0).Start]
		at.prefix = listMark.ReplaceAllString(codeIndent.ReplaceAllString(before, ""), " ")
		at.bodyPrefix = listMark.ReplaceAllString(before, " ")
	}
	at.start, at.end = r.source.starts[first], r.source.starts[last]+len(r.source.line(last))
	r.blocks[r.Len()] = at
	r.WriteString(`<pre title="` + html.EscapeString(title) + `"><code class="language-` + language + `">`)
	r.WriteString(html.EscapeString(string(lines.Value(source))))
	r.WriteString("</code></pre>\n")
}
