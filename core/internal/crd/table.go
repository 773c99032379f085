package crd

import (
	"context"
	"slices"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var ageColumn = v1.CustomResourceColumnDefinition{
	Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: "How long ago the object was created.",
}

// table shows objects in a definition's printer columns. Upstream's convertor tells ages by the wall clock, so
// it is asked for dates as text, and they are turned into ages here.
type table struct {
	upstream rest.TableConvertor
	columns  []v1.CustomResourceColumnDefinition
}

func newTable(columns []v1.CustomResourceColumnDefinition) table {
	if len(columns) == 0 {
		columns = []v1.CustomResourceColumnDefinition{ageColumn}
	}
	asText := slices.Clone(columns)
	for i := range asText {
		if asText[i].Type == "date" {
			asText[i].Type = "string"
		}
	}
	// With a path that does not parse it still returns the columns before that one, which the real server shows.
	upstream, _ := tableconvertor.New(asText)
	return table{upstream, columns}
}

func (t table) ConvertToTable(ctx context.Context, object, options runtime.Object) (*metav1.Table, error) {
	result, err := t.upstream.ConvertToTable(ctx, object, options)
	if err != nil {
		return nil, err
	}
	result.ColumnDefinitions = slices.Clone(result.ColumnDefinitions)
	for i, column := range t.columns {
		cell := i + 1 // The name comes first.
		if column.Type != "date" {
			continue
		}
		if cell < len(result.ColumnDefinitions) {
			result.ColumnDefinitions[cell].Type = column.Type
		}
		for _, row := range result.Rows {
			if cell < len(row.Cells) && row.Cells[cell] != nil {
				row.Cells[cell] = age(ctx, row.Cells[cell].(string))
			}
		}
	}
	return result, nil
}

func age(ctx context.Context, text string) string {
	var since metav1.Time
	if err := since.UnmarshalQueryParameter(text); err != nil {
		return "<invalid>"
	}
	if since.IsZero() {
		return "<unknown>"
	}
	return duration.HumanDuration(store.Now(ctx).Sub(since.Time))
}

// scaleTable gives the table a Scale with JSON names, which its paths use.
type scaleTable struct{ table }

func (t scaleTable) ConvertToTable(ctx context.Context, scale, options runtime.Object) (*metav1.Table, error) {
	versioned, err := scheme.Scheme.ConvertToVersion(scale, verbs.ScaleKind.GroupVersion())
	if err != nil {
		return nil, err
	}
	return t.table.ConvertToTable(ctx, versioned, options)
}
