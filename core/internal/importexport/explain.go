package importexport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file turns the libraries' errors into the causes that people can act on.

type patterns struct{ parserError, template, tab, badSeparator, jsonStart, comments, goValue, faultyField, itemKey *regexp.Regexp }

var known = sync.OnceValue(func() patterns {
	return patterns{
		parserError: regexp.MustCompile(`(?s)^(?:error converting YAML to JSON: )?(?:yaml: )?(?:line (\d+): )?(.*)`),
		// An action where YAML would read a value: one in quotes or in a comment does no harm.
		template:     regexp.MustCompile(`(?m)^[ \t-]*(?:[^\s#"'][^#"'\n]*:[ \t]+)?\{\{`),
		tab:          regexp.MustCompile(`(?m)^ *\t`),
		badSeparator: regexp.MustCompile(`(?m)^---[ \t\r]*[^\s#]`),
		goValue:      regexp.MustCompile(`&value\.\w+\{Value:(.*)\}`),
		// The path in a fault of server-side apply, or of a strict decoder.
		faultyField: regexp.MustCompile(`(?:\): |\n +)(\..*?): |unknown field "(.*?)"`),
		itemKey:     regexp.MustCompile(`(\w+)="?([^",]*)`),
		comments:    regexp.MustCompile(`^(?:\s*#[^\r\n]*\n)*`),
		jsonStart:   regexp.MustCompile(`^\s*\{\s*"`),
	}
})

func lineOfBadSeparator(text []byte) int {
	if found := known().badSeparator.FindIndex(text); found != nil {
		text = text[:found[0]]
	}
	return 1 + countLines(text)
}

// explainJSON is the error for a document that starts as JSON does and is not JSON, and otherwise nil.
func explainJSON(at place, text []byte) error {
	if !known().jsonStart.Match(text) {
		return nil
	}
	fault := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](fault); ok {
		return at.onLine(at.line+countLines(text[:syntax.Offset-1])).refuse("this is not valid JSON: %v", fault)
	}
	if errors.Is(fault, io.ErrUnexpectedEOF) {
		return at.onLine(at.line + countLines(bytes.TrimRight(text, " \n"))).refuse("this is not valid JSON: it ends before its brackets are closed")
	}
	return nil
}

// explainSyntax is the error for a document, which starts at the given place, that could not be parsed.
func explainSyntax(at place, text []byte, err error) error {
	if apierrors.IsBadRequest(err) {
		return at.wrap(err)
	}
	atOffset := func(offset int) place { return at.onLine(at.line + countLines(text[:offset])) }
	if fault := explainJSON(at, text); fault != nil {
		return fault
	}
	parts := known().parserError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	line, problem := at.line+max(line, 1)-1, parts[2]

	// The parser names the line of the fault, or that on which the value before it began.
	if strings.Contains(problem, "tab character") || strings.Contains(problem, "cannot start any token") {
		tabLine, offset := at.line, 0
		for _, found := range known().tab.FindAllIndex(text, -1) {
			if tabLine, offset = tabLine+countLines(text[offset:found[0]]), found[0]; tabLine >= line {
				return at.onLine(tabLine).refuse("this line is indented with a tab, and YAML allows only spaces")
			}
		}
	}
	// A script or an alert's text may hold braces too, so they are blamed only up to where the parser stopped.
	if found := known().template.FindIndex(text); found != nil && (parts[1] == "" || atOffset(found[1]).line <= line+1) {
		return atOffset(found[1]).refuse(`"{{" starts a template that was not rendered: for a Helm chart, apply the output of "helm template" (%.200s)`, problem)
	}
	for _, stray := range strays {
		if offset := bytes.Index(text, []byte(stray.text)); offset >= 0 && atOffset(offset).line <= line && atOffset(offset).line >= line-2 {
			return atOffset(offset).refuse("%s (%.200s)", stray.advice, problem)
		}
	}
	return at.onLine(line).refuse("this is not valid YAML: %.200s", problem)
}

// strays come along when a manifest is copied from a page or a chat. One is blamed if the parser stopped near it.
var strays = []struct{ text, advice string }{
	{"```", "this line is a Markdown fence: leave it out"},
	{"\u00a0", "this line has a no-break space, which YAML takes for a letter: use a plain space"},
	{"// ", noSlashComments},
}

const noSlashComments = `neither YAML nor JSON has "//" comments`

// wasRemoved is true of the built-in groups' betas, and of the group that their kinds moved out of.
func wasRemoved(version schema.GroupVersion) bool {
	return version.Group == "extensions" || catalog.IsBuiltInGroup(version.Group) && strings.Contains(version.Version, "beta")
}

// explainUnknownKind starts with kubectl's words, which people search for, and adds what to do.
func explainUnknownKind(view store.View, apiVersion, kind string) error {
	var versions []string
	spelling := ""
	for _, group := range catalog.Groups(view) {
		for _, version := range group.Versions {
			for _, served := range version.Resources {
				if served.Kind.Kind == kind {
					versions = append(versions, version.String())
				} else if strings.EqualFold(served.Kind.Kind, kind) {
					spelling = served.Kind.Kind
				}
			}
		}
	}
	asked := schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion()
	var advice string
	switch use := strings.Join(versions, " or "); {
	case kind == "PodSecurityPolicy":
		advice = "PodSecurityPolicy was removed in Kubernetes 1.25; use the namespace's pod-security.kubernetes.io labels"
	case asked.Group == "kustomize.config.k8s.io":
		advice = `this is input for kustomize; apply the output of "kubectl kustomize"`
	case wasRemoved(asked) && use != "":
		advice = fmt.Sprintf("this API version was removed, and Kubernetes %d.%d does not serve it; use %s", scheme.Major, scheme.Minor, use)
	case use != "":
		advice = "this cluster serves the kind as " + use
	case spelling != "":
		advice = "the kind is spelled " + spelling
	case catalog.IsBuiltInGroup(asked.Group):
		advice = "Kubepen has no such built-in kind"
	default:
		advice = "no established CustomResourceDefinition serves it; add its definition to these manifests, or apply that first"
	}
	return apierrors.NewBadRequest(fmt.Sprintf("no matches for kind %q in version %q: %s", kind, apiVersion, advice))
}
