// Package reference makes a static reference site for kinds, from a cluster's discovery and OpenAPI. Every
// operation gets a live example, which is run here to record its answer.
package reference

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"path"
	"regexp"
	"runtime"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/kubepen/kubepen/core/kubepentest/manifests"
	"github.com/kubepen/kubepen/server/internal/example"
)

// ScriptFolder is where, under the site's root, the pages expect the element, its engine and their stylesheet.
const ScriptFolder = "kubepen"

// wrapped matches a line break inside a sentence, which a CRD has wherever its Go comment had one.
var wrapped = regexp.MustCompile(`([^\n.:])\n(\pL|[("'])`)

//go:embed pages.tmpl
var templateText string

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"join":     strings.Join,
	"sentence": sentence,
	"unwrap":   func(text string) string { return wrapped.ReplaceAllString(text, "$1 $2") },
}).Parse(templateText))

// Options say what a site holds.
type Options struct {
	// Files hold CRDs, and may hold objects for the examples to use.
	Files []manifests.File
	// Kinds are names such as "Pod", "deployments.apps" or "core/v1". None means the CRDs of the files.
	Kinds []string
	Title string
}

// Site is a reference without the files of ScriptFolder.
type Site struct {
	// Files are by their slash-separated paths.
	Files           map[string][]byte
	Kinds, Examples int
	// Warnings are the cluster's, about the files, and ours, about examples that show a refusal.
	Warnings []string
}

// page is what the templates are given. The index has no Kind.
type page struct {
	Title, Root, Scripts string
	Groups               [][]*entry

	Kind      *entry
	Fields    []*Type
	Endpoints []Endpoint
	// Others are the tables that all kinds share, and those of what the operations take and give.
	Others []*Type
}

// entry is a kind in the navigation and the index.
type entry struct {
	kind
	Summary string
}

// Build makes the site in memory.
func Build(ctx context.Context, options Options) (*Site, error) {
	session, err := example.Start("none")
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)
	stored, err := session.Setup(ctx, options.Files)
	if err != nil {
		return nil, err
	}
	served, err := servedKinds(ctx, session)
	if err != nil {
		return nil, err
	}
	kinds, err := choose(served, options.Kinds, stored.Objects)
	if err != nil {
		return nil, err
	}

	site := &Site{Files: map[string][]byte{}, Kinds: len(kinds), Warnings: stored.Warnings}
	index := &page{}
	pages := map[string]*page{"index.html": index}
	var openAPI *document
	for i, k := range kinds {
		if i == 0 || k.GroupVersion() != kinds[i-1].GroupVersion() {
			openAPI, index.Groups = new(document), append(index.Groups, nil)
			if err := getJSON(ctx, session, "/openapi/v3"+k.prefix(), openAPI); err != nil {
				return nil, err
			}
		}
		kindPage, err := site.describe(ctx, session, openAPI, k)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", k.GroupVersion(), k.Kind, err)
		}
		// A kind may be called Index, but its page is never at the root.
		pages[k.Page()] = kindPage
		index.Groups[len(index.Groups)-1] = append(index.Groups[len(index.Groups)-1], kindPage.Kind)
	}
	for name, p := range pages {
		p.Title, p.Groups = cmp.Or(options.Title, "API reference"), index.Groups
		p.Root = strings.Repeat("../", strings.Count(name, "/"))
		p.Scripts = p.Root + ScriptFolder
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, "page", p); err != nil {
			return nil, err
		}
		site.Files[name] = text.Bytes()
	}
	return site, nil
}

func (s *Site) describe(ctx context.Context, session *example.Session, openAPI *document, k kind) (*page, error) {
	root, ok := openAPI.schemaOf(groupVersionKind{k.Group, k.Version, k.Kind})
	if !ok {
		return nil, errors.New("the cluster's OpenAPI has no schema for it")
	}
	tables := &types{
		components: openAPI.Components.Schemas,
		ids:        map[*schema]string{},
		taken:      map[string]bool{"content": true, "fields": true, "endpoints": true, "types": true},
	}
	tables.name(root, "")
	description := tables.resolve(root).Description
	summary, _, _ := strings.Cut(description, "\n\n")
	p := &page{Kind: &entry{k, summary}}
	for _, table := range tables.fill() {
		if table.standard {
			p.Others = append(p.Others, table)
		} else {
			p.Fields = append(p.Fields, table)
		}
	}
	var err error
	if p.Endpoints, err = openAPI.endpoints(k, tables); err != nil {
		return nil, err
	}
	p.Others = append(p.Others, tables.fill()...)

	writer := &exampleWriter{kind: k, page: tables, root: root, samples: session, files: map[string][]byte{}}
	if err := writer.prepare(ctx); err != nil {
		return nil, err
	}
	if writer.refusal != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"the examples of %s %s show refusals, for want of a valid object: add one to the files of -f (%v)",
			k.GroupVersion(), k.Kind, writer.refusal))
	}
	var (
		operations []*Operation
		running    errgroup.Group
	)
	for _, endpoint := range p.Endpoints {
		operations = append(operations, endpoint.Operations...)
	}
	running.SetLimit(runtime.GOMAXPROCS(0))
	for _, operation := range operations {
		running.Go(func() (err error) {
			operation.Example, err = writer.write(ctx, operation)
			return err
		})
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}
	s.Examples += len(operations)
	for _, operation := range operations {
		// An operation that connects to a container is always refused, and its answer says why.
		if code := operation.Example.Expect; code >= 300 && operation.spec.Action != "connect" && writer.refusal == nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the example of %s %s shows a refusal (%d)", operation.Method, operation.Path, code))
		}
	}
	for name, data := range writer.files {
		s.Files[path.Join(k.GroupVersion(), name)] = data
	}
	return p, nil
}

// sentence makes a heading of a description such as "watch changes to a Pod. deprecated: use the list".
func sentence(description string) string {
	first, _, _ := strings.Cut(description, ". ")
	for _, letter := range first {
		return string(unicode.ToUpper(letter)) + first[len(string(letter)):]
	}
	return ""
}
