// Package autoscaler owns the HorizontalPodAutoscaler.
//
// The real controller looks every 15 seconds. This one looks when something changes, and waits for the clock only
// while it holds back a change of size, so that an idle cluster has no timer.
package autoscaler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/crd"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/usage"
)

type autoscaler = autoscalingv2.HorizontalPodAutoscaler

const name = "horizontal-pod-autoscaler"

// period is the least time between two changes of size. It also ends any feedback under a frozen clock.
const period = 15 * time.Second

// Controller returns the controller.
func Controller() loop.Controller {
	return loop.Controller{Component: name, Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, key store.Key) error {
		memories := recall(r)
		if old := loop.Get[*autoscaler](r, key.Namespace, key.Name); old != nil {
			p := &pass{Run: r, autoscaler: old.DeepCopy(), stored: &old.Status, others: memories, memory: memories.of(old)}
			return cmp.Or(p.sync(old), memories.store(r, key, p.memory))
		}
		return memories.store(r, key, nil)
	}}.As(name)
}

func notice(q loop.Queue, change store.Change) {
	entry := change.Latest()
	switch entry.Object.(type) {
	case *autoscaler:
		q.Add(entry.Key)
		return
	case *crd.Definition:
		loop.AddAll[*autoscaler](q, "")
	}
	if entry.Namespace == "" {
		return
	}
	_, isPod := entry.Object.(*corev1.Pod)
	mayChangeUsage := isPod || hasLoad(change.Before) || hasLoad(change.After)
	for scaler := range loop.List[*autoscaler](q, entry.Namespace) {
		if mayChangeUsage || scaler.Spec.ScaleTargetRef.Name == entry.Name {
			q.Add(loop.Key[*autoscaler](scaler.Namespace, scaler.Name))
		}
	}
}

func hasLoad(entry *store.Entry) bool {
	return entry != nil && entry.Object.GetAnnotations()[usage.Load] != ""
}

// pass is one look at an autoscaler, whose status it changes.
type pass struct {
	*loop.Run
	autoscaler *autoscaler
	stored     *autoscalingv2.HorizontalPodAutoscalerStatus
	memory     *memory
	others     memories
	// current is the target's size.
	current int32
	// isResting says that the last change of size is too recent for another.
	isResting bool
	// warnings become Events only with a new status, or each change of any Pod would repeat them.
	warnings [][2]string
}

func (p *pass) sync(old *autoscaler) error {
	status := &p.autoscaler.Status
	// A new spec is acted on at once, as upstream does.
	p.isResting = status.LastScaleTime != nil && ptr.Deref(status.ObservedGeneration, 0) == old.Generation &&
		p.Now.Sub(status.LastScaleTime.Time).Abs() < period
	err := p.look()
	if !equality.Semantic.DeepEqual(old.Status, *status) {
		for _, warning := range p.warnings {
			p.Warn(old, warning[0], "%s", warning[1])
		}
	}
	return cmp.Or(err, loop.UpdateStatus(p.Run, old, p.autoscaler))
}

func (p *pass) look() error {
	spec, status := &p.autoscaler.Spec, &p.autoscaler.Status
	target, err := p.findTarget()
	if err != nil {
		p.memory.withdraw(p.Now.Unix())
		p.warn("FailedGetScale", err)
		p.set(autoscalingv2.AbleToScale, false, "FailedGetScale", "the HPA controller was unable to get the target's current scale: "+err.Error())
		return nil
	}
	if p.current = target.Spec.Replicas; p.memory.Recommended == nil {
		// So a new autoscaler takes nothing away in its first window.
		p.memory.Recommended = map[int32]int64{p.current: p.Now.Unix()}
	}
	p.set(autoscalingv2.AbleToScale, true, "SucceededGetScale", "the HPA controller was able to get the target's current scale")
	status.ObservedGeneration, status.CurrentReplicas, status.CurrentMetrics = new(p.autoscaler.Generation), p.current, nil

	desired, why := min(max(p.current, p.fewest()), spec.MaxReplicas), ""
	switch {
	case p.current == 0:
		desired = 0
		p.memory.withdraw(p.Now.Unix())
		p.set(autoscalingv2.ScalingActive, false, "ScalingDisabled", "scaling is disabled since the replica count of the target is zero")
	case desired < p.current:
		why = "Current number of replicas above Spec.MaxReplicas"
	case desired > p.current:
		why = "Current number of replicas below Spec.MinReplicas"
	default:
		proposed, err := p.propose(target.Status.Selector)
		if err != nil {
			p.memory.withdraw(p.Now.Unix())
			p.warn("FailedComputeMetricsReplicas", err)
			return nil
		}
		if desired, why = p.restrain(proposed.replicas), "All metrics below target"; proposed.replicas > p.current {
			why = proposed.metric + " above target"
		}
	}
	if desired != p.current && (!p.isResting || p.Reached(status.LastScaleTime.Add(period))) {
		if err := p.rescale(target, desired, why); err != nil {
			return err
		}
	}
	status.DesiredReplicas = desired
	return nil
}

func (p *pass) fewest() int32 { return ptr.Deref(p.autoscaler.Spec.MinReplicas, 1) }

func (p *pass) rescale(target *target, size int32, why string) error {
	if err := target.resize(p.Run, size); err != nil {
		p.Warn(p.autoscaler, "FailedRescale", "New size: %d; reason: %s; error: %v", size, why, err)
		p.set(autoscalingv2.AbleToScale, false, "FailedUpdateScale", "the HPA controller was unable to update the target scale: "+err.Error())
		return err
	}
	p.Normal(p.autoscaler, "SuccessfulRescale", "New size: %d; reason: %s", size, why)
	p.set(autoscalingv2.AbleToScale, true, "SucceededRescale", fmt.Sprintf("the HPA controller was able to update the target scale to %d", size))
	p.set(autoscalingv2.ScaledToZero, false, "NotScaledToZero", "the HPA controller did not scale the workload to zero")
	p.autoscaler.Status.LastScaleTime = &p.Now
	if p.autoscaler.Spec.Behavior != nil {
		p.memory.Steps = append(p.memory.Steps, step{p.Now.Unix(), size - p.current})
	}
	return nil
}

func (p *pass) warn(reason string, err error) {
	p.warnings = append(p.warnings, [2]string{reason, err.Error()})
}

// set takes the time of a transition from the stored status, since a pass may set one condition several times.
func (p *pass) set(kind autoscalingv2.HorizontalPodAutoscalerConditionType, holds bool, reason, message string) {
	condition := autoscalingv2.HorizontalPodAutoscalerCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: p.Now}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	for _, stored := range p.stored.Conditions {
		if stored.Type == kind && stored.Status == condition.Status {
			condition.LastTransitionTime = stored.LastTransitionTime
		}
	}
	conditions := &p.autoscaler.Status.Conditions
	if i := slices.IndexFunc(*conditions, func(other autoscalingv2.HorizontalPodAutoscalerCondition) bool { return other.Type == kind }); i >= 0 {
		(*conditions)[i] = condition
	} else {
		*conditions = append(*conditions, condition)
	}
}
