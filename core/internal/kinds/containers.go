package kinds

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/resource"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// The subresources in this file reach into a container on a real cluster.

var (
	streamVerbs = []string{"create", "get"}
	proxyVerbs  = []string{"create", "delete", "get", "patch", "update"}
)

// addConnection adds a subresource that discovery lists and that says why it cannot be used.
func (k *kind) addConnection(name, optionsKind string, verbs []string) {
	refuse := func(w http.ResponseWriter, r *http.Request) {
		info, _ := request.RequestInfoFrom(r.Context())
		// A proxy's name may be "scheme:name:port".
		parts := strings.Split(info.Name, ":")
		_, err := k.storage.Find(request.WithNamespace(r.Context(), info.Namespace), parts[(len(parts)-1)/2])
		if err == nil {
			err = apierrors.NewBadRequest(fmt.Sprintf("%s/%s needs a real container or node, and Kubepen runs none", info.Resource, name))
		}
		responsewriters.ErrorNegotiated(err, scheme.Codecs, k.GroupVersion(), w, r)
	}
	k.AddChild(name, k.GroupVersion().WithKind(optionsKind), verbs).Open = func() (*resource.Endpoint, error) {
		return &resource.Endpoint{Handler: http.HandlerFunc(refuse)}, nil
	}
}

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
	text := fmt.Sprintf("This log is simulated: Kubepen runs no containers, so %q has written nothing.\n", container)
	if options.Timestamps {
		text = ptr.Deref(pod.Status.StartTime, pod.CreationTimestamp).UTC().Format(time.RFC3339Nano) + " " + text
	}
	if ptr.Deref(options.TailLines, 1) == 0 {
		text = ""
	}
	return logText{io.LimitReader(strings.NewReader(text), ptr.Deref(options.LimitBytes, int64(len(text))))}, nil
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
