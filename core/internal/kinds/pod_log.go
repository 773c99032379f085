package kinds

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// logs answers for a container with a line that says that it is simulated.
type logs struct{ pods *verbs.Storage }

func (logs) New() runtime.Object { return &api.Pod{} }
func (logs) Destroy()            {}

func (logs) NewGetOptions() (runtime.Object, bool, string) { return &api.PodLogOptions{}, false, "" }

func (l logs) Get(ctx context.Context, name string, getOptions runtime.Object) (runtime.Object, error) {
	options := getOptions.(*api.PodLogOptions)
	if faults := validation.ValidatePodLogOptions(options, false); len(faults) > 0 {
		return nil, apierrors.NewInvalid(api.Kind("PodLogOptions"), name, faults)
	}
	found, err := l.pods.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	pod := found.(*api.Pod)
	container, err := chooseContainer(pod, options.Container)
	if err != nil || pod.Spec.NodeName == "" {
		return logText{}, err
	}
	if store.ViewOf(ctx).Get(store.Key{Resource: api.Resource("nodes"), Name: pod.Spec.NodeName}) == nil {
		// The real server names the resource of the request here, though it is the node that is missing.
		return nil, apierrors.NewNotFound(l.pods.Resource, pod.Spec.NodeName)
	}
	written, err := startOfRun(pod, container, options.Previous)
	if err != nil {
		return nil, err
	}
	text := fmt.Sprintf("This log is simulated: Kubepen runs no containers, so %q has written nothing.\n", container)
	if options.Timestamps {
		text = written.UTC().Format("2006-01-02T15:04:05.000000000Z ") + text
	}
	isTooOld := written.Before(options.SinceTime) || options.SinceSeconds != nil && store.Now(ctx).Unix()-written.Unix() > *options.SinceSeconds
	if isTooOld || ptr.Deref(options.TailLines, 1) == 0 {
		text = ""
	}
	return logText{io.LimitReader(strings.NewReader(text), ptr.Deref(options.LimitBytes, int64(len(text))))}, nil
}

// startOfRun returns when the run whose log is asked for began, or the kubelet's refusal if there is no such run.
func startOfRun(pod *api.Pod, name string, previous bool) (metav1.Time, error) {
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses)
	refuse := func(state string) (metav1.Time, error) {
		return metav1.Time{}, apierrors.NewBadRequest(fmt.Sprintf("container %q in pod %q is %s", name, pod.Name, state))
	}
	var status api.ContainerStatus
	if i := slices.IndexFunc(statuses, func(status api.ContainerStatus) bool { return status.Name == name }); i >= 0 {
		status = statuses[i]
	} else if len(statuses) > 0 || pod.Status.Phase == api.PodFailed {
		return refuse("not available")
	}
	hasLog := func(ended *api.ContainerStateTerminated) bool { return ended != nil && ended.ContainerID != "" }
	switch now, last := status.State, status.LastTerminationState.Terminated; {
	case previous && !hasLog(last):
		return metav1.Time{}, apierrors.NewBadRequest(fmt.Sprintf("previous terminated container %q in pod %q not found", name, pod.Name))
	case previous:
		return last.StartedAt, nil
	case len(statuses) == 0:
		// No kubelet reports on this Pod, as in a mode that has none.
		return ptr.Deref(pod.Status.StartTime, pod.CreationTimestamp), nil
	case now.Running != nil:
		return now.Running.StartedAt, nil
	case hasLog(now.Terminated):
		return now.Terminated.StartedAt, nil
	case hasLog(last):
		return last.StartedAt, nil
	case now.Terminated != nil || last != nil:
		return refuse("terminated")
	case now.Waiting == nil:
		return refuse("waiting to start - no logs yet")
	default:
		plain := map[string]string{"ErrImagePull": "image can't be pulled", "ImagePullBackOff": "trying and failing to pull image"}
		return refuse("waiting to start: " + cmp.Or(plain[now.Waiting.Reason], now.Waiting.Reason))
	}
}

func chooseContainer(pod *api.Pod, asked string) (string, error) {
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

// logText is a rest.ResourceStreamer. Without a reader it is answered with 204.
type logText struct{ reader io.Reader }

func (l logText) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (l logText) DeepCopyObject() runtime.Object   { return l }

func (l logText) InputStream(context.Context, string, string) (stream io.ReadCloser, flush bool, contentType string, err error) {
	if l.reader != nil {
		stream = io.NopCloser(l.reader)
	}
	return stream, false, "text/plain", nil
}
