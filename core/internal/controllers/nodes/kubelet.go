package nodes

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// simulateAnnotation chooses what a Pod's containers seem to do.
const simulateAnnotation = "kubepen/simulate"

const (
	run            = "run"
	unready        = "unready"
	succeed        = "succeed"
	fail           = "fail"
	crashLoop      = "crash-loop"
	imagePullError = "image-pull-error"
	// manual leaves the Pod's status to the user.
	manual = "manual"
)

var behaviours = []string{run, unready, succeed, fail, crashLoop, imagePullError, manual}

var podRange = netip.MustParsePrefix("10.244.0.0/14")

// addresses hands out Pod addresses in turn, so that one is not reused at once.
type addresses struct {
	taken loop.Index[string]
	last  netip.Addr
}

func (a *addresses) next() (string, error) {
	for range 1 << (32 - podRange.Bits()) {
		if a.last = a.last.Next(); !podRange.Contains(a.last) {
			a.last = podRange.Addr()
		}
		if host := a.last.As4()[3]; host > 1 && host < 255 && len(a.taken[a.last.String()]) == 0 {
			return a.last.String(), nil
		}
	}
	return "", fmt.Errorf("no address is left in %s", podRange)
}

// kubelet is one sync of a Pod on a ready Node. Each moves it one stage on, so that watchers see every stage.
type kubelet struct {
	*loop.Run
	// pod is a copy, whose status is stored at the end.
	pod       *corev1.Pod
	behaviour string
}

func kubelets(podsOfNode loop.Notice) loop.Controller {
	pool := &addresses{taken: loop.Index[string]{}}
	track := loop.Track(pool.taken, func(pod *corev1.Pod) []string {
		if pod.Status.PodIP == "" {
			return nil
		}
		return []string{pod.Status.PodIP}
	})
	controller := loop.For(kubeletName, func(r *loop.Run, old *corev1.Pod) error {
		node := loop.Get[*corev1.Node](r, "", old.Spec.NodeName)
		switch {
		case node == nil || old.Annotations[simulateAnnotation] == manual && old.DeletionTimestamp == nil:
			return nil
		case conditionOf(node, corev1.NodeReady) != corev1.ConditionTrue:
			return markUnready(r, old)
		case podapi.IsPodTerminal(old) && old.DeletionTimestamp != nil:
			return removeNow(r, old)
		case podapi.IsPodTerminal(old):
			return nil
		}
		k := kubelet{r, old.DeepCopy(), behaviourOf(old)}
		if err := k.advance(node, pool); err != nil {
			return err
		}
		return loop.UpdateStatus(r, old, k.pod)
	}, track, podsOfNode)
	controller.Manager = kubeletName
	return controller
}

func markUnready(r *loop.Run, old *corev1.Pod) error {
	if !podapi.IsPodReady(old) {
		return nil
	}
	pod := old.DeepCopy()
	SetPodCondition(r, pod, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
	r.Warn(pod, "NodeNotReady", "Node is not ready")
	return loop.UpdateStatus(r, old, pod)
}

func isOfJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "Job"
}

func behaviourOf(pod *corev1.Pod) string {
	if asked, has := pod.Annotations[simulateAnnotation]; has {
		return asked
	}
	if isOfJob(pod) {
		return succeed
	}
	return run
}

func (k kubelet) advance(node *corev1.Node, pool *addresses) (err error) {
	status, deadline := &k.pod.Status, k.pod.Spec.ActiveDeadlineSeconds
	until, isLimited := toleratedUntil(k.pod, node)
	switch {
	case k.pod.DeletionTimestamp != nil && isOfJob(k.pod):
		k.kill(sigterm)
	case k.pod.DeletionTimestamp != nil:
		k.kill(0)
	case !slices.Contains(behaviours, k.behaviour):
		return fmt.Errorf("the annotation %s is %q, and must be one of %s", simulateAnnotation, k.behaviour, strings.Join(behaviours, ", "))
	case status.StartTime == nil && isLimited && !until.After(k.Now.Time):
		return nil
	case status.StartTime == nil:
		status.StartTime, status.Phase = &k.Now, corev1.PodPending
		if address := addressOf(node); address != "" {
			status.HostIP, status.HostIPs = address, []corev1.HostIP{{IP: address}}
		}
		k.eachContainer(k.await)
	case deadline != nil && k.Reached(status.StartTime.Add(time.Duration(*deadline)*time.Second)):
		k.kill(sigterm)
		status.Reason, status.Message = "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"
		k.event(k.Normal(k.pod, status.Reason, "%s", status.Message), "")
	default:
		if status.PodIP == "" {
			if status.PodIP = status.HostIP; !k.pod.Spec.HostNetwork || status.HostIP == "" {
				status.PodIP, err = pool.next()
			}
			status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
		}
		k.runContainers()
	}
	k.setConditions()
	return err
}

// event makes an Event the kubelet's.
func (k kubelet) event(event *corev1.Event, fieldPath string) {
	event.InvolvedObject.FieldPath, event.Source.Host, event.ReportingInstance = fieldPath, k.pod.Spec.NodeName, k.pod.Spec.NodeName
}

func (k kubelet) setConditions() {
	status := &k.pod.Status
	status.ObservedGeneration = k.pod.Generation
	set := func(kind corev1.PodConditionType, holds bool, reason, message string) {
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, Message: message}
		if holds {
			condition = corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue}
		}
		SetPodCondition(k.Run, k.pod, condition)
	}
	var incomplete, waiting, gates []string
	for _, container := range status.InitContainerStatuses {
		if container.State.Waiting != nil {
			incomplete = append(incomplete, container.Name)
		}
	}
	for _, container := range status.ContainerStatuses {
		if !container.Ready {
			waiting = append(waiting, container.Name)
		}
	}
	for _, gate := range k.pod.Spec.ReadinessGates {
		if _, condition := podapi.GetPodCondition(status, gate.ConditionType); condition == nil {
			gates = append(gates, fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType))
		} else if condition.Status != corev1.ConditionTrue {
			gates = append(gates, fmt.Sprintf("the status of pod readiness gate %q is not \"True\", but %s", gate.ConditionType, condition.Status))
		}
	}
	reason, message := "ContainersNotReady", fmt.Sprintf("containers with unready status: %s", waiting)
	switch status.Phase {
	case corev1.PodSucceeded:
		reason, message = "PodCompleted", ""
	case corev1.PodFailed:
		reason, message = "PodFailed", ""
	}
	set(corev1.PodReadyToStartContainers, status.PodIP != "" && !podapi.IsPodTerminal(k.pod), "", "")
	set(corev1.PodInitialized, len(incomplete) == 0, "ContainersNotInitialized", fmt.Sprintf("containers with incomplete status: %s", incomplete))
	if len(waiting) > 0 {
		set(corev1.PodReady, false, reason, message)
	} else {
		set(corev1.PodReady, len(gates) == 0, "ReadinessGatesNotReady", strings.Join(gates, ", "))
	}
	set(corev1.ContainersReady, len(waiting) == 0, reason, message)
	set(corev1.PodScheduled, true, "", "")
	// A kubelet lists the conditions of others first.
	own := []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled}
	slices.SortStableFunc(status.Conditions, func(a, b corev1.PodCondition) int { return slices.Index(own, a.Type) - slices.Index(own, b.Type) })
}
