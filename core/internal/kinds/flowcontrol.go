package kinds

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

var (
	flowSchemas    = flowcontrolv1.SchemeGroupVersion.WithResource("flowschemas")
	priorityLevels = flowcontrolv1.Resource("prioritylevelconfigurations")
)

func flowSchemaHooks(k *kind) {
	k.storage.Stored = func(ctx context.Context, change store.Change) error {
		if change.After == nil {
			return nil
		}
		return markDangling(ctx, change.After.Object.(*flowcontrolv1.FlowSchema))
	}
}

func priorityLevelHooks(k *kind) {
	k.storage.Stored = func(ctx context.Context, _ store.Change) error {
		for flow := range store.List[*flowcontrolv1.FlowSchema](store.ViewOf(ctx), flowSchemas.GroupResource(), "") {
			if err := markDangling(ctx, flow); err != nil {
				return err
			}
		}
		return nil
	}
}

// markDangling says in a FlowSchema's status whether its priority level exists, which kube-apiserver itself does.
func markDangling(ctx context.Context, flow *flowcontrolv1.FlowSchema) error {
	level := flow.Spec.PriorityLevelConfiguration.Name
	wanted := flowcontrolv1.FlowSchemaCondition{Type: flowcontrolv1.FlowSchemaConditionDangling, Status: flowcontrolv1.ConditionFalse, Reason: "Found"}
	finding := "and it exists"
	if store.ViewOf(ctx).Get(store.Key{Resource: priorityLevels, Name: level}) == nil {
		wanted.Status, wanted.Reason, finding = flowcontrolv1.ConditionTrue, "NotFound", "but there is no such object"
	}
	wanted.Message = fmt.Sprintf("This FlowSchema references the PriorityLevelConfiguration object named %q %s", level, finding)
	// A mutating webhook that undoes the condition must not start this over without end.
	if ctx.Value(markingKey{}) != nil || slices.ContainsFunc(flow.Status.Conditions, func(c flowcontrolv1.FlowSchemaCondition) bool {
		c.LastTransitionTime = metav1.Time{}
		return c == wanted
	}) {
		return nil
	}
	wanted.LastTransitionTime = metav1.NewTime(store.Now(ctx))
	patch, err := json.Marshal(map[string]any{
		"apiVersion": flowSchemas.GroupVersion().String(), "kind": "FlowSchema",
		"status": flowcontrolv1.FlowSchemaStatus{Conditions: []flowcontrolv1.FlowSchemaCondition{wanted}},
	})
	if err != nil {
		return err
	}
	// The real server does this later, so a refusal does not fail the write that called for it.
	status := loopback.Target{Resource: flowSchemas, Name: flow.Name, Subresource: "status"}
	_, err = loopback.Server.Do(context.WithValue(ctx, markingKey{}, true), http.MethodPatch,
		status.Path()+"?force=true&fieldManager=api-priority-and-fairness-config-consumer-v1",
		http.Header{"Content-Type": {string(types.ApplyPatchType)}}, patch)
	return err
}

type markingKey struct{}
