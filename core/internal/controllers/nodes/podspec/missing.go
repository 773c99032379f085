package podspec

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

// find returns a ConfigMap or a Secret, or nil with no error for a missing one that is optional.
func find[T store.Object](get func(store.Key) *store.Entry, pod *corev1.Pod, name string, optional *bool) (none T, err error) {
	key := loop.Key[T](pod.Namespace, name)
	if entry := get(key); entry != nil {
		return entry.Object.(T), nil
	}
	if !ptr.Deref(optional, false) {
		// The kubelet's cache, unlike the API, names the kind in the singular.
		err = fmt.Errorf("%s %q not found", strings.TrimSuffix(key.Resource.Resource, "s"), name)
	}
	return none, err
}

// CheckVolume returns the message of a FailedMount if a volume needs an object or a key that is missing.
func CheckVolume(ctx context.Context, pod *corev1.Pod, node *corev1.Node, volume *corev1.Volume) error {
	view := store.ViewOf(ctx)
	p := projector{view: view, get: view.Get, pod: pod, node: node}
	if err := p.project(volume); err != nil {
		return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
	}
	return nil
}

// Awaited returns the Notice that queues a Pod with a container yet to start, when an object that it needs changes.
// It keeps no index by object: every Pod needs kube-root-ca.crt, and few wait for long.
func Awaited() loop.Notice {
	waiting := map[string]map[store.Key]*corev1.Pod{}
	return func(q loop.Queue, change store.Change) {
		entry := change.Latest()
		switch object := entry.Object.(type) {
		case *corev1.Pod:
			if change.After != nil && isWaiting(object) {
				if waiting[entry.Namespace] == nil {
					waiting[entry.Namespace] = map[store.Key]*corev1.Pod{}
				}
				waiting[entry.Namespace][entry.Key] = object
			} else if delete(waiting[entry.Namespace], entry.Key); len(waiting[entry.Namespace]) == 0 {
				delete(waiting, entry.Namespace)
			}
		case *corev1.ConfigMap, *corev1.Secret, *corev1.ServiceAccount, *certificatesv1.ClusterTrustBundle:
			if change.After == nil {
				return
			}
			var concerned []store.Key
			for namespace, pods := range waiting {
				if entry.Namespace != "" && entry.Namespace != namespace {
					continue
				}
				for key, pod := range pods {
					if mounts(pod, entry.Key) || reads(pod, entry) {
						concerned = append(concerned, key)
					}
				}
			}
			slices.SortFunc(concerned, func(a, b store.Key) int {
				return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
			})
			for _, key := range concerned {
				q.Add(key)
			}
		}
	}
}

func isWaiting(pod *corev1.Pod) bool {
	waits := func(status corev1.ContainerStatus) bool { return status.State.Waiting != nil }
	status := &pod.Status
	return pod.Spec.NodeName != "" && !podapi.IsPodTerminal(pod) && (status.Phase == corev1.PodPending || slices.ContainsFunc(status.ContainerStatuses, waits) ||
		slices.ContainsFunc(status.InitContainerStatuses, waits) || slices.ContainsFunc(status.EphemeralContainerStatuses, waits))
}

// mounts reports whether one of a Pod's volumes is made from an object.
func mounts(pod *corev1.Pod, object store.Key) bool {
	for i := range pod.Spec.Volumes {
		if isMadeFrom(pod, &pod.Spec.Volumes[i], object) {
			return true
		}
	}
	return false
}

func isMadeFrom(pod *corev1.Pod, volume *corev1.Volume, object store.Key) bool {
	return slices.ContainsFunc(projectionOf(volume).Sources, func(source corev1.VolumeProjection) bool {
		key, _ := keyOf(pod, source)
		return key == object || source.ClusterTrustBundle != nil && object.Resource == bundles
	})
}

// reads reports whether a Pod names a ConfigMap or a Secret anywhere.
func reads(pod *corev1.Pod, entry *store.Entry) bool {
	isOther := func(name string) bool { return name != entry.Name }
	switch entry.Object.(type) {
	case *corev1.ConfigMap:
		return !podapi.VisitPodConfigmapNames(pod, isOther)
	case *corev1.Secret:
		return !podapi.VisitPodSecretNames(pod, isOther)
	}
	return false
}
