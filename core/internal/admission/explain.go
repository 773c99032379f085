package admission

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"

	"github.com/kubepen/kubepen/core/internal/admission/dynamic"
	"github.com/kubepen/kubepen/core/internal/explain"
)

// This file tells a traced request what each plugin has done.

func unconcernedBut(object runtime.Object, occasions []occasion) error {
	names := make([]string, len(occasions))
	for i, o := range occasions {
		names[i] = strings.ToLower(string(o.operation))
		if o.subresource != "" {
			names[i] = o.subresource
		}
	}
	_, kind, _ := strings.Cut(fmt.Sprintf("%T", object), ".")
	return unconcerned(kind + " (" + strings.Join(names, ", ") + ")")
}

// withSort joins what two rules are for, if anyone is to read it.
func withSort(ctx context.Context, sorts, next error) error {
	if sorts == nil || explain.Of(ctx) == nil {
		return next
	}
	return unconcerned(sorts.Error() + " and " + next.Error())
}

func (p *plugin) tell(trace *explain.Trace, a admission.Attributes, mutates bool, err error) {
	var object runtime.Object
	stage := explain.Stage{Kind: explain.Plugin, Name: "Plugin " + p.name, Message: purposes[p.name]}
	if mutates {
		object, stage.Name = a.GetObject(), dynamic.InRound(stage.Name, a)
	}
	sort, isUnconcerned := errors.AsType[unconcerned](err)
	switch {
	case strings.HasPrefix(p.name, "Mutating") || strings.HasPrefix(p.name, "Validating"):
		// Each policy and webhook has told of itself.
		if stage.Kind = explain.Policy; err != nil && !trace.HasRefused() {
			trace.Add(stage, nil, err)
		} else if err == nil {
			trace.Aside(dynamic.ConversionStage, object, nil)
		}
	case isUnconcerned && a.GetReinvocationContext().IsReinvoke() && mutates:
	case isUnconcerned:
		stage.Outcome, stage.Message = explain.Skipped, "It is only for "+string(sort)+"."
		trace.Add(stage, nil, nil)
	default:
		trace.Add(stage, object, err)
	}
}

// purposes are those of the plugins that are on by default, and that many requests meet.
var purposes = map[string]string{
	"NamespaceLifecycle":           "It keeps new objects out of a namespace that is missing or being deleted.",
	"LimitRanger":                  "It applies the defaults and bounds of the namespace's LimitRanges.",
	"ServiceAccount":               "It gives a Pod its ServiceAccount, with that account's token and pull secrets.",
	"TaintNodesByCondition":        "It taints a new Node as not ready.",
	"PodSecurity":                  "It holds Pods to the level in the namespace's pod-security labels.",
	"Priority":                     "It gives a Pod the priority of its PriorityClass.",
	"DefaultTolerationSeconds":     "It lets a Pod stay for five minutes on a Node that is not ready or cannot be reached.",
	"DefaultStorageClass":          "It gives the default StorageClass to a claim that names none.",
	"StorageObjectInUseProtection": "It adds the finalizer that keeps a volume or a claim while it is in use.",
	"PersistentVolumeClaimResize":  "It lets a claim grow only if its StorageClass allows that.",
	"RuntimeClass":                 "It gives a Pod the overhead and scheduling of its RuntimeClass.",
	"DefaultIngressClass":          "It gives the default IngressClass to an Ingress that names none.",
	"PodTopologyLabels":            "It copies a Node's zone and region to the Pods that are bound to it.",
	"ResourceQuota":                "It charges the namespace's ResourceQuotas.",
}
