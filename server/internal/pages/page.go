package pages

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/kubepen/kubepen/server/internal/example"
)

// fences is the selector of a Markdown page that names none: its script tag is in the site's layout, out of sight.
const fences = ".language-http,.language-yaml,.language-yml,.language-kyaml,.language-json"

// Script is what the attributes of a site's script tag say. A page's own tag overrides it.
type Script struct {
	// Selector is nil when none is given.
	Selector *string
	Defaults example.Attributes
	// Shell makes steps of the blocks of commands.
	Shell bool
	// GuessShell does so only in Markdown that shows no sign of being written for Kubepen.
	GuessShell bool
}

// Page is a Markdown or HTML file.
type Page struct {
	// Examples are in the order of the page.
	Examples []Example
	// Mistakes are the things in the page that would keep a reader from running an example.
	Mistakes []Mistake
	// Skipped are in the order of the page.
	Skipped []Skipped
	// Guessed counts the steps that only GuessShell has made.
	Guessed int
	// HasRequests says that the page has a request or manifests to send, or would have without its commands.
	HasRequests bool

	passedOver []passedOver
	source     *source
	tree       *tree
	isMarkdown bool
	edits      []edit
}

// Example is one example of a page.
type Example struct {
	example.Block
	// Line is where its code block opens, counted from 1.
	Line int
	// Recorded is the text of its recorded answer, or of the block that holds its commands' output, or "".
	Recorded string
	// RecordedLine is where the block of Recorded opens, or 0.
	RecordedLine int

	at, recordedAt place
}

// Mistake is something wrong at a line of a page.
type Mistake struct {
	Line    int
	Message string
}

func endsIn(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

func isHTML(name string) bool { return endsIn(name, ".html", ".htm", ".xhtml") }

// isForeign is true of the formats whose code blocks are not read, but only reported.
func isForeign(name string) bool { return endsIn(name, ".rst", ".adoc", ".asciidoc") }

// IsPage says whether a file's name is that of a page's source.
func IsPage(name string) bool {
	return isHTML(name) || isForeign(name) || endsIn(name, ".md", ".markdown", ".mdx", ".mdown", ".mkd", ".mdoc", ".qmd")
}

// Read finds the examples in a file as it was saved. It is Markdown unless its name says that it is HTML.
func Read(name string, saved []byte, script Script) (*Page, error) {
	source, err := readSource(saved)
	if err != nil {
		return nil, err
	}
	page := &Page{source: source, isMarkdown: !isHTML(name)}
	rendered := renderHTML(source)
	if isForeign(name) {
		rendered.Reset()
	} else if page.isMarkdown {
		if rendered, err = renderMarkdown(source); err != nil {
			return nil, err
		}
	}
	if page.tree, err = parseTree(rendered); err != nil {
		return nil, err
	}

	var own example.Attributes
	for _, node := range page.tree.all("script") {
		if src, _ := attribute(node, "src"); strings.Contains(src, elementName) {
			own = attributesOf(node, "data-", "setup", "cluster", "controllers", "mirror")
			if _, ok := attribute(node, "data-shell"); ok {
				script.Shell = true
			}
			if selector, ok := attribute(node, "data-selector"); ok {
				script.Selector = &selector
			}
			break
		}
	}
	whyNot, err := page.chooser(script.Selector)
	if err != nil {
		return nil, err
	}
	guesses := script.GuessShell && !script.Shell && page.isMarkdown && script.Selector == nil && own == nil &&
		len(page.tree.all(elementName)) == 0
	blocks := page.blocks()
	steps := page.assignRoles(blocks, script.Shell || guesses)
	if guesses {
		page.Guessed = steps
	}
	// A tutorial shows many manifests that are only for reading, or that its commands apply.
	manifestsNeedSign := steps > 0 && (script.Shell || guesses) && page.isMarkdown && script.Selector == nil
	page.find(blocks, whyNot, manifestsNeedSign, script.Defaults, own)
	page.findSkipped()
	return page, nil
}

// block is a <pre> that holds code.
type block struct {
	node *html.Node
	text string
	// recorded is the next block, when that is a recorded answer or this one's output.
	recorded *block
	role     example.Role
	// file is the name that the page around the block gives it.
	file string
	// whySkipped is set when a comment before the block marks it skip.
	whySkipped string
}

// assignRoles finds a tutorial's commands, files and output, and counts the blocks of commands.
func (p *Page) assignRoles(blocks []*block, shell bool) (steps int) {
	roles, files := example.Roles(p.describe(blocks), shell)
	for i, role := range roles {
		switch blocks[i].role = role; role {
		case example.Commands:
			blocks[i].recorded = nil
			steps++
		case example.File:
			blocks[i].recorded, blocks[i].file = nil, files[i]
		case example.Output:
			blocks[i-1].recorded = blocks[i]
		}
	}
	return steps
}

// chooser gives the test for a block that has no element around it, which says why it is not an example, or "".
func (p *Page) chooser(selector *string) (func(*block) string, error) {
	needsSign, unchosen := false, "the selector does not choose this block"
	if selector == nil && p.isMarkdown {
		// An author who marks examples with the element may well have other manifests that are only for reading.
		selector, needsSign = new(fences), len(p.tree.all(elementName)) > 0
		unchosen = "the block's language is not yaml, json or http"
	}
	if selector == nil || *selector == "" {
		return func(*block) string { return "it is in no <kubepen-example>, and the page has no selector" }, nil
	}
	matches, err := cascadia.Compile(*selector)
	if err != nil {
		return nil, fmt.Errorf("the selector %q cannot be read: %w", *selector, err)
	}
	return func(b *block) string {
		switch {
		case closest(b.node, matches) == nil && matches.MatchFirst(b.node) == nil:
			return unchosen
		case !example.LooksLikeExample(b.text):
			return "it does not start as a whole manifest does, with apiVersion and kind at its top level"
		case needsSign && b.recorded == nil && !example.HasOptions(b.text):
			return "the page uses <kubepen-example>, and this block has no element, option or recorded answer"
		}
		return ""
	}, nil
}

func (p *Page) blocks() []*block {
	var blocks []*block
	for _, node := range p.tree.all("pre") {
		if closest(node.Parent, is("pre")) != nil || closest(node.Parent, decoration) != nil {
			continue
		}
		if next := (&block{node: node, text: codeText(node)}); next.text != "" {
			if len(blocks) > 0 && example.IsRecorded(next.text) {
				blocks[len(blocks)-1].recorded = next
			}
			if p.isMarkdown {
				next.whySkipped = skipComment(node)
			}
			blocks = append(blocks, next)
		}
	}
	return blocks
}

func (p *Page) find(blocks []*block, whyNot func(*block) string, manifestsNeedSign bool, defaults ...example.Attributes) {
	claimed := map[*html.Node]bool{}
	for _, block := range blocks {
		if block.role == example.Output {
			continue
		}
		element := closest(block.node, is(elementName))
		if block.whySkipped != "" {
			if element != nil {
				claimed[element] = true
			}
			p.Skipped = append(p.Skipped, Skipped{p.lineOf(block.node), block.whySkipped, true})
			continue
		}
		if example.IsRecorded(block.text) {
			if !claimed[block.node] {
				p.mistake(block.node, "the block before this recorded answer is not an example, so nothing verifies it")
			}
			continue
		}
		if claimed[element] {
			p.skip(block, "only the first block of a <kubepen-example> is run")
			continue
		}
		if why := whyNot(block); element == nil && block.role == example.NoRole && why != "" {
			p.skip(block, why)
			continue
		}
		attributes, read := slices.Clone(defaults), example.Read
		if block.role == example.Commands {
			read = example.ReadCommands
		} else if block.file != "" {
			attributes = append(attributes, example.Attributes{"file": block.file})
		}
		if element != nil {
			claimed[element] = true
			attributes = append(attributes, attributesOf(element, "", example.OptionNames...))
		}
		found := Example{Block: read(block.text, attributes...), at: p.tree.placeOf(block.node)}
		found.Line = p.lineOf(block.node)
		if block.role == example.NoRole && !found.Skip {
			p.HasRequests = true
			if manifestsNeedSign && found.Request == nil && element == nil && block.recorded == nil && !example.HasOptions(block.text) {
				p.skip(block, "the page is a tutorial in commands, and this manifest has no file name, option or recorded answer")
				continue
			}
		}
		if !utf8.ValidString(block.text) {
			found.Error = "the example has bytes that are not UTF-8: save the page as UTF-8"
		}
		if block.recorded != nil {
			claimed[block.recorded.node] = true
			found.Recorded, found.recordedAt = block.recorded.text, p.tree.placeOf(block.recorded.node)
			found.RecordedLine = p.lineOf(block.recorded.node)
		}
		if found.Skip {
			p.Skipped = append(p.Skipped, Skipped{found.Line, markedSkip, true})
		} else {
			p.Examples = append(p.Examples, found)
		}
	}
	for _, element := range p.tree.all(elementName) {
		if !claimed[element] && p.isMarkdown {
			p.mistake(element, "<kubepen-example> holds no code block: put the tag on a line of its own, and leave an empty line before the fence")
		} else if !claimed[element] {
			p.mistake(element, "<kubepen-example> holds no <pre> with code")
		}
	}
}

func (p *Page) mistake(node *html.Node, message string) {
	p.Mistakes = append(p.Mistakes, Mistake{p.lineOf(node), message})
}

func (p *Page) lineOf(node *html.Node) int { return p.source.lineAt(p.tree.placeOf(node).start) + 1 }

// TextByID gives the code in the page's element of that id, which a setup can name.
func (p *Page) TextByID(id string) (string, bool) {
	for node := range p.tree.root.Descendants() {
		if value, ok := attribute(node, "id"); ok && value == id {
			return codeText(node) + "\n", true
		}
	}
	return "", false
}
