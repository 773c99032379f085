package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/itchyny/gojq"
)

// orders has the order of each object's keys, by the object's address. jq keeps that order and gojq, whose objects are
// Go's maps, does not. So the input's is noted as it is read, and the filter is rewritten to pass it on.
type orders map[unsafe.Pointer][]string

const (
	// maxOrders bounds the objects that orders keeps alive. Past it, all are forgotten, and so come out sorted.
	maxOrders  = 500_000
	maxNesting = 256
)

var errNesting = errors.New("exceeds depth limit")

func addressOf(object map[string]any) unsafe.Pointer { return reflect.ValueOf(object).UnsafePointer() }

func (o orders) remember(object map[string]any, keys []string) {
	if len(o) >= maxOrders {
		clear(o)
	}
	o[addressOf(object)] = keys
}

// keys gives those whose order is known, and then the others, sorted.
func (o orders) keys(object map[string]any) (keys []string) {
	left := maps.Clone(object)
	for _, key := range o[addressOf(object)] {
		if _, ok := left[key]; ok {
			keys = append(keys, key)
			delete(left, key)
		}
	}
	return append(keys, slices.Sorted(maps.Keys(left))...)
}

// inherit gives the new objects in a value the order that their keys had in the values that it was made from.
func (o orders) inherit(value any, sources []any, depth int) {
	if depth > maxNesting || len(sources) == 0 {
		return
	}
	switch value := value.(type) {
	case []any:
		for _, source := range sources {
			if old, ok := source.([]any); ok && len(old) == len(value) && len(old) > 0 && &old[0] != &value[0] {
				for i := range old {
					o.inherit(value[i], old[i:i+1], depth+1)
				}
			}
		}
	case map[string]any:
		if _, isKnown := o[addressOf(value)]; isKnown {
			return
		}
		var keys []string
		inner := map[string][]any{}
		for _, source := range sources {
			old, _ := source.(map[string]any)
			for _, key := range o.keys(old) {
				keys, inner[key] = append(keys, key), append(inner[key], old[key])
			}
		}
		o.remember(value, keys)
		for key, sources := range inner {
			o.inherit(value[key], sources, depth+1)
		}
	}
}

func (o orders) decode(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	if depth > maxNesting {
		return nil, errNesting
	}
	if errors.Is(err, io.EOF) && depth > 0 {
		return nil, io.ErrUnexpectedEOF
	}
	if _, opens := token.(json.Delim); !opens {
		return token, err
	}
	items := []any{}
	for decoder.More() {
		item, err := o.decode(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := decoder.Token(); errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil || token == json.Delim('[') {
		return items, err
	}
	object, keys := map[string]any{}, []string{}
	for pair := range slices.Chunk(items, 2) {
		object[pair[0].(string)], keys = pair[1], append(keys, pair[0].(string))
	}
	o.remember(object, keys)
	return object, nil
}

func (o orders) parse(text string) (any, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("%w (while parsing '%s')", err, text)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return o.decode(decoder, 0)
}

// encode writes one line if indent is empty.
func (o orders) encode(value any, indent string, sorts bool) string {
	var text strings.Builder
	var write func(value any, depth int)
	write = func(value any, depth int) {
		each := func(brackets string, count int, item func(int)) {
			text.WriteByte(brackets[0])
			for i := range count + min(count, 1) {
				if text.WriteString(","[:one(i > 0 && i < count)]); indent != "" {
					text.WriteString("\n" + strings.Repeat(indent, depth+one(i < count)))
				}
				if i < count {
					item(i)
				}
			}
			text.WriteByte(brackets[1])
		}
		if depth > maxNesting {
			text.WriteString("<skipped: too deep>")
			return
		}
		switch value := value.(type) {
		case []any:
			each("[]", len(value), func(i int) { write(value[i], depth+1) })
		case map[string]any:
			keys := o.keys(value)
			if sorts {
				slices.Sort(keys)
			}
			each("{}", len(keys), func(i int) {
				write(keys[i], depth)
				text.WriteString(": "[:1+one(indent != "")])
				write(value[keys[i]], depth+1)
			})
		default:
			scalar, _ := gojq.Marshal(value) // It never fails.
			text.Write(scalar)
		}
	}
	write(value, 0)
	return text.String()
}

func (o orders) functions() []gojq.CompilerOption {
	return []gojq.CompilerOption{
		gojq.WithFunction("_inherit", 1, 1, func(value any, args []any) any {
			o.inherit(value, args[0].([]any), 0)
			return value
		}),
		gojq.WithFunction("_ordered_keys", 0, 0, func(value any, _ []any) any {
			object, _ := value.(map[string]any)
			keys := []any{}
			for _, key := range o.keys(object) {
				keys = append(keys, key)
			}
			return keys
		}),
		gojq.WithFunction("_ordered_text", 0, 0, func(value any, _ []any) any { return o.encode(value, "", false) }),
		gojq.WithFunction("_ordered_value", 0, 0, func(value any, _ []any) any {
			text, _ := value.(string)
			parsed, err := o.parse(text)
			return cmp.Or[any](err, parsed)
		}),
	}
}

// orderedBuiltins stand before every filter. The first line keeps gojq's own under other names.
const orderedBuiltins = `
def _sum: add; def _del(f): del(f); def _drop(f): delpaths(f); def _set(p; v): setpath(p; v); def _visit(f): walk(f); def _pick(f): pick(f); def _from_entries: from_entries;
def _each: if type == "object" then .[_ordered_keys[]] else .[] end;
def _update(f): . as $old | f | _inherit([$old]);
def _plus(l; r): r as $r | l as $l | $l + $r | if type == "object" then _inherit([$l, $r]) end;
def _times(l; r): r as $r | l as $l | $l * $r | if type == "object" then _inherit([$l, $r]) end;
def _extend(l; r): l as $l | r as $r | $l + $r | _inherit([$l, $r]);
def _plus_update(l; r): r as $r | _update(l |= _plus(.; $r));
def keys_unsorted: if type == "object" then _ordered_keys else keys end;
def map(f): [_each | f];
def map_values(f): _update(.[] |= f);
def add: [_each] as $parts | $parts | _sum | if type == "object" then _inherit($parts) end;
def del(f): _update(_del(f));
def delpaths(f): _update(_drop(f));
def setpath(p; v): _update(_set(p; v));
def walk(f): _update(_visit(f));
def pick(f): _update(_pick(f));
def to_entries: [keys_unsorted[] as $key | {$key, value: .[$key]}];
def from_entries: map([.] | _from_entries) | add // {};
def with_entries(f): to_entries | map(f) | from_entries;
def recurse: recurse(_each?);
def paths: path(recurse) | select(length > 0);
def paths(f): path(recurse | select(f)) | select(length > 0);
def leaf_paths: paths(scalars);
def tojson: _ordered_text;
def fromjson: _ordered_value;
def tostring: if type == "string" then . else tojson end;
.`

func callTerm(name string, args ...*gojq.Query) *gojq.Term {
	return &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}
}

// keepOrder rewrites a filter to call orderedBuiltins wherever it makes an object or goes through one.
func keepOrder(query *gojq.Query) error {
	builtins, err := gojq.Parse(orderedBuiltins)
	if err == nil {
		err = rewriteBelow(reflect.ValueOf(query), 0)
		query.FuncDefs = append(builtins.FuncDefs, query.FuncDefs...)
	}
	return err
}

func rewriteBelow(node reflect.Value, depth int) (err error) {
	if depth > 4*maxNesting {
		return errNesting
	}
	switch {
	case node.Kind() == reflect.Slice:
		for i := range node.Len() {
			err = cmp.Or(err, rewriteBelow(node.Index(i), depth))
		}
	case node.Kind() == reflect.Pointer && !node.IsNil():
		for _, field := range node.Elem().Fields() {
			err = cmp.Or(err, rewriteBelow(field, depth+1))
		}
		switch node := node.Interface().(type) {
		case *gojq.Query:
			rewriteOperator(node)
		case *gojq.Term:
			rewriteTerm(node)
		}
	}
	return err
}

func rewriteOperator(q *gojq.Query) {
	if name, ok := map[gojq.Operator]string{gojq.OpAdd: "_plus", gojq.OpMul: "_times", gojq.OpUpdateAdd: "_plus_update"}[q.Op]; ok {
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: callTerm(name, q.Left, q.Right)}
	} else if slices.Contains([]gojq.Operator{gojq.OpAssign, gojq.OpModify, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt}, q.Op) {
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: callTerm("_update", &gojq.Query{Left: q.Left, Op: q.Op, Right: q.Right})}
	}
}

func rewriteTerm(t *gojq.Term) {
	suffixes, result := t.SuffixList, new(*t)
	result.SuffixList = nil
	then := func(first, next *gojq.Term) *gojq.Term {
		return &gojq.Term{Type: gojq.TermTypeQuery, Query: &gojq.Query{Left: &gojq.Query{Term: first}, Op: gojq.OpPipe, Right: &gojq.Query{Term: next}}}
	}
	if t.Type == gojq.TermTypeRecurse {
		result = callTerm("recurse")
	}
	if t.Str == nil && slices.Contains([]string{"@base64", "@uri", "@html"}, t.Format) {
		result = then(callTerm("tostring"), result)
	}
	if t.Type == gojq.TermTypeObject && len(t.Object.KeyVals) > 1 {
		for i, entry := range t.Object.KeyVals {
			single := &gojq.Term{Type: gojq.TermTypeObject, Object: &gojq.Object{KeyVals: []*gojq.ObjectKeyVal{entry}}}
			if i > 0 {
				single = callTerm("_extend", &gojq.Query{Term: result}, &gojq.Query{Term: single})
			}
			result = single
		}
	}
	for i := 0; i < len(suffixes); i++ {
		if !suffixes[i].Iter {
			result.SuffixList = append(result.SuffixList, suffixes[i])
			continue
		}
		each := callTerm("_each")
		if i+1 < len(suffixes) && suffixes[i+1].Optional {
			each.SuffixList, i = []*gojq.Suffix{suffixes[i+1]}, i+1
		}
		result = then(result, each)
	}
	*t = *result
}
