package kinds

import (
	"context"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/request"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/containers"
	"github.com/kubepen/kubepen/core/internal/store"
)

// logs answers with the log of a simulated container.
type logs struct{}

func (logs) New() runtime.Object { return &api.Pod{} }
func (logs) Destroy()            {}

func (logs) NewGetOptions() (runtime.Object, bool, string) { return &api.PodLogOptions{}, false, "" }

func (logs) Get(ctx context.Context, name string, getOptions runtime.Object) (runtime.Object, error) {
	options := getOptions.(*api.PodLogOptions)
	if faults := validation.ValidatePodLogOptions(options, false); len(faults) > 0 {
		return nil, apierrors.NewInvalid(api.Kind("PodLogOptions"), name, faults)
	}
	pod, err := containers.FindPod(ctx, request.NamespaceValue(ctx), name)
	if err != nil {
		return nil, err
	}
	container, err := containers.Choose(pod, options.Container)
	if err != nil || pod.Spec.NodeName == "" {
		return logText{}, err
	}
	if err := checkHost(ctx, pod); err != nil {
		return nil, err
	}
	reader, err := containers.ReadLog(ctx, pod, container, containers.LogOptions{
		Follow: options.Follow, Previous: options.Previous, Timestamps: options.Timestamps,
		Since: sinceOf(ctx, options), TailLines: ptr.Deref(options.TailLines, -1),
	})
	if err == nil && options.LimitBytes != nil {
		reader = io.LimitReader(reader, *options.LimitBytes)
	}
	return logText{reader, options.Follow}, err
}

func sinceOf(ctx context.Context, options *api.PodLogOptions) time.Time {
	if options.SinceSeconds != nil {
		return time.Unix(store.Now(ctx).Unix()-*options.SinceSeconds, 0)
	}
	return ptr.Deref(options.SinceTime, metav1.Time{}).Time
}

// logText is a rest.ResourceStreamer. Without a reader it is answered with 204.
type logText struct {
	reader  io.Reader
	follows bool
}

func (l logText) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (l logText) DeepCopyObject() runtime.Object   { return l }

func (l logText) InputStream(context.Context, string, string) (stream io.ReadCloser, flush bool, contentType string, err error) {
	if l.reader != nil {
		stream = io.NopCloser(l.reader)
	}
	return stream, l.follows, "text/plain", nil
}
