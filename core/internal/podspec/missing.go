package podspec

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/store"
)

func keyIn(pod *corev1.Pod, resource, name string) store.Key {
	return store.Key{Resource: corev1.Resource(resource), Namespace: pod.Namespace, Name: name}
}

// find returns a ConfigMap or a Secret, or nil with no error for a missing one that is optional.
func find[T store.Object](get func(store.Key) *store.Entry, pod *corev1.Pod, name string, optional *bool) (none T, err error) {
	key := keyIn(pod, "configmaps", name)
	if _, isSecret := any(none).(*corev1.Secret); isSecret {
		key = keyIn(pod, "secrets", name)
	}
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

// Needs reports whether a Pod's volumes or variables are made from an object.
func Needs(pod *corev1.Pod, entry *store.Entry) bool {
	return mounts(pod, entry.Key) || reads(pod, entry)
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
func reads(pod *corev1.Pod, entry *store.Entry) (found bool) {
	visit := func(name string) bool {
		found = found || name == entry.Name
		return !found
	}
	switch entry.Object.(type) {
	case *corev1.ConfigMap:
		podapi.VisitPodConfigmapNames(pod, visit)
	case *corev1.Secret:
		podapi.VisitPodSecretNames(pod, visit)
	}
	return found
}
