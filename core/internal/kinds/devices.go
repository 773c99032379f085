package kinds

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/resource"
	"k8s.io/kubernetes/pkg/apis/resource/validation"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/registry/resource/devicetaintrule"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// normalized lets upstream match the faults of resource.k8s.io's two validations, whose paths differ.
type normalized[T runtime.Object] struct{ verbs.Strategy[T] }

func (n normalized[T]) DeclarativeValidationConfig(ctx context.Context, object, old runtime.Object) rest.DeclarativeValidationConfig {
	config := n.Strategy.DeclarativeValidationConfig(ctx, object, old)
	config.NormalizationRules = validation.ResourceNormalizationRules
	return config
}

var deviceSlices = normalized[*resource.ResourceSlice]{verbs.StrategyFuncs[*resource.ResourceSlice]{
	ClusterScoped: true,
	Options:       gateOption(features.DRAPartitionableDevicesType),
	OnCreate: func(ctx context.Context, slice *resource.ResourceSlice) {
		slice.Generation = 1
		restampTaints(ctx, taintsOf(slice), nil)
		dropAlphaDeviceFields(&slice.Spec)
	},
	OnUpdate: func(ctx context.Context, slice, old *resource.ResourceSlice) {
		restampTaints(ctx, taintsOf(slice), taintsOf(old))
		countChange(slice, slice.Spec, old.Spec)
		dropAlphaDeviceFields(&slice.Spec)
	},
	Check:       check(validation.ValidateResourceSlice),
	CheckUpdate: checkUpdate(validation.ValidateResourceSliceUpdate),
	Warn: func(_ context.Context, slice, _ *resource.ResourceSlice) []string {
		if driver := slice.Spec.Driver; driver != strings.ToLower(driver) {
			return []string{fmt.Sprintf("spec.driver: driver names should be lowercase; %q contains uppercase characters", driver)}
		}
		return nil
	},
}.Build()}

// dropAlphaDeviceFields clears the fields whose feature gates are off by default.
func dropAlphaDeviceFields(spec *resource.ResourceSliceSpec) {
	spec.PartitionTypeAttribute, spec.SkipNodeOperations = nil, nil
	for i := range spec.Devices {
		device := &spec.Devices[i]
		device.NodeAllocatableResources = nil
		for j := range device.ConsumesCounters {
			device.ConsumesCounters[j].CompatibilityGroups = nil
		}
		for name, attribute := range device.Attributes {
			attribute.BoolValues, attribute.IntValues, attribute.StringValues, attribute.VersionValues = nil, nil, nil, nil
			device.Attributes[name] = attribute
		}
	}
}

func deviceSliceHooks(k *kind) {
	k.storage.Fields = selectable(func(slice *resourcev1.ResourceSlice) fields.Set {
		return fields.Set{"spec.nodeName": ptr.Deref(slice.Spec.NodeName, ""), "spec.driver": slice.Spec.Driver, "spec.pool.name": slice.Spec.Pool.Name}
	})
}

func taintsOf(object runtime.Object) (taints []*resource.DeviceTaint) {
	switch object := object.(type) {
	case *resource.DeviceTaintRule:
		taints = append(taints, &object.Spec.Taint)
	case *resource.ResourceSlice:
		for _, device := range object.Spec.Devices {
			for i := range device.Taints {
				taints = append(taints, &device.Taints[i])
			}
		}
	}
	return taints
}

// restampTaints moves the times that upstream has just taken from the wall clock to the cluster's.
func restampTaints(ctx context.Context, taints, old []*resource.DeviceTaint) {
	began := store.TxOf(ctx).Began().Unix()
	for _, taint := range taints {
		if taint.TimeAdded == nil || slices.ContainsFunc(old, func(o *resource.DeviceTaint) bool { return taint.TimeAdded.Equal(o.TimeAdded) }) {
			continue
		}
		if stamp := taint.TimeAdded.Unix(); stamp >= began && stamp <= time.Now().Unix() {
			taint.TimeAdded = new(metav1.NewTime(store.Now(ctx).Truncate(time.Second)))
		}
	}
}

// taintRuleStrategy is upstream's, on the cluster's clock.
type taintRuleStrategy struct{ declarativeStrategy }

var taintRules = taintRuleStrategy{devicetaintrule.Strategy}

func (s taintRuleStrategy) PrepareForCreate(ctx context.Context, object runtime.Object) {
	s.declarativeStrategy.PrepareForCreate(ctx, object)
	restampTaints(ctx, taintsOf(object), nil)
}

// PrepareForUpdate restamps twice: a defaulted time must be right before the generation is counted, and a new effect
// then gets a new time.
func (s taintRuleStrategy) PrepareForUpdate(ctx context.Context, object, old runtime.Object) {
	restampTaints(ctx, taintsOf(object), taintsOf(old))
	s.declarativeStrategy.PrepareForUpdate(ctx, object, old)
	restampTaints(ctx, taintsOf(object), taintsOf(old))
}

func (taintRuleStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return devicetaintrule.Strategy.GetResetFields()
}
