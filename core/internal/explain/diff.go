package explain

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// place is where a value is, as a JSON pointer and as Kubernetes writes a field.
type place struct{ pointer, field string }

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (p place) key(name string) place {
	pointer := p.pointer + "/" + pointerEscapes.Replace(name)
	if name == "" || strings.ContainsAny(name, "./[] ") {
		return place{pointer, p.field + "[" + name + "]"}
	}
	return place{pointer, strings.TrimPrefix(p.field+"."+name, ".")}
}

func (p place) index(i int) place {
	return place{p.pointer + "/" + strconv.Itoa(i), p.field + "[" + strconv.Itoa(i) + "]"}
}

func sortedKeys(documents ...document) (keys []string) {
	for _, d := range documents {
		for key := range d {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

type differ struct {
	changes []Change
	// hushesEmpty is set where an empty value comes or goes only because of the object's Go type.
	hushesEmpty bool
}

// diff returns the JSON patch that makes after of before.
func diff(before, after document, hushesEmpty bool) []Change {
	d := differ{hushesEmpty: hushesEmpty}
	d.maps(place{}, before, after)
	return d.changes
}

func (d *differ) values(at place, before, after any) {
	beforeMap, wasMap := before.(document)
	afterMap, isMap := after.(document)
	beforeList, wasList := before.([]any)
	afterList, isList := after.([]any)
	switch {
	case wasMap && isMap:
		d.maps(at, beforeMap, afterMap)
	case wasList && isList:
		d.lists(at, beforeList, afterList)
	case !isSame(before, after):
		d.changes = append(d.changes, Change{
			Op: "replace", Path: at.pointer, Field: at.field, Value: encode(after), Old: encode(before), IsQuiet: d.hushesEmpty && before == nil && isEmpty(after),
		})
	}
}

func (d *differ) add(at place, value any) {
	d.changes = append(d.changes, Change{Op: "add", Path: at.pointer, Field: at.field, Value: encode(value), IsQuiet: d.hushesEmpty && isEmpty(value)})
}

func (d *differ) remove(at place, old any) {
	d.changes = append(d.changes, Change{Op: "remove", Path: at.pointer, Field: at.field, Old: encode(old), IsQuiet: d.hushesEmpty && old == nil})
}

func (d *differ) maps(at place, before, after document) {
	for _, key := range sortedKeys(before, after) {
		old, was := before[key]
		switch value, is := after[key]; {
		case !was:
			d.add(at.key(key), value)
		case !is:
			d.remove(at.key(key), old)
		default:
			d.values(at.key(key), old, value)
		}
	}
}

// An item is looked for this far ahead, which keeps the comparison of long lists linear.
const lookahead = 50

// lists pairs items that have one name or are equal, so that a sidecar put in front is one change.
func (d *differ) lists(at place, before, after []any) {
	isAhead := func(item any, list []any) bool {
		return slices.ContainsFunc(list[:min(len(list), lookahead)], func(other any) bool { return isSame(identityOf(item), identityOf(other)) })
	}
	for i := 0; len(before) > 0 || i < len(after); {
		switch {
		case i == len(after):
		case len(before) == 0 || !isAhead(after[i], before) && isAhead(before[0], after[i:]):
			d.add(at.index(i), after[i])
			i++
			continue
		case isAhead(after[i], before[:1]) || !isAhead(after[i], before):
			d.values(at.index(i), before[0], after[i])
			before, i = before[1:], i+1
			continue
		}
		d.remove(at.index(i), before[0])
		before = before[1:]
	}
}

func identityOf(item any) any {
	if fields, _ := item.(document); fields["name"] != nil {
		return fields["name"]
	}
	return item
}

func isEmpty(value any) bool {
	fields, isMap := value.(document)
	for _, field := range fields {
		if !isEmpty(field) {
			return false
		}
	}
	_, isList := value.([]any)
	return isMap || !isList && (value == nil || value == "" || value == false || value == json.Number("0"))
}
