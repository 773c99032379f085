package pages

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/kubepen/kubepen/server/internal/example"
)

const (
	elementName = "kubepen-example"
	// placeAttribute ties a node to its place, since the HTML parser keeps no offsets.
	placeAttribute = "data-kubepen-place"
)

// decoration is line numbers and copy buttons, which are in a block but are not its code.
var decoration = cascadia.MustCompile(
	`button,.ln,.lnt,.lineno,.linenos,.line-number,.gutter,[style*="user-select:none"],[style*="user-select: none"]`)

// place is where a code block or an element stands in the source.
type place struct {
	start, end int
	unclosed   bool
	// fence is empty for HTML. In Markdown, prefix is what keeps a line in the block's list or quotation.
	fence, prefix string
	// In Markdown, body is the block's lines of code, and bodyPrefix is what a new one starts with.
	body       span
	bodyPrefix string
}

// tree is a page as a browser would parse it.
type tree struct {
	root   *html.Node
	places []place
}

func parseTree(r *rendering) (*tree, error) {
	var (
		t      tree
		marked bytes.Buffer
		open   []int // The places of the <pre> elements that have not ended.
	)
	tokens := html.NewTokenizer(bytes.NewReader(r.Bytes()))
	for offset := 0; ; {
		kind := tokens.Next()
		if kind == html.ErrorToken {
			break
		}
		raw := r.Bytes()[offset : offset+len(tokens.Raw())]
		name, _ := tokens.TagName()
		isPre := string(name) == "pre"
		switch {
		case kind != html.EndTagToken && (isPre || string(name) == elementName):
			at, fromMarkdown := r.blocks[offset]
			if !fromMarkdown {
				at = place{start: r.sourceOffset(offset), unclosed: true}
			}
			if isPre {
				open = append(open, len(t.places))
			}
			fmt.Fprintf(&marked, `<%s %s="%d" %s`, name, placeAttribute, len(t.places), raw[1+len(name):])
			t.places = append(t.places, at)
		case isPre && len(open) > 0:
			if at := &t.places[open[len(open)-1]]; at.fence == "" {
				at.end, at.unclosed = min(r.sourceOffset(offset+len(raw)-1)+1, len(r.source.text)), false
			}
			open = open[:len(open)-1]
			fallthrough
		default:
			marked.Write(raw)
		}
		offset += len(raw)
	}
	var err error
	t.root, err = html.Parse(&marked)
	return &t, err
}

func (t *tree) placeOf(node *html.Node) place {
	value, _ := attribute(node, placeAttribute)
	if index, err := strconv.Atoi(value); err == nil && index >= 0 && index < len(t.places) {
		return t.places[index]
	}
	return place{unclosed: true}
}

// all gives the elements of a name that a script would find, so none from a template.
func (t *tree) all(name string) []*html.Node {
	var found []*html.Node
	for node := range t.root.Descendants() {
		if is(name)(node) && closest(node, is("template")) == nil {
			found = append(found, node)
		}
	}
	return found
}

func is(name string) func(*html.Node) bool {
	return func(node *html.Node) bool { return node.Type == html.ElementNode && node.Data == name }
}

func closest(node *html.Node, matches func(*html.Node) bool) *html.Node {
	for node != nil && (node.Type != html.ElementNode || !matches(node)) {
		node = node.Parent
	}
	return node
}

func attribute(node *html.Node, name string) (string, bool) {
	for _, attribute := range node.Attr {
		if attribute.Key == name {
			return attribute.Val, true
		}
	}
	return "", false
}

// attributesOf gives the options that a node's attributes name, with a prefix before each name.
func attributesOf(node *html.Node, prefix string, names ...string) example.Attributes {
	given := example.Attributes{}
	for _, name := range names {
		if value, ok := attribute(node, prefix+name); ok {
			given[name] = value
		}
	}
	return given
}

// codeText gives the code under a node. Some highlighters end a line with <br> or </div> instead of a line feed.
func codeText(root *html.Node) string {
	var text strings.Builder
	var visit func(*html.Node)
	visit = func(node *html.Node) {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
		if node.Type != html.ElementNode || decoration(node) {
			return
		}
		for child := range node.ChildNodes() {
			visit(child)
		}
		if node.Data == "br" || node.Data == "div" && !strings.HasSuffix(text.String(), "\n") {
			text.WriteByte('\n')
		}
	}
	visit(root)
	return example.Tidy(text.String())
}
