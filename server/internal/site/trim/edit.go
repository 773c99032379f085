package trim

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// edit replaces a node's text.
type edit struct {
	ast.Node
	text string
}

// rewrite parses source, and returns it with the edits that choose makes, in the order of the source, and their number.
func rewrite(source []byte, choose func(*ast.File) []edit) ([]byte, int, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return nil, 0, err
	}
	edits := choose(file)
	var out []byte
	done := file.FileStart
	for _, edit := range edits {
		out = append(append(out, source[done-file.FileStart:edit.Pos()-file.FileStart]...), edit.text...)
		done = edit.End()
	}
	return append(out, source[done-file.FileStart:]...), len(edits), nil
}

func (c cut) edits(file *ast.File) (edits []edit) {
	whole := func(pattern string) *regexp.Regexp { return regexp.MustCompile("^(" + pattern + ")$") }
	drop, keep, hollow, idle, blank := whole(c.drop), whole(c.keep), whole(c.hollow), whole(c.idle), whole(c.blank)
	for _, declaration := range file.Decls {
		names := namesOf(declaration)
		function, isFunction := declaration.(*ast.FuncDecl)
		switch {
		case len(names) == 1 && blank.MatchString(names[0]):
			edits = append(edits, edit{declaration, "type " + names[0] + " struct{}"})
		case slices.ContainsFunc(names, drop.MatchString) && !slices.ContainsFunc(names, keep.MatchString):
			edits = append(edits, edit{declaration, ""})
		case isFunction && hollow.MatchString(names[0]):
			edits = append(edits, edit{function.Body, `{ panic("left out of the WebAssembly build") }`})
		case isFunction && idle.MatchString(names[0]):
			edits = append(edits, edit{function.Body, "{ return nil }"})
		}
	}
	return edits
}

// newImports puts the imports that the file lacks after its package's name.
func (c cut) newImports(file *ast.File) []edit {
	clauses := []string{file.Name.Name}
	for _, path := range c.imports {
		if !slices.ContainsFunc(file.Imports, func(known *ast.ImportSpec) bool { return known.Path.Value == strconv.Quote(path) }) {
			clauses = append(clauses, "import "+strconv.Quote(path))
		}
	}
	return []edit{{file.Name, strings.Join(clauses, "; ")}}
}

func namesOf(declaration ast.Decl) (names []string) {
	if function, ok := declaration.(*ast.FuncDecl); ok {
		if function.Recv == nil {
			return []string{function.Name.Name}
		}
		return []string{strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*") + "." + function.Name.Name}
	}
	for _, spec := range declaration.(*ast.GenDecl).Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names = append(names, spec.Name.Name)
		case *ast.ValueSpec:
			names = append(names, spec.Names[0].Name)
		}
	}
	return names
}

// unusedImports chooses the imports that the cuts have left unused. Removing them is what takes whole packages out.
func unusedImports(packageNames map[string]string) func(*ast.File) []edit {
	return func(file *ast.File) (edits []edit) {
		used := map[string]bool{"_": true}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if qualifier, ok := selector.X.(*ast.Ident); ok {
					used[qualifier.Name] = true
				}
			}
		}
		for _, declaration := range file.Decls {
			imports, ok := declaration.(*ast.GenDecl)
			if !ok || imports.Tok != token.IMPORT {
				break
			}
			for _, spec := range imports.Specs {
				imported := spec.(*ast.ImportSpec)
				path, _ := strconv.Unquote(imported.Path.Value) // The parser has checked it.
				name := packageNames[path]
				if imported.Name != nil {
					name = imported.Name.Name
				}
				if !used[name] {
					// A blank import is valid wherever the old one stood, and this one links nothing.
					edits = append(edits, edit{imported, `_ "unsafe"`})
				}
			}
		}
		return edits
	}
}
