package tables

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
)

const none, unknown, unset = "<none>", "<unknown>", "<unset>"

// row gathers one object's cells, each together with its column, so that the two cannot drift apart.
type row struct {
	now time.Time
	// defaultClass is the name of the default StorageClass in a list of them.
	defaultClass string

	object     metav1.Object
	columns    []metav1.TableColumnDefinition
	cells      []any
	conditions []metav1.TableRowCondition
	err        error
	// alwaysHeaded repeats the columns in each event of a watch.
	alwaysHeaded bool
}

func (r *row) reset() {
	r.cells, r.conditions, r.columns = make([]any, 0, len(r.cells)), nil, r.columns[:0]
}

// add returns the column, for the few whose declared type is not that of their cells.
func (r *row) add(name, dataType, description string, cell any) *metav1.TableColumnDefinition {
	r.cells = append(r.cells, cell)
	r.columns = append(r.columns, metav1.TableColumnDefinition{Name: name, Type: dataType, Description: description})
	return &r.columns[len(r.columns)-1]
}

func (r *row) text(name, description, cell string) *metav1.TableColumnDefinition {
	return r.add(name, "string", description, cell)
}

// wide adds a column that kubectl shows only with -o wide.
func (r *row) wide(name, description, cell string) {
	r.text(name, description, cell).Priority = 1
}

func (r *row) number(name, description string, cell int32) {
	r.add(name, "integer", description, int64(cell))
}

func (r *row) count(name, description string, cell int) {
	r.add(name, "integer", description, int64(cell))
}

// numberAsText adds a number in a column that the real server declares as text.
func (r *row) numberAsText(name, description string, cell int64) *metav1.TableColumnDefinition {
	return r.add(name, "string", description, cell)
}

func (r *row) flag(name, description string, cell bool) *metav1.TableColumnDefinition {
	return r.add(name, "boolean", description, cell)
}

func (r *row) name() *metav1.TableColumnDefinition { return r.markedName(false) }

func (r *row) markedName(isDefault bool) *metav1.TableColumnDefinition {
	name := r.object.GetName()
	if isDefault {
		name += " (default)"
	}
	column := r.text("Name", "The object's name.", name)
	column.Format = "name"
	return column
}

func (r *row) age() {
	r.text("Age", "How long ago the object was created.", r.since(r.object.GetCreationTimestamp().Time))
}

func (r *row) since(then time.Time) string {
	if then.IsZero() {
		return unknown
	}
	return duration.HumanDuration(r.now.Sub(then))
}

func (r *row) isDeleting() bool { return r.object.GetDeletionTimestamp() != nil }

func fraction[A, B ~int | ~int32](part A, whole B) string { return fmt.Sprintf("%d/%d", part, whole) }

// optional returns what a field that may be nil prints as.
func optional[T any](value *T, otherwise string) string {
	if value == nil {
		return otherwise
	}
	return fmt.Sprint(*value)
}

func each[T any](items []T, show func(T) string) []string {
	shown := make([]string, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}

func commas(items []string) string { return strings.Join(items, ",") }

func commasOrNone(items []string) string { return cmp.Or(commas(items), none) }

// abridge joins the first few items, and counts the rest.
func abridge(items []string, limit int, separator string) string {
	if len(items) <= limit {
		return strings.Join(items, separator)
	}
	return andMore(strings.Join(items[:limit], separator), len(items)-limit)
}

func andMore(shown string, hidden int) string { return fmt.Sprintf("%s + %d more...", shown, hidden) }

// find returns the first item that matches, or the zero value and false.
func find[T any](items []T, matches func(T) bool) (found T, _ bool) {
	for _, item := range items {
		if matches(item) {
			return item, true
		}
	}
	return found, false
}
