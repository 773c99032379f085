// Package containers owns what is inside a cluster's simulated containers: their processes, probes, hooks and logs.
// It stands where a container runtime stands, so the kubelet tells it what to start and stop, and reads what became of it.
//
// All of it is in memory. A Pod's status says what ran and when, and a script repeats its output, so a cluster that is
// opened again rebuilds its containers by running them again.
package containers

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/podspec"
	"github.com/kubepen/kubepen/core/internal/store"
)

var pods = corev1.Resource("pods")

// Runtime holds one cluster's containers. It is safe for concurrent use.
type Runtime struct {
	Volumes *podspec.Volumes
	poke    func()
	closed  chan struct{}
	close   func()

	// mu is never held while a sandbox is locked.
	mu        sync.Mutex
	sandboxes map[types.UID]*Sandbox
	// kept is how many sandboxes the last sweep left.
	kept  int
	woken []store.Key
}

// NewRuntime returns a runtime that calls poke, from any goroutine, when Woken has something to return.
func NewRuntime(poke func()) *Runtime {
	closed := make(chan struct{})
	return &Runtime{
		Volumes: podspec.NewVolumes(), poke: poke, closed: closed, close: sync.OnceFunc(func() { close(closed) }), sandboxes: map[types.UID]*Sandbox{},
	}
}

type runtimeKey struct{}

// Bind returns a context whose requests reach these containers.
func (r *Runtime) Bind(ctx context.Context) context.Context {
	return context.WithValue(ctx, runtimeKey{}, r)
}

// Of returns the runtime that ctx is bound to.
func Of(ctx context.Context) *Runtime { return ctx.Value(runtimeKey{}).(*Runtime) }

// Done is closed once the cluster is.
func (r *Runtime) Done() <-chan struct{} { return r.closed }

// Close ends every container, and every connection to one.
func (r *Runtime) Close() {
	r.close()
	r.Clear()
}

// Clear forgets every container.
func (r *Runtime) Clear() { r.drop(func(*Sandbox) bool { return true }) }

func (r *Runtime) drop(isGone func(*Sandbox) bool) {
	r.mu.Lock()
	gone := slices.DeleteFunc(slices.Collect(maps.Values(r.sandboxes)), func(s *Sandbox) bool { return !isGone(s) })
	for _, s := range gone {
		delete(r.sandboxes, s.uid)
	}
	r.kept = len(r.sandboxes)
	r.mu.Unlock()
	for _, s := range gone {
		s.halt()
	}
}

// Notice is given every change of a cluster that has kubelets.
func (r *Runtime) Notice(view store.View, change store.Change) {
	if change.Before != nil && change.After != nil && change.Before.Resource == pods && change.Cause.RewindsTo != 0 {
		// What ran is ahead of the Pod's status, and is built again from that.
		r.Notice(view, store.Change{Revision: change.Revision, Before: change.Before, Cause: change.Cause})
	}
	r.Volumes.Notice(view, change)
	if change.Before == nil || change.Before.Resource != pods {
		return
	}
	uid := change.Before.Object.GetUID()
	isGone := change.After == nil || change.After.Object.GetUID() != uid
	r.mu.Lock()
	s := r.sandboxes[uid]
	if isGone {
		delete(r.sandboxes, uid)
	}
	r.mu.Unlock()
	if s != nil && (isGone || podapi.IsPodTerminal(change.After.Object.(*corev1.Pod))) {
		s.halt()
	}
}

// Woken takes the Pods in which something has happened that no change and no time accounts for.
func (r *Runtime) Woken() (keys []store.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	keys, r.woken = r.woken, nil
	return keys
}

func (r *Runtime) wake(key store.Key) {
	defer r.poke()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.woken, key) {
		r.woken = append(r.woken, key)
	}
}

// Open returns a Pod's sandbox, locked, with a container for each run that the Pod's status tells of.
func (r *Runtime) Open(ctx context.Context, pod *corev1.Pod) *Sandbox {
	view := store.ViewOf(ctx)
	r.mu.Lock()
	s, isCrowded := r.sandboxes[pod.UID], len(r.sandboxes) > 2*r.kept+16
	if s == nil {
		s = &Sandbox{runtime: r, uid: pod.UID, key: store.Key{Resource: pods, Namespace: pod.Namespace, Name: pod.Name}, revision: view.Revision}
		r.sandboxes[pod.UID] = s
	}
	r.mu.Unlock()
	if isCrowded {
		// In a mode without kubelets no Notice tells of a deletion.
		r.drop(func(other *Sandbox) bool {
			entry := view.Get(other.key)
			return other != s && other.revision <= view.Revision && (entry == nil || entry.Object.GetUID() != other.uid)
		})
	}
	s.mu.Lock()
	s.recover(ctx, pod)
	return s
}
