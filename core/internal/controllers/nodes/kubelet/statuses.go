package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

// container is one of a Pod's containers, with its status to be changed in place.
type container struct {
	*corev1.ContainerStatus
	spec *corev1.Container
	// list is the field of the Pod's spec that it is in.
	list string
}

const initList, mainList, ephemeralList = "initContainers", "containers", "ephemeralContainers"

func (c container) isSidecar() bool {
	return c.list == initList && podapi.IsRestartableInitContainer(c.spec)
}

func (c container) hasRun() bool {
	return c.State.Waiting == nil || c.LastTerminationState.Terminated != nil
}

func (c container) hasSucceeded() bool {
	return c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
}

// isInitialized reports whether an init container lets the next one start.
func (c container) isInitialized() bool {
	if c.isSidecar() {
		return ptr.Deref(c.Started, false)
	}
	return c.hasSucceeded()
}

func (c container) isWaitingFor(reason string) bool {
	return c.State.Waiting != nil && c.State.Waiting.Reason == reason
}

func (c container) become(state corev1.ContainerState) {
	c.State, c.Ready = state, false
	if c.list != ephemeralList {
		c.Started = new(state.Running != nil)
	}
}

func (c container) wait(reason, message string) {
	c.become(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

// note records an Event about one container.
func (w worker) note(c container, kind, reason, format string, args ...any) {
	event := w.record(w.Normal(w.pod, reason, format, args...))
	event.Type, event.InvolvedObject.FieldPath = kind, fmt.Sprintf("spec.%s{%s}", c.list, c.Name)
}

// recordNotes records the Events that the containers' probes and hooks have given rise to.
func (w worker) recordNotes() {
	for _, note := range w.sandbox.Notes {
		for _, c := range w.listContainers() {
			if c.Name == note.Container {
				w.note(c, note.Type, note.Reason, "%s", note.Message)
			}
		}
	}
}

// listContainers gives the Pod one status for each of its containers, and returns them in the spec's order.
// Only the statuses of init containers are stored in that order: the others go by name.
func (w worker) listContainers() (all []container) {
	add := func(list string, specs []corev1.Container, stored *[]corev1.ContainerStatus) {
		var statuses []corev1.ContainerStatus
		for _, spec := range specs {
			status, _ := podapi.GetContainerStatus(*stored, spec.Name)
			status.Name = spec.Name
			statuses = append(statuses, status)
		}
		if *stored = statuses; list != initList {
			slices.SortFunc(statuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
		}
		for i := range specs {
			at, _ := podapi.GetIndexOfContainerStatus(statuses, specs[i].Name)
			c := container{&statuses[at], &specs[i], list}
			w.describe(c)
			all = append(all, c)
		}
	}
	var ephemeral []corev1.Container
	for _, spec := range w.pod.Spec.EphemeralContainers {
		ephemeral = append(ephemeral, corev1.Container(spec.EphemeralContainerCommon))
	}
	add(initList, w.pod.Spec.InitContainers, &w.pod.Status.InitContainerStatuses)
	add(mainList, w.pod.Spec.Containers, &w.pod.Status.ContainerStatuses)
	add(ephemeralList, ephemeral, &w.pod.Status.EphemeralContainerStatuses)
	return all
}

// describe fills in what a status has before its container exists.
func (w worker) describe(c container) {
	switch {
	case c.State != corev1.ContainerState{}:
	case len(w.pod.Spec.InitContainers) > 0:
		c.wait("PodInitializing", "")
	default:
		c.wait("ContainerCreating", "")
	}
	if !c.hasRun() {
		c.Image = c.spec.Image
	}
	c.VolumeMounts = nil
	for _, mount := range c.spec.VolumeMounts {
		status := corev1.VolumeMountStatus{Name: mount.Name, MountPath: mount.MountPath, ReadOnly: mount.ReadOnly}
		if mount.ReadOnly {
			status.RecursiveReadOnly = new(corev1.RecursiveReadOnlyDisabled)
			if ptr.Deref(mount.RecursiveReadOnly, corev1.RecursiveReadOnlyDisabled) != corev1.RecursiveReadOnlyDisabled {
				status.RecursiveReadOnly = new(corev1.RecursiveReadOnlyEnabled)
			}
		}
		c.VolumeMounts = append(c.VolumeMounts, status)
	}
}

// fullName is how a kubelet's messages name the Pod.
func (w worker) fullName() string {
	return fmt.Sprintf("%s_%s(%s)", w.pod.Name, w.pod.Namespace, w.pod.UID)
}

func (w worker) securityOf(c container) (shared corev1.PodSecurityContext, own corev1.SecurityContext) {
	return ptr.Deref(w.pod.Spec.SecurityContext, shared), ptr.Deref(c.spec.SecurityContext, own)
}

// userOf returns whom a container runs as. What the spec leaves to the image is taken to be root.
func (w worker) userOf(c container) *corev1.ContainerUser {
	shared, own := w.securityOf(c)
	user := &corev1.LinuxContainerUser{UID: ptr.Deref(own.RunAsUser, ptr.Deref(shared.RunAsUser, 0)), GID: ptr.Deref(own.RunAsGroup, ptr.Deref(shared.RunAsGroup, 0))}
	groups := append([]int64{user.GID, ptr.Deref(shared.FSGroup, user.GID)}, shared.SupplementalGroups...)
	slices.Sort(groups)
	user.SupplementalGroups = slices.Compact(groups)
	return &corev1.ContainerUser{Linux: user}
}
