package dynamic

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
)

// Versions holds a request with its objects in each version that has been asked for, so that each is converted once.
type Versions map[schema.GroupVersionKind]*admission.VersionedAttributes

// In returns the request with its objects as this kind.
func (v Versions) In(kind schema.GroupVersionKind, a admission.Attributes, o admission.ObjectInterfaces) (*admission.VersionedAttributes, error) {
	if v[kind] == nil {
		converted, err := admission.NewVersionedAttributes(a, kind, o)
		if err != nil {
			return nil, err
		}
		v[kind] = converted
	}
	return v[kind], nil
}

// WriteBack puts a mutated object, if there is one, into the request that it was converted from.
func WriteBack(versioned *admission.VersionedAttributes, o admission.ObjectInterfaces) error {
	if versioned == nil || !versioned.Dirty {
		return nil
	}
	return o.GetObjectConvertor().Convert(versioned.VersionedObject.Object(), versioned.Attributes.GetObject(), nil)
}
