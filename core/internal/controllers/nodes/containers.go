package nodes

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
)

// sigterm is the exit code of a process that is stopped before its work is done.
const sigterm = 143

// container is one of a Pod's containers, with its status to be changed in place.
type container struct {
	*corev1.ContainerStatus
	spec *corev1.Container
	// list is the field of the Pod's spec that it is in.
	list string
}

const initList, mainList, ephemeralList = "initContainers", "containers", "ephemeralContainers"

func (c container) path() string { return fmt.Sprintf("spec.%s{%s}", c.list, c.Name) }

// eachContainer first gives the Pod one status for each of its containers.
func (k kubelet) eachContainer(visit func(container)) {
	each := func(list string, specs []corev1.Container, old []corev1.ContainerStatus) (statuses []corev1.ContainerStatus) {
		for _, spec := range specs {
			status := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(false)}
			if i := slices.IndexFunc(old, func(other corev1.ContainerStatus) bool { return other.Name == spec.Name }); i >= 0 {
				status = old[i]
			}
			visit(container{&status, &spec, list})
			statuses = append(statuses, status)
		}
		return statuses
	}
	var ephemeral []corev1.Container
	for _, spec := range k.pod.Spec.EphemeralContainers {
		ephemeral = append(ephemeral, corev1.Container(spec.EphemeralContainerCommon))
	}
	status := &k.pod.Status
	status.InitContainerStatuses = each(initList, k.pod.Spec.InitContainers, status.InitContainerStatuses)
	status.ContainerStatuses = each(mainList, k.pod.Spec.Containers, status.ContainerStatuses)
	status.EphemeralContainerStatuses = each(ephemeralList, ephemeral, status.EphemeralContainerStatuses)
}

func (c container) wait(reason, message string) {
	c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	c.Ready, c.Started = false, new(false)
}

func (k kubelet) await(c container) {
	if len(k.pod.Spec.InitContainers) > 0 {
		c.wait("PodInitializing", "")
	} else {
		c.wait("ContainerCreating", "")
	}
}

// start leaves a running container alone, unless its image has changed.
func (k kubelet) start(c container) {
	if c.list != ephemeralList {
		c.AllocatedResources, c.Resources = c.spec.Resources.Requests, &c.spec.Resources
	}
	if c.State.Running != nil {
		if c.Image == c.spec.Image {
			return
		}
		k.event(k.Normal(k.pod, "Killing", "Container %s definition changed, will be restarted", c.Name), c.path())
		k.exit(c, 0)
		c.LastTerminationState = c.State
	}
	if c.LastTerminationState.Terminated != nil {
		c.RestartCount++
	}
	c.State, c.Started = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: k.Now}}, new(true)
	c.Image, c.ImageID = c.spec.Image, fmt.Sprintf("simulated://sha256:%x", sha256.Sum256([]byte(c.spec.Image)))
	c.ContainerID = fmt.Sprintf("simulated://%x", sha256.Sum256(fmt.Append(nil, k.pod.UID, c.Name, c.RestartCount)))
	k.event(k.Normal(k.pod, "Pulled", "Container image %q already present on machine and can be accessed by the pod", c.Image), c.path())
	k.event(k.Normal(k.pod, "Created", "Container created"), c.path())
	k.event(k.Normal(k.pod, "Started", "Container started"), c.path())
}

func (k kubelet) exit(c container, code int32) {
	ended := &corev1.ContainerStateTerminated{ExitCode: code, Reason: "Completed", StartedAt: c.State.Running.StartedAt, FinishedAt: k.Now, ContainerID: c.ContainerID}
	if code != 0 {
		ended.Reason = "Error"
	}
	c.State, c.Ready, c.Started = corev1.ContainerState{Terminated: ended}, false, new(false)
}

// end finishes the Pod. It has succeeded if each of its main containers was running, and exits with zero.
func (k kubelet) end(code int32) {
	k.pod.Status.Phase = corev1.PodSucceeded
	k.eachContainer(func(c container) {
		if c.list == mainList && (code != 0 || c.State.Running == nil) {
			k.pod.Status.Phase = corev1.PodFailed
		}
		switch {
		case c.State.Running != nil && c.list == mainList:
			k.exit(c, code)
		case c.State.Running != nil:
			k.exit(c, 0)
		case c.State == corev1.ContainerState{}:
			k.await(c)
		}
	})
}

func (k kubelet) kill(code int32) {
	k.eachContainer(func(c container) {
		if c.State.Running != nil {
			k.event(k.Normal(k.pod, "Killing", "Stopping container %s", c.Name), c.path())
		}
	})
	k.end(code)
}

func (k kubelet) runContainers() {
	isRunning := slices.ContainsFunc(k.pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.State.Running != nil })
	policy, code := k.pod.Spec.RestartPolicy, int32(1)
	if k.behaviour == succeed {
		code = 0
	}
	exits := k.behaviour == succeed || k.behaviour == fail || k.behaviour == crashLoop
	restarts := policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && code != 0
	// An owner that made a Pod to end would replace it without end, so such a Pod is restarted in place.
	loops := exits && restarts && (k.behaviour == crashLoop || !isRunning && metav1.GetControllerOfNoCopy(k.pod) != nil)
	if exits && !loops && isRunning {
		k.end(code)
		return
	}
	if k.behaviour != imagePullError {
		k.pod.Status.Phase = corev1.PodRunning
	}
	k.eachContainer(func(c container) {
		switch {
		case c.list == mainList && k.behaviour == imagePullError:
			k.failToPull(c)
		case c.list == mainList && loops:
			k.crash(c, code)
		case c.list == mainList:
			k.start(c)
			c.Ready = k.behaviour != unready && (!exits || code == 0)
		case c.State.Terminated != nil:
		default:
			k.start(c)
			if c.list == initList && !podapi.IsRestartableInitContainer(c.spec) {
				k.exit(c, 0)
			}
			c.Ready = c.list == initList
		}
	})
}

func (k kubelet) failToPull(c container) {
	message := fmt.Sprintf("Back-off pulling image %q", c.spec.Image)
	if c.State.Waiting == nil || c.State.Waiting.Message != message {
		k.event(k.Warn(k.pod, "Failed", "Failed to pull image %q: simulated by the annotation %s", c.spec.Image, simulateAnnotation), c.path())
		k.event(k.Normal(k.pod, "BackOff", "%s", message), c.path())
	}
	c.wait("ImagePullBackOff", message)
}

// crash keeps a container in back-off, and counts the restarts that the clock has brought since the last.
func (k kubelet) crash(c container, code int32) {
	const first, longest = 10 * time.Second, 5 * time.Minute
	restarts := c.RestartCount
	if c.State.Waiting == nil || c.State.Waiting.Reason != "CrashLoopBackOff" || c.LastTerminationState.Terminated == nil {
		k.start(c)
		k.exit(c, code)
		c.LastTerminationState, c.RestartCount = c.State, restarts+1
	}
	last := c.LastTerminationState.Terminated
	delay := func() time.Duration { return min(first<<min(max(c.RestartCount-1, 0), 5), longest) }
	for !last.FinishedAt.Add(delay()).After(k.Now.Time) {
		times := time.Duration(1)
		if delay() == longest {
			times = k.Now.Sub(last.FinishedAt.Time) / longest
		}
		last.FinishedAt = metav1.NewTime(last.FinishedAt.Add(times * delay()))
		last.StartedAt, c.RestartCount = last.FinishedAt, c.RestartCount+int32(times)
	}
	k.Reached(last.FinishedAt.Add(delay()))
	pod := fmt.Sprintf("%s_%s(%s)", k.pod.Name, k.pod.Namespace, k.pod.UID)
	c.wait("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", delay(), c.Name, pod))
	if c.RestartCount != restarts {
		k.event(k.Warn(k.pod, "BackOff", "Back-off restarting failed container %s in pod %s", c.Name, pod), c.path())
	}
}
