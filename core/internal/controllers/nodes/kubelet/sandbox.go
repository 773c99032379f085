package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/lifecycle"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/podspec"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file has what can keep a Pod from its sandbox. Its containers then wait, and only an Event says why.

// hasSandbox goes by the containers: only one that has been tried has more to say than its reason.
func hasSandbox(all []container) bool {
	return slices.ContainsFunc(all, func(c container) bool {
		return c.ContainerID != "" || c.State.Waiting != nil && c.State.Waiting.Message != ""
	})
}

func awaitedClaims(pod *corev1.Pod) []store.Key {
	if pod.Spec.NodeName == "" || pod.Status.Phase != corev1.PodPending {
		return nil
	}
	return lifecycle.ClaimsOf(pod)
}

// prepare reports whether the Pod has its sandbox or can get it.
func (w worker) prepare() bool {
	if w.pod.Status.Phase != corev1.PodPending || hasSandbox(w.listContainers()) {
		return true
	}
	return w.mountVolumes() && w.nameHost()
}

// mountVolumes passes over a volume that no container uses.
func (w worker) mountVolumes() bool {
	isFiles, isDevice := map[string]bool{}, map[string]bool{}
	for c := range podapi.ContainerIter(&w.pod.Spec, podapi.AllContainers) {
		for _, mount := range c.VolumeMounts {
			isFiles[mount.Name] = true
		}
		for _, device := range c.VolumeDevices {
			isDevice[device.Name] = true
		}
	}
	isMounted := true
	var failed, faults []string
	for _, volume := range w.pod.Spec.Volumes {
		switch name := volume.Name; {
		case !isFiles[name] && !isDevice[name]:
		case volume.GitRepo != nil:
			isMounted = false
			w.record(w.Warn(w.pod, "FailedMount", "MountVolume.SetUp failed for volume %q : git-repo volume plugin has been disabled; "+
				"if necessary, it may be re-enabled by enabling the feature-gate `GitRepoVolumeDriver`", name))
		case volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil:
			if fault := w.checkClaim(volume, isFiles[name], isDevice[name]); fault != "" {
				failed, faults = append(failed, name), append(faults, fault)
			}
		default:
			if err := podspec.CheckVolume(w.Run, w.pod, w.node, &volume); err != nil {
				isMounted = false
				w.record(w.Warn(w.pod, "FailedMount", "%v", err))
			}
		}
	}
	if slices.Sort(failed); len(failed) > 0 {
		slices.Sort(faults)
		w.record(w.Warn(w.pod, "FailedMount", "Unable to attach or mount volumes: unmounted volumes=%s, unattached volumes=[], failed to process volumes=%[1]s: %s",
			failed, strings.Join(slices.Compact(faults), "; ")))
	}
	return isMounted && len(failed) == 0
}

// checkClaim says why a volume's claim cannot be used as the containers want it, or is empty.
func (w worker) checkClaim(volume corev1.Volume, isFiles, isDevice bool) string {
	name := ephemeral.VolumeClaimName(w.pod, &volume)
	if volume.Ephemeral == nil {
		name = volume.PersistentVolumeClaim.ClaimName
	}
	claim, about := loop.Get[*corev1.PersistentVolumeClaim](w.Run, w.pod.Namespace, name), "error processing PVC "+w.pod.Namespace+"/"+name
	if claim == nil {
		return fmt.Sprintf("%s: failed to fetch PVC from API server: persistentvolumeclaims %q not found", about, name)
	}
	const misused = "volume %s has volumeMode %s, but is specified in %s"
	switch mode, foreign := ptr.Deref(claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem), ephemeral.VolumeIsForPod(w.pod, claim); {
	case claim.Status.Phase != corev1.ClaimBound:
		return about + ": PVC is not bound"
	case volume.Ephemeral != nil && foreign != nil:
		return foreign.Error()
	case isFiles && mode != corev1.PersistentVolumeFilesystem:
		return fmt.Sprintf(misused, volume.Name, mode, "volumeMounts")
	case isDevice && mode != corev1.PersistentVolumeBlock:
		return fmt.Sprintf(misused, volume.Name, mode, "volumeDevices")
	default:
		return ""
	}
}

// nameHost reports whether the Pod's host name is one that Linux can hold.
func (w worker) nameHost() bool {
	const longest = 64
	spec := &w.pod.Spec
	if spec.HostNetwork || spec.Subdomain == "" || !ptr.Deref(spec.SetHostnameAsFQDN, false) {
		return true
	}
	host, domain := podspec.Hostname(w.pod)
	name := host + "." + domain
	if len(name) > longest {
		w.record(w.Warn(w.pod, "FailedCreatePodSandBox", "Failed to create pod sandbox: failed to construct FQDN from pod hostname and cluster domain, "+
			"FQDN %s is too long (%d characters is the max, %d characters requested)", name, longest, len(name)))
	}
	return len(name) <= longest
}
