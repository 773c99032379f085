// Package kubelet owns the status of the Pods on ready Nodes. It keeps the real kubelet's rules, and runs no image:
// a container does what its script does, in package containers, or else what process.go says.
package kubelet

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/containers"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
	"github.com/kubepen/kubepen/core/internal/podspec"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Name is the source of the kubelet's Events, and its field manager.
const Name = "kubelet"

// User returns whom a Node's kubelet signs in as.
func User(node string) user.Info {
	return &user.DefaultInfo{Name: "system:node:" + node, Groups: []string{user.NodesGroup, user.AllAuthenticated}}
}

// Sign makes an Event that of a Node's kubelet.
func Sign(event *corev1.Event, node string) {
	event.Source = corev1.EventSource{Component: Name, Host: node}
	event.ReportingController, event.ReportingInstance = Name, node
}

// machines is what the kubelets know of the Pods that they have admitted, by Node.
type machines struct {
	runtime   *containers.Runtime
	admitted  loop.Index[string]
	allocated placement.Usage
	// deferred holds those whose resize waits for room.
	deferred  loop.Index[string]
	addresses addresses
}

// worker is one sync of a Pod on a ready Node. Each moves it one stage on, so that watchers see every stage.
// Its Now is the sandbox's time, which is behind the clock while a Pod catches up with it.
type worker struct {
	*loop.Run
	*machines
	node *corev1.Node
	// pod is a copy, whose status is stored at the end.
	pod     *corev1.Pod
	sandbox *containers.Sandbox
	rules   podspec.ImageRules
}

// Controller returns the kubelets of all Nodes. The Notice queues a Node's Pods when it changes.
func Controller(runtime *containers.Runtime, podsOfNode loop.Notice) loop.Controller {
	m := &machines{runtime, loop.Index[string]{}, placement.Usage{}, loop.Index[string]{}, newAddresses()}
	starting := loop.Index[store.Key]{}
	onClaim := loop.On(func(q loop.Queue, claim *corev1.PersistentVolumeClaim) {
		for _, pod := range starting[loop.Key[*corev1.PersistentVolumeClaim](claim.Namespace, claim.Name)] {
			q.Add(pod.Key)
		}
	})
	controller := loop.For(Name, m.sync, podsOfNode, loop.Track(starting, awaitedClaims), onClaim,
		loop.Track(m.admitted, func(pod *corev1.Pod) []string { return placement.KeyIf(hostOf(pod) != "", hostOf(pod)) }),
		loop.Track(m.deferred, func(pod *corev1.Pod) []string {
			return placement.KeyIf(placement.PodCondition(pod, corev1.PodResizePending) != nil, hostOf(pod))
		}),
		m.allocated.Track(hostOf, allocationOf, m.retryResizes),
		loop.Track(m.addresses.taken, addressesOf), loop.OnChange(m.addresses.notice),
		onAwaited(), onRules, func(q loop.Queue, change store.Change) { runtime.Notice(q.View(), change) },
	)
	controller.Manager, controller.Woken = Name, runtime.Woken
	return controller
}

// hostOf returns the Node that has admitted a Pod and still holds it, or is empty.
func hostOf(pod *corev1.Pod) string {
	if pod.Status.StartTime == nil || podapi.IsPodTerminal(pod) {
		return ""
	}
	return pod.Spec.NodeName
}

func (m *machines) sync(r *loop.Run, old *corev1.Pod) error {
	node, isDeleted := loop.Get[*corev1.Node](r, "", old.Spec.NodeName), old.DeletionTimestamp != nil
	rules := podspec.ImageRulesOf(r.View())
	if !placement.IsReady(node) || !isDeleted && (podapi.IsPodTerminal(old) || rules.IsManual(old)) {
		return nil
	}
	if r.Client.User = User(node.Name); podapi.IsPodTerminal(old) {
		return placement.RemoveNow(r, old)
	}
	w := worker{r, m, node, old.DeepCopy(), m.runtime.Open(r, old), rules}
	defer w.sandbox.Close()
	r.Now.Time = w.sandbox.Advance(r.Now.Time)
	if err := w.advance(); err != nil {
		return err
	}
	w.recordNotes()
	revision := r.View().Revision
	err := r.Retract(loop.UpdateStatus(r, old, w.pod))
	if err != nil || r.View().Revision != revision {
		// The next stage belongs to the same moment.
		w.sandbox.PauseAt(r.Now.Time)
	}
	if next := w.sandbox.Next(); err == nil {
		if w.sandbox.Notes = nil; !next.IsZero() {
			r.Reached(next)
		}
	}
	return err
}

// hasReached is Reached for a time at which the Pod's containers must be as they were then.
func (w worker) hasReached(due time.Time) (hasCome bool) {
	if hasCome = w.Reached(due); !hasCome {
		w.sandbox.PauseAt(due)
	}
	return hasCome
}

func (w worker) advance() error {
	status, deadline := &w.pod.Status, w.pod.Spec.ActiveDeadlineSeconds
	if err := podspec.CheckAnnotation(w.pod); err != nil && w.pod.DeletionTimestamp == nil {
		return err
	}
	switch {
	case w.pod.DeletionTimestamp != nil:
		w.terminate()
	case status.StartTime == nil:
		if !w.admit() {
			return nil
		}
	case deadline != nil && w.hasReached(status.StartTime.Add(time.Duration(*deadline)*time.Second)):
		const reason, message = "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"
		if w.terminate() {
			w.record(w.Normal(w.pod, reason, message))
			status.Phase, status.Reason, status.Message = corev1.PodFailed, reason, message
		}
	case !w.prepare():
		w.resize()
	default:
		if err := w.connect(); err != nil {
			return err
		}
		w.resize()
		w.runContainers()
	}
	w.reportResources()
	w.setConditions()
	return nil
}

func (w worker) record(event *corev1.Event) *corev1.Event {
	Sign(event, w.node.Name)
	return event
}
