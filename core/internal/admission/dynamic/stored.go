// Package dynamic owns what webhooks and policies share: which stored configurations are in force, which requests
// they match, and when one that mutates is run again.
package dynamic

import (
	"context"
	"fmt"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kubernetes/pkg/kubeapiserver/admission/exclusion"

	"github.com/kubepen/kubepen/core/internal/kinds/validity"
	"github.com/kubepen/kubepen/core/internal/store"
)

var reviews = exclusion.Excluded()

// IsReview reports whether a request is for one of the reviews, which no webhook or policy sees.
func IsReview(a admission.Attributes) bool {
	return slices.Contains(reviews, a.GetResource().GroupResource())
}

// Source is one of the resources that configure admission, whose objects of type T are compiled to C.
type Source[T store.Object, C any] struct {
	prefix  string
	compile func(T) (C, error)
}

// NewSource takes a resource of admissionregistration.k8s.io. compile is given only valid objects, each revision once.
func NewSource[T store.Object, C any](resource string, compile func(T) (C, error)) Source[T, C] {
	return Source[T, C]{store.Prefix(registration.Resource(resource), ""), compile}
}

// InForce returns the compiled objects, ordered by name. One that is invalid is left out with a warning: a cluster
// that an earlier release stored may hold it.
func (s Source[T, C]) InForce(ctx context.Context) (all []C) {
	type outcome struct {
		compiled C
		fault    error
	}
	for entry := range store.ViewOf(ctx).Range(s.prefix, s.prefix) {
		// A fault is remembered too, so it is no error here.
		known, _ := store.Remember(&entry.Derived, s.prefix, func() (known outcome, _ error) {
			if known.fault = validity.Of(entry); known.fault == nil {
				known.compiled, known.fault = s.compile(entry.Object.(T))
			}
			return known, nil
		})
		if known.fault == nil {
			all = append(all, known.compiled)
			continue
		}
		// A warning must be one line, and a CEL error is several.
		fault := strings.Join(strings.Fields(known.fault.Error()), " ")
		warning.AddWarning(ctx, "", fmt.Sprintf("%s %q is invalid, and has no effect until it is corrected: %s",
			entry.Object.GetObjectKind().GroupVersionKind().Kind, entry.Name, fault))
	}
	return all
}
