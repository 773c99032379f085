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
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/example"
)

// ScriptFolder is where, under the site's root, the pages expect the element, its engine and their stylesheet.
const ScriptFolder = "kubepen"

//go:embed pages.tmpl
var templateText string

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"join":     strings.Join,
	"sentence": sentence,
	"passages": passages,
}).Parse(templateText))

// Options say what a site holds.
type Options struct {
	// Files hold CRDs, and may hold objects for the examples to use.
	Files []manifestfiles.File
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
	Notes     []string
	Fields    []*Type
	Endpoints []Endpoint
	// Others are the tables that all kinds share, and those of what the operations take and give.
	Others []*Type
}

// entry is a kind in the navigation and the index.
type entry struct {
	kind
	Summary, Deprecation string
}

// Build makes the site in memory.
func Build(ctx context.Context, options Options) (*Site, error) {
	session, err := example.Start("none")
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)
	site, err := build(ctx, session, options)
	if errors.Is(err, errDefinition) {
		// Each definition is validated once, in the cluster of its examples. Only its own file tells the faulty line.
		_, inFile := session.Setup(ctx, options.Files)
		err = cmp.Or(inFile, err)
	}
	return site, err
}

func build(ctx context.Context, session *example.Session, options Options) (*Site, error) {
	parsed, err := session.Parse(ctx, options.Files)
	if err != nil {
		return nil, err
	}
	served, err := servedKinds(ctx, session)
	if err != nil {
		return nil, err
	}
	if served, err = withDefinitions(served, parsed.Objects); err != nil {
		return nil, err
	}
	kinds, err := choose(served, options.Kinds)
	if err != nil {
		return nil, err
	}

	site := &Site{Files: map[string][]byte{}, Kinds: len(kinds), Warnings: parsed.Warnings}
	for _, object := range parsed.Objects {
		if !slices.ContainsFunc(served, func(k kind) bool { return k.has(object) }) {
			site.Warnings = append(site.Warnings, fmt.Sprintf("left out %s: no definition in the files serves %s %s", placeOf(object), object.GetAPIVersion(), object.GetKind()))
		}
	}
	index := &page{}
	pages := map[string]*page{"index.html": index}
	builtIn := map[string]*document{}
	for i, k := range kinds {
		if i == 0 || k.GroupVersion() != kinds[i-1].GroupVersion() {
			index.Groups = append(index.Groups, nil)
		}
		kindPage, err := site.describe(ctx, session, k, builtIn)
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

// describe makes a kind's page. The built-in kinds of a group and version share their OpenAPI.
func (s *Site) describe(ctx context.Context, fresh *example.Session, k kind, builtIn map[string]*document) (*page, error) {
	writer, err := newExampleWriter(ctx, fresh, k)
	if err != nil {
		return nil, err
	}
	defer writer.close(ctx)
	openAPI := builtIn[k.prefix()]
	if openAPI == nil || k.definition != nil {
		openAPI = new(document)
		if err := getJSON(ctx, writer.bare.Session, "/openapi/v3"+k.prefix(), openAPI); err != nil {
			return nil, err
		}
		openAPI.dropZeroDefaults()
	}
	if k.definition == nil {
		builtIn[k.prefix()] = openAPI
	}
	root, ok := openAPI.schemaOf(groupVersionKind{k.Group, k.Version, k.Kind})
	if !ok {
		return nil, errors.New("the cluster's OpenAPI has no schema for it")
	}
	p := &page{Kind: &entry{kind: k}}
	if k.definition != nil {
		version, components := k.definition.version(k.Version), openAPI.Components.Schemas
		components[root.reference()] = version.schemaOver(components[root.reference()])
		p.Kind.Deprecation, p.Notes = version.deprecation(), k.definition.notes(version)
	}
	tables := &types{
		components: openAPI.Components.Schemas,
		ids:        map[*schema]string{},
		taken:      map[string]bool{"content": true, "fields": true, "endpoints": true, "types": true},
	}
	tables.name(root, "")
	p.Kind.Summary, _, _ = strings.Cut(tables.resolve(root).Description, "\n\n")
	for _, table := range tables.fill() {
		if table.standard {
			p.Others = append(p.Others, table)
		} else {
			p.Fields = append(p.Fields, table)
		}
	}
	if p.Endpoints, err = openAPI.endpoints(k, tables); err != nil {
		return nil, err
	}
	p.Others = append(p.Others, tables.fill()...)

	writer.page, writer.root = tables, root
	if err := writer.prepare(ctx); err != nil {
		return nil, err
	}
	s.Warnings = append(s.Warnings, writer.warnings...)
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
		} else if operation.Example.IsIdle {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the example of %s %s changes nothing", operation.Method, operation.Path))
		}
	}
	for name, data := range writer.files {
		s.Files[path.Join(k.GroupVersion(), name)] = data
	}
	return p, nil
}
