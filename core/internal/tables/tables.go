// Package tables owns the columns in which the built-in kinds are shown as a Table.
package tables

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
)

// For returns the convertor for a built-in resource. It is given internal types, alone or in their list.
func For(resource schema.GroupResource) rest.TableConvertor {
	return rest.NewDefaultTableConvertor(resource)
}
