package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/control"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file finds the run that a request means, or refuses as the API server and the kubelet do.

// FindPod returns a stored Pod.
func FindPod(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	if pod := store.Get[*corev1.Pod](store.ViewOf(ctx), pods, namespace, name); pod != nil {
		return pod, nil
	}
	return nil, apierrors.NewNotFound(pods, name)
}

// Choose returns the name of the container that a request asks for, or of the only one.
func Choose(pod *corev1.Pod, asked string) (string, error) {
	var names []string
	for container := range podapi.ContainerIter(&pod.Spec, podapi.AllContainers) {
		names = append(names, container.Name)
	}
	switch {
	case asked == "" && len(pod.Spec.Containers) == 1:
		return pod.Spec.Containers[0].Name, nil
	case asked == "":
		return "", apierrors.NewBadRequest(fmt.Sprintf("a container name must be specified for pod %s, choose one of: %s", pod.Name, names))
	case !slices.Contains(names, asked):
		return "", apierrors.NewBadRequest(fmt.Sprintf("container %s is not valid for pod %s", asked, pod.Name))
	}
	return asked, nil
}

func statusesOf(pod *corev1.Pod) [3][]corev1.ContainerStatus {
	return [...][]corev1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses}
}

func statusOf(pod *corev1.Pod, name string) (corev1.ContainerStatus, bool) {
	for _, statuses := range statusesOf(pod) {
		if status, has := podapi.GetContainerStatus(statuses, name); has {
			return status, true
		}
	}
	return corev1.ContainerStatus{}, false
}

// isReported is false for a Pod on which no kubelet reports, as in a mode that has none.
func isReported(pod *corev1.Pod) bool {
	all := statusesOf(pod)
	return len(all[0])+len(all[1])+len(all[2]) > 0
}

// Running returns the run of a container, if that is running.
func Running(ctx context.Context, pod *corev1.Pod, name string) (*Container, error) {
	if status, _ := statusOf(pod, name); status.State.Running != nil {
		Of(ctx).Volumes.Authorize(ctx)
		s := Of(ctx).Open(ctx, pod)
		defer s.Close()
		if c := s.Find(name, status.ContainerID); c != nil && c.Ending == nil {
			return c, nil
		}
	}
	return nil, errors.New("container is not running")
}

// ReadLog returns a container's log. One that is followed ends with its run, or with ctx.
func ReadLog(ctx context.Context, pod *corev1.Pod, name string, options LogOptions) (io.Reader, error) {
	c, err := findLog(ctx, pod, name, options.Previous)
	if err != nil {
		return nil, err
	}
	// Without a kubelet nothing would ever end the run.
	options.Follow = options.Follow && modes.Simulates(store.ViewOf(ctx)) && isReported(pod) && !podapi.IsPodTerminal(pod)
	return c.newReader(ctx, options), nil
}

func findLog(ctx context.Context, pod *corev1.Pod, name string, previous bool) (*Container, error) {
	id, err := runWithLog(pod, name, previous)
	if err != nil {
		return nil, err
	}
	s := Of(ctx).Open(ctx, pod)
	defer s.Close()
	if c := s.Find(name, id); c != nil {
		return c, nil
	}
	var spec corev1.Container
	for declared := range podapi.ContainerIter(&pod.Spec, podapi.AllContainers) {
		if declared.Name == name {
			spec = *declared
		}
	}
	return s.adopt(ctx, Config{ID: id, Pod: pod, Spec: &spec, Started: ptr.Deref(pod.Status.StartTime, pod.CreationTimestamp).Time}), nil
}

// runWithLog returns the id of the run whose log is asked for.
func runWithLog(pod *corev1.Pod, name string, previous bool) (string, error) {
	refuse := func(state string) (string, error) {
		return "", apierrors.NewBadRequest(fmt.Sprintf("container %q in pod %q is %s", name, pod.Name, state))
	}
	status, has := statusOf(pod, name)
	hasLog := func(ended *corev1.ContainerStateTerminated) bool { return ended != nil && ended.ContainerID != "" }
	switch now, last := status.State, status.LastTerminationState.Terminated; {
	case !has && (isReported(pod) || pod.Status.Phase == corev1.PodFailed):
		return refuse("not available")
	case previous && !hasLog(last):
		return "", apierrors.NewBadRequest(fmt.Sprintf("previous terminated container %q in pod %q not found", name, pod.Name))
	case previous:
		return last.ContainerID, nil
	case !has:
		return "", nil
	case now.Running != nil:
		return status.ContainerID, nil
	case hasLog(now.Terminated):
		return now.Terminated.ContainerID, nil
	case hasLog(last):
		return last.ContainerID, nil
	case now.Terminated != nil || last != nil:
		return refuse("terminated")
	case now.Waiting == nil:
		return refuse("waiting to start - no logs yet")
	default:
		plain := map[string]string{"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}
		return refuse("waiting to start: " + cmp.Or(plain[now.Waiting.Reason], now.Waiting.Reason))
	}
}

// ServeAppend adds lines to a container's log.
func ServeAppend(w http.ResponseWriter, r *http.Request) {
	control.Answer(w, struct{}{}, appendLines(r))
}

func appendLines(r *http.Request) error {
	var body struct {
		Namespace string   `json:"namespace"`
		Pod       string   `json:"pod"`
		Container string   `json:"container"`
		Lines     []string `json:"lines"`
	}
	if r.Method != http.MethodPost {
		return control.WrongMethod(r, http.MethodPost)
	}
	if err := control.Read(r, &body); err != nil {
		return err
	}
	ctx := r.Context()
	pod, err := FindPod(ctx, cmp.Or(body.Namespace, corev1.NamespaceDefault), body.Pod)
	if err != nil {
		return err
	}
	name, err := Choose(pod, body.Container)
	if err != nil {
		return err
	}
	if pod.Spec.NodeName == "" {
		return apierrors.NewBadRequest(fmt.Sprintf("pod %s does not have a host assigned, and so has no log", pod.Name))
	}
	c, err := findLog(ctx, pod, name, false)
	if err != nil {
		return err
	}
	for _, text := range body.Lines {
		for one := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
			c.log.say(store.Now(ctx), one)
		}
	}
	return nil
}
