package limits

import (
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// columnPathLimit bounds the JSONPath parser, which recurses once for each step of a path.
const columnPathLimit = 1024

// Columns checks the printer columns of a definition.
func Columns(definition *apiextensions.CustomResourceDefinition) (faults field.ErrorList) {
	check := func(path *field.Path, columns []apiextensions.CustomResourceColumnDefinition) {
		for i, column := range columns {
			if len(column.JSONPath) > columnPathLimit {
				faults = append(faults, field.TooLong(path.Child("additionalPrinterColumns").Index(i).Child("JSONPath"), "", columnPathLimit))
			}
		}
	}
	// The internal type holds the columns once if every version has the same.
	check(field.NewPath("spec"), definition.Spec.AdditionalPrinterColumns)
	for i, version := range definition.Spec.Versions {
		check(field.NewPath("spec", "versions").Index(i), version.AdditionalPrinterColumns)
	}
	return faults
}
