// Package scheduler owns the choice of a Node for each Pod. It keeps the rules of kube-scheduler's default profile.
package scheduler

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/kubepen/kubepen/core/internal/controllers/devices"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Controller returns the default scheduler.
func Controller() loop.Controller {
	s, notices := newScheduler()
	return loop.Controller{
		Component: corev1.DefaultSchedulerName, Manager: "kube-scheduler", Sync: s.sync, Notices: notices,
		User: &user.DefaultInfo{Name: user.KubeScheduler, Groups: []string{user.AllAuthenticated}},
	}
}

func (s *scheduler) sync(r *loop.Run, key store.Key) error {
	if key == everyWaiting || key == sociable {
		pods := loop.Only[*corev1.Pod](s.waiting[key])
		slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
			return cmp.Or(cmp.Compare(scheduling.PodPriority(b), scheduling.PodPriority(a)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
		})
		for _, pod := range pods {
			r.Add(loop.Key[*corev1.Pod](pod.Namespace, pod.Name))
		}
		return nil
	}
	pod := loop.Get[*corev1.Pod](r, key.Namespace, key.Name)
	if !isWaiting(pod) || !devices.AreClaimed(r, pod) {
		return nil
	}
	f := s.newFit(r, pod)
	switch chosen := f.choose(); {
	case chosen.node == nil:
		if err := refuse(r, pod, corev1.PodReasonUnschedulable, chosen.refusal, chosen.clearing.node); err != nil {
			return err
		}
		return chosen.clearing.carryOut(r, pod)
	case !f.storage.IsBound():
		// The nomination holds the Pod's place until its claims are bound, which queues it again.
		if err := nominate(r, pod, chosen.node.Name); err != nil {
			return err
		}
		return f.storage.Reserve(chosen.node)
	default:
		return bind(r, pod, chosen.node.Name)
	}
}

func nominate(r *loop.Run, old *corev1.Pod, node string) error {
	pod := old.DeepCopy()
	pod.Status.NominatedNodeName = node
	return loop.UpdateStatus(r, old, pod)
}

func bind(r *loop.Run, pod *corev1.Pod, node string) error {
	target, _ := r.Target(pod)
	target.Subresource = "binding"
	_, err := r.Client.Send(r, http.MethodPost, target, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}, Target: corev1.ObjectReference{Kind: "Node", Name: node},
	})
	if err != nil {
		return errors.Join(err, refuse(r, pod, corev1.PodReasonSchedulerError, `running Bind plugin "DefaultBinder": `+err.Error(), ""))
	}
	modernize(r.Normal(pod, "Scheduled", "Successfully assigned %s/%s to %s", pod.Namespace, pod.Name, node), "Binding")
	return nil
}

func refuse(r *loop.Run, old *corev1.Pod, reason, message, nominated string) error {
	if condition := placement.PodCondition(old, corev1.PodScheduled); condition == nil || condition.Message != message || reason == corev1.PodReasonSchedulerError {
		modernize(r.Warn(old, "FailedScheduling", "%s", message), "Scheduling")
	}
	pod := old.DeepCopy()
	pod.Status.NominatedNodeName = nominated
	placement.SetPodCondition(r, pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message})
	return r.Retract(loop.UpdateStatus(r, old, pod))
}

// modernize gives an Event the form of one that was written to events.k8s.io, as the real scheduler's are.
func modernize(event *corev1.Event, action string) {
	const longest, ellipsis = 1024, " ..."
	if len(event.Message) > longest {
		event.Message = event.Message[:longest-len(ellipsis)] + ellipsis
	}
	event.EventTime, event.Action, event.ReportingInstance = metav1.NewMicroTime(event.FirstTimestamp.Time), action, corev1.DefaultSchedulerName+"-kubepen"
	event.Source, event.FirstTimestamp, event.LastTimestamp, event.Count = corev1.EventSource{}, metav1.Time{}, metav1.Time{}, 0
}
