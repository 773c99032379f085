package crd

import (
	"k8s.io/apimachinery/pkg/util/managedfields"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Types returns what says how the lists and maps of a stored definition's objects merge, in each version.
func Types(definition *store.Entry) (managedfields.TypeConverter, error) {
	return typeOf(definition).types()
}
