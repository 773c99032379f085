package containers

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/podspec"
	"github.com/kubepen/kubepen/core/internal/store"
)

// recover adds the runs that a Pod's status tells of and the sandbox lacks, and runs their scripts again up to now.
func (s *Sandbox) recover(ctx context.Context, pod *corev1.Pod) {
	now := store.Now(ctx).Truncate(time.Second)
	var first time.Time
	for spec := range podapi.ContainerIter(&pod.Spec, podapi.AllContainers) {
		status, _ := statusOf(pod, spec.Name)
		for i, state := range [...]corev1.ContainerState{status.LastTerminationState, status.State} {
			var started, until time.Time
			id := status.ContainerID
			if ended := state.Terminated; ended != nil && ended.ContainerID != "" {
				id, started, until = ended.ContainerID, ended.StartedAt.Time, earliest(ended.FinishedAt.Time, now)
			} else if state.Running != nil {
				started = state.Running.StartedAt.Time
			} else {
				continue
			}
			if s.Find(spec.Name, id) != nil {
				continue
			}
			failures := status.RestartCount
			if i == 0 && status.State.Waiting == nil {
				failures--
			}
			c := s.adopt(ctx, Config{ID: id, Pod: pod, Spec: new(*spec), Failures: failures, Started: earliest(started, now)})
			if c.until, first = until, earliest(first, c.config.Started); until.IsZero() && c.config.Behaviour.Name != podspec.Manual {
				c.addProbes(ctx, now)
				c.IsStarted, c.IsReady = ptr.Deref(status.Started, true), status.Ready
			}
		}
	}
	if !first.IsZero() {
		s.now = earliest(s.now, first)
		if reached := s.Advance(now); reached.Before(now) {
			s.PauseAt(reached)
		}
	}
}

func (s *Sandbox) adopt(ctx context.Context, config Config) *Container {
	view, pod := store.ViewOf(ctx), config.Pod
	rules := podspec.ImageRulesOf(view)
	var err error
	config.Given, err = s.runtime.Volumes.Prepare(ctx, pod, store.Get[*corev1.Node](view, corev1.Resource("nodes"), "", pod.Spec.NodeName), config.Spec, config.Started)
	if config.Behaviour = rules.Of(pod, config.Spec); !modes.Simulates(view) || rules.IsManual(pod) || len(pod.Status.ContainerStatuses) == 0 {
		config.Behaviour = podspec.Behaviour{Name: podspec.Manual}
	}
	c := s.newContainer(ctx, config)
	switch {
	case config.Behaviour.Name == podspec.Manual:
		c.log.say(config.Started, fmt.Sprintf("This log is simulated: Kubepen runs no containers, so %q has written nothing.", config.Spec.Name))
	case err != nil:
		c.explain(fmt.Sprintf("the cluster was opened again without what it started with: %v", err))
	default:
		c.interpret()
	}
	return c
}
