package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// This file finds the fields that a CEL expression names, and their values. It evaluates nothing.

var namespaces = schema.GroupResource{Resource: "namespaces"}

type marker int

const (
	// unknown stands for a variable that has no value to show.
	unknown marker = iota
	// everyItem is the step from a list to what a macro's variable stands for.
	everyItem
)

// read is a variable's name, and then the steps from it: names, indexes and everyItem.
type read []any

func (r read) String() string {
	var at place
	for _, step := range r {
		switch step := step.(type) {
		case string:
			at = at.key(step)
		case int64:
			at = at.index(int(step))
		default:
			at = at.items()
		}
	}
	return at.field
}

// isPlain reports whether the field could hold no credential, whatever the objects are.
func (r read) isPlain() bool {
	_, field, _ := strings.Cut(r.String(), ".")
	return r[0] == "request" || r[0] != "variables" && slices.ContainsFunc(plainFields, func(plain string) bool {
		return field == plain || strings.HasPrefix(field, plain+".") || strings.HasPrefix(field, plain+"[")
	})
}

// readsOf leaves out a read of which another goes further, such as the has(self.a) before self.a.b.
func readsOf(expression string) (reads []read) {
	parsed, issues := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Parse(expression)
	if issues.Err() != nil {
		return nil
	}
	var found reader
	found.visit(parsed.NativeRep().Expr(), nil)
	for i, r := range found {
		isCovered := false
		for j, other := range found {
			isCovered = isCovered || (len(other) > len(r) || len(other) == len(r) && j < i) && isSame(other[:len(r)], r)
		}
		if !isCovered {
			reads = append(reads, r)
		}
	}
	return reads
}

type reader []read

// locals gives what the variables of the enclosing macros stand for, which is nil if that is no field.
type locals struct {
	name  string
	read  read
	outer *locals
}

func (r *reader) visit(e ast.Expr, scope *locals) {
	if found := chainOf(e, scope); found != nil {
		if len(*r) < notesLimit {
			*r = append(*r, found)
		}
		return
	}
	var children []ast.Expr
	switch e.Kind() {
	case ast.SelectKind:
		children = append(children, e.AsSelect().Operand())
	case ast.CallKind:
		if e.AsCall().IsMemberFunction() {
			children = append(children, e.AsCall().Target())
		}
		children = append(children, e.AsCall().Args()...)
	case ast.ListKind:
		children = e.AsList().Elements()
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		r.visit(loop.IterRange(), scope)
		r.visit(loop.AccuInit(), scope)
		item := chainOf(loop.IterRange(), scope)
		if loop.HasIterVar2() {
			item, scope = nil, &locals{loop.IterVar2(), nil, scope}
		} else if item != nil {
			item = append(slices.Clip(item), everyItem)
		}
		children, scope = []ast.Expr{loop.LoopStep(), loop.Result()}, &locals{loop.IterVar(), item, &locals{loop.AccuVar(), nil, scope}}
	}
	for _, child := range children {
		r.visit(child, scope)
	}
}

// chainOf returns nil unless the expression is a variable, or only selects from one.
func chainOf(e ast.Expr, scope *locals) read {
	var from ast.Expr
	var step any
	switch e.Kind() {
	case ast.IdentKind:
		for ; scope != nil; scope = scope.outer {
			if scope.name == e.AsIdent() {
				return scope.read
			}
		}
		return read{e.AsIdent()}
	case ast.SelectKind:
		from, step = e.AsSelect().Operand(), e.AsSelect().FieldName()
	case ast.CallKind:
		call := e.AsCall()
		if name := call.FunctionName(); (name == operators.Index || name == operators.OptIndex || name == operators.OptSelect) && call.Args()[1].Kind() == ast.LiteralKind {
			from, step = call.Args()[0], call.Args()[1].AsLiteral().Value()
		}
	}
	switch step.(type) {
	case string, int64:
		if chain := chainOf(from, scope); chain != nil {
			return append(slices.Clip(chain), step)
		}
	}
	return nil
}

func (r read) textFrom(root any) string {
	if variables, ok := root.(map[string]ref.Val); ok {
		if len(r) < 2 || variables[fmt.Sprint(r[1])] == nil {
			return "(not evaluated)"
		}
		return r[2:].follow(variables[fmt.Sprint(r[1])])
	}
	return r[1:].follow(types.DefaultTypeAdapter.NativeToValue(root))
}

func (r read) follow(value ref.Val) string {
	if optional, ok := value.(*types.Optional); ok {
		value = optional.GetValue()
	}
	indexer, isIndexer := value.(traits.Indexer)
	iterable, isIterable := value.(traits.Iterable)
	mapper, isMap := value.(traits.Mapper)
	var parts []string
	switch {
	case types.IsError(value) || len(r) > 0 && !isIndexer:
		return "(not set)"
	case len(r) > 0 && r[0] != everyItem:
		inner := indexer.Get(types.DefaultTypeAdapter.NativeToValue(r[0]))
		// A definition's rule has to spell such names as "x-y" and "namespace" in another way.
		if name, isName := r[0].(string); isName && types.IsError(inner) {
			name, _ = apiservercel.Unescape(name)
			inner = indexer.Get(types.String(name))
		}
		return r[1:].follow(inner)
	case value == types.NullValue:
		return "null"
	case !isIterable:
		return string(encode(value.Value()))
	case len(r) == 0 && isMap:
		for keys := mapper.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			parts = append(parts, r.follow(key)+": "+r.follow(mapper.Get(key)))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	}
	for items := iterable.Iterator(); items.HasNext() == types.True; {
		parts = append(parts, r[min(1, len(r)):].follow(items.Next()))
	}
	if isMap {
		slices.Sort(parts)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
