package kinds

import (
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/features"

	"github.com/kubepen/kubepen/core/internal/verbs"
)

var nodeStrategy = verbs.StrategyFuncs[*api.Node]{
	ClusterScoped: true,
	Ignores:       ignoresStatus,
	Options:       gateOption(features.InPlacePodVerticalScalingSchedulerPreemption),
	// Unlike other kinds, a Node is created with its status.
	OnCreate: func(_ context.Context, node *api.Node) {
		dropUnservedNodeFields(node)
		node.Status.Config = nil
	},
	OnUpdate: func(_ context.Context, node, old *api.Node) {
		dropUnservedNodeFields(node)
		node.Status = old.Status
	},
	Check: check(validation.ValidateNode),
	CheckUpdate: func(_ context.Context, node, old *api.Node) field.ErrorList {
		return append(validation.ValidateNode(node), validation.ValidateNodeUpdate(node, old)...)
	},
	Warn: func(_ context.Context, node, _ *api.Node) (warnings []string) {
		if node.Spec.DoNotUseExternalID != "" {
			warnings = append(warnings, "spec.externalID: this field is deprecated, and is unused by Kubernetes")
		}
		for i, cidr := range node.Spec.PodCIDRs {
			warnings = append(warnings, utilvalidation.GetWarningsForCIDR(field.NewPath("spec", "podCIDRs").Index(i), cidr)...)
		}
		return warnings
	},
}

// dropUnservedNodeFields drops the field of a removed feature, and that of one which is off by default.
func dropUnservedNodeFields(node *api.Node) {
	node.Spec.ConfigSource, node.Spec.PodPreemptionPolicy = nil, nil //nolint:staticcheck // It is dropped for being deprecated.
}

var nodeStatus = nodeStrategy.Subresource(verbs.StrategyFuncs[*api.Node]{
	Ignores:     ignoresSpec,
	OnUpdate:    func(_ context.Context, node, old *api.Node) { node.Spec, node.Status.Config = old.Spec, nil },
	CheckUpdate: checkUpdate(validation.ValidateNodeUpdate),
})

func nodeHooks(k *kind) {
	k.storage.Fields = selectable(func(node *corev1.Node) fields.Set {
		return fields.Set{"spec.unschedulable": strconv.FormatBool(node.Spec.Unschedulable)}
	})
	k.addConnection("proxy", "NodeProxyOptions", proxyVerbs)
}
