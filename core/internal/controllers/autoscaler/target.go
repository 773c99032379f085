package autoscaler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/store"
)

// target is the scale subresource of what an autoscaler resizes.
type target struct {
	autoscalingv1.Scale
	address loopback.Target
}

func (p *pass) findTarget() (*target, error) {
	reference := p.autoscaler.Spec.ScaleTargetRef
	kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
	served := inAnyVersion(p.View(), kind)
	switch {
	case served == nil:
		return nil, &meta.NoKindMatchError{GroupKind: kind.GroupKind()}
	case served.Child("scale") == nil:
		return nil, apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
	}
	found := &target{address: loopback.Target{Resource: served.GroupVersionResource, Namespace: p.autoscaler.Namespace, Name: reference.Name, Subresource: "scale"}}
	answer, err := p.Client.Do(p, http.MethodGet, found.address.Path(), nil, nil)
	if err != nil {
		return nil, err
	}
	return found, cmp.Or(answer.Err(), json.Unmarshal(answer.Body.Bytes(), &found.Scale))
}

// inAnyVersion finds a kind as the real controller does, for which a reference's version does not count.
func inAnyVersion(view store.View, kind schema.GroupVersionKind) *resource.Resource {
	if served := catalog.FindKind(view, kind); served != nil {
		return served
	}
	for _, group := range catalog.Groups(view) {
		for _, version := range group.Versions {
			if served := catalog.FindKind(view, version.WithKind(kind.Kind)); group.Name == kind.Group && served != nil {
				return served
			}
		}
	}
	return nil
}

func (t *target) resize(r *loop.Run, size int32) error {
	return r.Client.Patch(r, t.address, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, size))
}
