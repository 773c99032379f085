// Package example owns what a live example in a page means: how its text is read, which request it stands for,
// how it runs on a cluster, and the form of its recorded answer. The element in web/example does the same in a
// browser, and web/example/testdata/readings.yaml holds the two to one reading.
package example

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// OptionNames are what an author can say about an example: as attributes, or in "# @name value" lines.
var OptionNames = slices.Concat(exampleOptions, []string{"exit", "file", "mirror", "check", "solution"})

// exampleOptions make an example of any block that a selector chose. The others count only on a page with commands.
var exampleOptions = []string{"expect", "show", "setup", "cluster", "controllers", "name", "skip"}

// Modes are the values of the option controllers.
var Modes = []string{"none", "lifecycle", "all", "cloud"}

// Then parts the setups of an example that are applied in one request from those of the next.
const Then = "then"

// Attributes are options by name.
type Attributes map[string]string

// Request is the head of a request in the .http form.
type Request struct {
	Method string `json:"method"`
	// Target is the path and query, without any origin that the block named.
	Target string `json:"target"`
	// Headers are by lower-case name.
	Headers map[string]string `json:"headers"`
}

// Block is one example.
type Block struct {
	// Request is nil when the block holds manifests, commands or a file.
	Request *Request `json:"request,omitempty"`
	Body    string   `json:"body,omitempty"`
	// File is the name under which Body is written.
	File string `json:"file,omitempty"`
	// Commands is nil unless the block is for the shell.
	Commands []Command `json:"commands,omitempty"`
	// Prompts says that each command has one.
	Prompts bool `json:"prompts,omitempty"`
	// Exit is the status that the last command is meant to have, if the author gave one.
	Exit string `json:"exit,omitempty"`
	// Mirror has words of the form PREFIX=FOLDER.
	Mirror []string `json:"mirror,omitempty"`
	// Check and Solution mark the blocks of an exercise. Task is what a reader sees in place of the check.
	Check    bool   `json:"check,omitempty"`
	Task     string `json:"task,omitempty"`
	Solution bool   `json:"solution,omitempty"`
	// Expect is the status that the example is meant to get, or 0 for any success.
	Expect      int      `json:"expect,omitempty"`
	Show        []string `json:"show,omitempty"`
	Setup       []string `json:"setup,omitempty"`
	Cluster     string   `json:"cluster,omitempty"`
	Controllers string   `json:"controllers,omitempty"`
	Name        string   `json:"name,omitempty"`
	Skip        bool     `json:"skip,omitempty"`
	// Error says why the block cannot be sent. Its options still hold, so that it keeps its place in a cluster.
	Error string `json:"error,omitempty"`
}

var (
	commentLine = regexp.MustCompile(`^[ \t]*(?:#|//)`)
	optionLine  = regexp.MustCompile(`^[ \t]*(?:#|//)[ \t]*@([\w-]+)[ \t=:]*(.*)`)
	requestLine = regexp.MustCompile(`^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)[ \t]+(.*?)(?:[ \t]+HTTP/[\d.]+)?[ \t]*$`)
	headerLine  = regexp.MustCompile(`^([\w-]+):[ \t]*([^\x00-\x1f\x7f]*?)[ \t]*$`)
	queryLine   = regexp.MustCompile(`^[ \t]*[?&]`)
	origin      = regexp.MustCompile(`^(?:https?://[^/]*|\{\{[\w-]+\}\})`)
	apiPath     = regexp.MustCompile(`^/(?:api/v1|api/?(?:\?|$)|(?:apis|openapi|version|healthz|livez|readyz|_kubepen)(?:[/?]|$))`)
	statusCode  = regexp.MustCompile(`^[1-5]\d\d(?: |$)`)
	exitStatus  = regexp.MustCompile(`^(?:1?\d?\d|2[0-4]\d|25[0-5])$`)
	mirrorWord  = regexp.MustCompile(`^https?://[^=]+=.`)
	markerLine  = regexp.MustCompile(`^(?:---(?:[ \t]+#.*|[ \t]*)|%YAML .*)$`)
	yamlKey     = regexp.MustCompile(`^["']?[\w-]+["']?[ \t]*:`)
	flowStart   = regexp.MustCompile(`^[ \t]*(?:\{(?:[^{%]|$)|\[[ \t]*(?:\{|$))`)
	// A key of a flow map may stand anywhere, and that of a block map only at the start of a line.
	flowHeader  = regexp.MustCompile(`[\s{,]["']?(apiVersion|kind)["']?[ \t]*:`)
	blockHeader = regexp.MustCompile(`(?m)^["']?(apiVersion|kind)["']?[ \t]*:`)
	plainText   = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")
)

// IsMirror says whether a word is of the form PREFIX=FOLDER.
func IsMirror(word string) bool { return mirrorWord.MatchString(word) }

func isBlank(line string) bool { return strings.Trim(line, " \t") == "" }

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n,", r) })
}

// Tidy removes the blank lines around a block and the indentation that all of its lines share.
func Tidy(text string) string {
	lines := strings.Split(plainText.Replace(text), "\n")
	first, end, indent := len(lines), 0, len(text)
	for i, line := range lines {
		if !isBlank(line) {
			first, end = min(first, i), i+1
			indent = min(indent, len(line)-len(strings.TrimLeft(line, " \t")))
		}
	}
	lines = lines[min(first, end):end]
	for i, line := range lines {
		lines[i] = line[min(indent, len(line)):]
	}
	return strings.Join(lines, "\n")
}

// split parts the comments at the top of a block from the rest.
func split(text string) (top, rest []string) {
	lines := strings.Split(text, "\n")
	end := slices.IndexFunc(lines, func(line string) bool {
		return !isBlank(line) && !commentLine.MatchString(line) && !markerLine.MatchString(line)
	})
	if end < 0 {
		return lines, nil
	}
	return lines[:end], lines[end:]
}

// HasOptions says whether a comment at the top of a block names an option.
func HasOptions(text string) bool { return hasOption(text, exampleOptions) }

func hasOption(text string, names []string) bool {
	top, _ := split(text)
	return slices.ContainsFunc(top, func(line string) bool {
		match := optionLine.FindStringSubmatch(line)
		return match != nil && slices.Contains(names, match[1])
	})
}

// LooksLikeExample says whether a block that only a selector chose is meant for a cluster.
func LooksLikeExample(text string) bool { return HasOptions(text) || isForCluster(text) }

// isForCluster says whether a block holds a request for a Kubernetes path, or whole manifests.
func isForCluster(text string) bool {
	_, rest := split(text)
	if len(rest) == 0 {
		return false
	}
	if match := requestLine.FindStringSubmatch(rest[0]); match != nil {
		return apiPath.MatchString(origin.ReplaceAllString(match[2], ""))
	}
	header := blockHeader
	if flowStart.MatchString(rest[0]) {
		header = flowHeader
	} else if !yamlKey.MatchString(rest[0]) {
		return false
	}
	keys := map[string]bool{}
	for _, match := range header.FindAllStringSubmatch(text, -1) {
		keys[match[1]] = true
	}
	return len(keys) == 2
}

// readOptions reads the comments at the top of a block, after its attributes.
func readOptions(top []string, attributes []Attributes) Block {
	var block Block
	for _, given := range attributes {
		for _, name := range OptionNames {
			if value, ok := given[name]; ok {
				block.set(name, value)
			}
		}
	}
	for _, line := range top {
		if match := optionLine.FindStringSubmatch(line); match != nil {
			block.set(match[1], match[2])
		}
	}
	if block.Controllers != "" && !slices.Contains(Modes, block.Controllers) {
		block.fail(`controllers is "%s", but must be none, lifecycle, all or cloud`, block.Controllers)
	}
	return block
}

// joinPage puts a step that names no cluster in the one that the page's steps share.
func (b *Block) joinPage() { b.Cluster = cmp.Or(b.Cluster, "page") }

// Read reads a tidy block that is a request, manifests or a file. Later attributes override earlier ones and comments
// override both, but setups and mirrors add up.
func Read(text string, attributes ...Attributes) Block {
	top, rest := split(text)
	block := readOptions(top, attributes)
	switch {
	case block.Exit != "":
		block.fail("exit is only for a block of commands")
	case block.Check:
		block.fail("check is only for a block of commands")
	case block.Solution:
		block.fail("solution is only for a block of commands")
	}
	if block.File != "" {
		block.joinPage()
		block.Body = strings.Join(slices.Concat(slices.DeleteFunc(top, optionLine.MatchString), rest), "\n") + "\n"
		return block
	}

	if len(rest) == 0 {
		block.fail("the block holds no request and no manifests")
	} else if match := requestLine.FindStringSubmatch(rest[0]); match != nil {
		block.Request = &Request{match[1], origin.ReplaceAllString(match[2], ""), map[string]string{}}
		block.readRequest(rest[1:])
	} else {
		// The comments become empty lines, so that JSON stays JSON and the cluster's line numbers stay right.
		block.Body = strings.Repeat("\n", len(top)) + strings.Join(rest, "\n") + "\n"
	}
	return block
}

func (b *Block) fail(format string, values ...any) {
	if b.Error == "" {
		b.Error = fmt.Sprintf(format, values...)
	}
}

func (b *Block) set(name, value string) {
	value = strings.TrimSpace(value)
	switch name {
	case "skip":
		b.Skip = true
	case "show":
		b.Show = words(value)
	case "setup":
		b.Setup = append(b.Setup, words(value)...)
	case "cluster":
		b.Cluster = value
	case "controllers":
		b.Controllers = value
	case "name":
		b.Name = value
	case "check":
		b.Check, b.Task = true, value
	case "solution":
		b.Solution = true
	case "file":
		if b.File = value; value == "" {
			b.fail("file needs a name, such as pod.yaml")
		}
	case "exit":
		if b.Exit = value; !exitStatus.MatchString(value) {
			b.fail(`exit is "%s", but must be a status from 0 to 255`, value)
		}
	case "mirror":
		for _, word := range words(value) {
			if b.Mirror = append(b.Mirror, word); !IsMirror(word) {
				b.fail(`mirror is "%s", but must be like https://project.example/examples/=/examples/`, word)
			}
		}
	case "expect":
		if !statusCode.MatchString(value) {
			b.fail(`expect is "%s", but must be a status code such as 201`, value)
			return
		}
		b.Expect, _ = strconv.Atoi(value[:3])
	default:
		b.fail("@%s is not an option: use %s", name, strings.Join(OptionNames, ", "))
	}
}

func (b *Block) readRequest(lines []string) {
	request := b.Request
	head, body := lines, []string(nil)
	if blank := slices.IndexFunc(lines, isBlank); blank >= 0 {
		head, body = lines[:blank], lines[blank:]
	}
	for _, line := range head {
		match := headerLine.FindStringSubmatch(line)
		switch {
		case commentLine.MatchString(line):
		case len(request.Headers) == 0 && queryLine.MatchString(line):
			request.Target += strings.TrimSpace(line)
		case match != nil:
			name, value := strings.ToLower(match[1]), match[2]
			if earlier, ok := request.Headers[name]; ok {
				value = earlier + ", " + value // As a browser joins them.
			}
			request.Headers[name] = value
		default:
			b.fail(`"%s" is not a header: an empty line must come before the body`, line)
		}
	}
	for len(body) > 0 && isBlank(body[0]) {
		body = body[1:]
	}
	if len(body) > 0 {
		b.Body = strings.Join(body, "\n") + "\n"
	}

	if !strings.HasPrefix(request.Target, "/") || strings.HasPrefix(request.Target, "//") {
		b.fail(`"%s" is not a path such as /api/v1/pods`, request.Target)
	}
	separator := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "###") })
	if separator >= 0 && slices.ContainsFunc(lines[separator:], requestLine.MatchString) {
		b.fail("a block holds one request: give each its own block")
	}
	if b.Body != "" && (request.Method == http.MethodGet || request.Method == http.MethodHead) {
		b.fail("a %s request has no body", request.Method)
	}
}

// Expects says whether a status is the one that the author named.
func (b Block) Expects(code int) bool {
	return code == b.Expect || b.Expect == 0 && code < 300
}
