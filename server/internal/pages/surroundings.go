package pages

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/kubepen/kubepen/server/internal/example"
)

// This file reads what a page says around its code blocks, in the markup that site generators write.

var (
	wrapper       = cascadia.MustCompile("div,figure,table,tbody,tr,td")
	prose         = cascadia.MustCompile("p,li")
	container     = cascadia.MustCompile("p,li,div,figure,pre")
	heading       = cascadia.MustCompile("h1,h2,h3,h4,h5,h6")
	titleLabel    = cascadia.MustCompile(".filename,figcaption .title,[class*=codeBlockTitle]")
	languageClass = regexp.MustCompile(`(?:^|\s)language-([\w-]+)`)
	// A shortcode of Hugo or a tag of Jekyll is in a page's source, but not in its prose.
	shortcode = regexp.MustCompile(`\{\{[<%].*?[>%]\}\}|\{%.*?%\}`)
	skipMark  = regexp.MustCompile(`^@skip(?:[: ] *(.*))?$`)
)

// describe gives each block with its surroundings.
func (p *Page) describe(blocks []*block) []example.Code {
	isBlock := map[*html.Node]bool{}
	for _, b := range blocks {
		isBlock[b.node] = true
	}
	var (
		codes        []example.Code
		lead         strings.Builder
		underHeading bool
		taken        = map[*html.Node]bool{}
	)
	for node := range p.tree.root.Descendants() {
		switch {
		case isBlock[node]:
			code := example.Code{Text: blocks[len(codes)].text, Lead: lead.String(), UnderHeading: underHeading}
			if p.isMarkdown {
				code.Lead = shortcode.ReplaceAllString(code.Lead, "")
			}
			code.Lead = strings.Join(strings.Fields(code.Lead), " ")
			code.Language, code.Title = labels(node, isBlock)
			if element := closest(node, is(elementName)); element != nil && !taken[element] {
				taken[element], code.Attributes = true, attributesOf(element, "", example.OptionNames...)
			}
			if blocks[len(codes)].whySkipped != "" {
				code.Attributes = example.Attributes{"skip": ""}
			}
			codes, underHeading = append(codes, code), false
			lead.Reset()
		case node.Type == html.TextNode:
			if holder := closest(node, container); holder != nil && prose(holder) {
				lead.WriteString(node.Data)
			}
		case prose(node):
			lead.WriteByte(' ')
		case heading(node):
			underHeading = true
		}
	}
	return codes
}

// skipComment says why a block is not run if the comment <!-- @skip: REASON --> stands just before it, or gives "".
func skipComment(pre *html.Node) string {
	before := pre.PrevSibling
	if before != nil && before.Type == html.TextNode && strings.TrimSpace(before.Data) == "" {
		before = before.PrevSibling
	}
	if before == nil || before.Type != html.CommentNode {
		return ""
	}
	match := skipMark.FindStringSubmatch(strings.Join(strings.Fields(before.Data), " "))
	if match == nil {
		return ""
	}
	return cmp.Or(match[1], markedSkip)
}

// labels gives the language and the title that a block has, or one of the elements that wrap it alone.
func labels(pre *html.Node, isBlock map[*html.Node]bool) (language, title string) {
	wrapsMore := func(up *html.Node) bool {
		for node := range up.Descendants() {
			if isBlock[node] && node != pre || prose(node) || heading(node) {
				return true
			}
		}
		return false
	}
	wrappers := []*html.Node{pre}
	for up := pre.Parent; wrapper(up) && !wrapsMore(up); up = up.Parent {
		wrappers = append(wrappers, up)
	}
	for _, node := range wrappers {
		if title, _ = attribute(node, "title"); title != "" {
			break
		}
		if label := titleLabel.MatchFirst(node); label != nil {
			title = codeText(label)
			break
		}
	}
	if code := cascadia.Selector(is("code")).MatchFirst(pre); code != nil {
		wrappers = slices.Insert(wrappers, 0, code)
	}
	for _, node := range wrappers {
		if language = languageOf(node); language != "" {
			break
		}
	}
	return strings.ToLower(language), strings.TrimSpace(title)
}

func languageOf(node *html.Node) string {
	for _, name := range []string{"data-language", "data-lang"} {
		if value, _ := attribute(node, name); value != "" {
			return value
		}
	}
	class, _ := attribute(node, "class")
	if match := languageClass.FindStringSubmatch(class); match != nil {
		return match[1]
	}
	return ""
}
