package podspec

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/shell"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Volumes holds the volumes that one cluster's containers have opened. It is safe for concurrent use.
type Volumes struct {
	mu sync.Mutex
	// noticed may be ahead of what is committed. A volume that was built from less would miss a change for good.
	noticed store.View
	// owned holds volumes by the uid of their Pod, PersistentVolume or Node, and then by name.
	owned map[types.UID]map[string]*opened
	// linked is by namespace, and lasts until a Service changes.
	linked map[string]*services
	// secret is that of the key for tokens.
	secret atomic.Value
}

// opened is a volume's files. The rest is set only if they are made from objects.
type opened struct {
	*shell.Volume
	spec *corev1.Volume
	// first is the container that opened it.
	first *Container
	files map[string]shell.File
}

// NewVolumes returns a cluster's volumes, which must be given Notice of every change.
func NewVolumes() *Volumes {
	return &Volumes{owned: map[types.UID]map[string]*opened{}, linked: map[string]*services{}}
}

// Notice brings changes of objects to the files that are made from them, and frees what has lost its owner.
func (v *Volumes) Notice(view store.View, change store.Change) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.noticed = view
	entry := change.Latest()
	if change.After == nil || change.Before != nil && change.Before.Object.GetUID() != entry.Object.GetUID() {
		delete(v.owned, change.Before.Object.GetUID())
	}
	switch object := entry.Object.(type) {
	case *corev1.Service:
		clear(v.linked)
	case *corev1.PersistentVolume:
		if object.Spec.ClaimRef == nil && object.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle {
			delete(v.owned, object.UID)
		}
	case *corev1.Pod:
		for _, volume := range v.owned[object.UID] {
			if volume.first != nil {
				volume.refresh(v.noticed, v.noticed.Get)
			}
		}
	case *corev1.ConfigMap, *corev1.Secret, *certificatesv1.ClusterTrustBundle:
		for _, volumes := range v.owned {
			for _, volume := range volumes {
				if volume.first != nil && isMadeFrom(volume.first.pod, volume.spec, entry.Key) {
					volume.refresh(v.noticed, v.noticed.Get)
				}
			}
		}
	}
}

// latest is for a caller that holds the lock.
func (v *Volumes) latest(view store.View) store.View {
	if v.noticed.Revision > view.Revision {
		return v.noticed
	}
	return view
}

func (v *Volumes) servicesOf(view store.View, pod *corev1.Pod) *services {
	namespace := ""
	if ptr.Deref(pod.Spec.EnableServiceLinks, true) {
		namespace = pod.Namespace
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.linked[namespace] == nil {
		v.linked[namespace] = newServices(v.latest(view), namespace)
	}
	return v.linked[namespace]
}

func isReadOnly(volume *corev1.Volume) bool {
	return isProjected(volume) || volume.Image != nil || volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ReadOnly
}

// open returns a volume for a container to mount. Through a subPath, it sees objects as they were at its start.
func (v *Volumes) open(c *Container, spec *corev1.Volume, hasSubPath bool) *shell.Volume {
	v.mu.Lock()
	defer v.mu.Unlock()
	view := v.latest(c.cluster.View())
	owner, name, isKnown := homeOf(view, c, spec)
	volume := v.owned[owner][name]
	isPrivate := hasSubPath && isProjected(spec)
	shared := volume
	if volume == nil || isPrivate {
		volume = &opened{Volume: shell.NewVolume()}
	}
	if group := securityOf(c.pod).FSGroup; group != nil && spec.HostPath == nil {
		volume.SetGroup(*group)
	}
	if !isKnown {
		volume.SetPartial()
	}
	if volume != shared && isProjected(spec) {
		volume.spec, volume.first = spec, c
		if (isPrivate || !volume.refresh(view, view.Get)) && !volume.refresh(view, c.atStart) && shared != nil {
			return shared.Volume
		}
	}
	if !isPrivate {
		if v.owned[owner] == nil {
			v.owned[owner] = map[string]*opened{}
		}
		v.owned[owner][name] = volume
	}
	return volume.Volume
}

func (c *Container) atStart(key store.Key) *store.Entry {
	if i := slices.IndexFunc(c.mounted, func(entry *store.Entry) bool { return entry.Key == key }); i >= 0 {
		return c.mounted[i]
	}
	return nil
}

// homeOf says whose a volume's files are, and whether they are all that it would hold on a real cluster.
func homeOf(view store.View, c *Container, spec *corev1.Volume) (owner types.UID, name string, isKnown bool) {
	switch {
	case isProjected(spec):
		return c.pod.UID, spec.Name, !slices.ContainsFunc(projectionOf(spec).Sources, func(s corev1.VolumeProjection) bool { return s.PodCertificate != nil })
	case spec.EmptyDir != nil:
		return c.pod.UID, spec.Name, !hasUnseenWriter(c.pod, spec.Name, "")
	case spec.HostPath != nil:
		return c.node.UID, path.Clean(spec.HostPath.Path), false
	}
	if claim := store.Get[*corev1.PersistentVolumeClaim](view, corev1.Resource("persistentvolumeclaims"), c.pod.Namespace, claimOf(c.pod, spec)); claim != nil {
		if bound := store.Get[*corev1.PersistentVolume](view, corev1.Resource("persistentvolumes"), "", claim.Spec.VolumeName); bound != nil {
			return bound.UID, "", beganEmpty(claim, bound) && !hasUnseenUser(view, claim)
		}
	}
	return c.pod.UID, spec.Name, false
}

func beganEmpty(claim *corev1.PersistentVolumeClaim, bound *corev1.PersistentVolume) bool {
	return bound.Annotations["pv.kubernetes.io/provisioned-by"] != "" && claim.Spec.DataSource == nil && claim.Spec.DataSourceRef == nil
}

func hasUnseenUser(view store.View, claim *corev1.PersistentVolumeClaim) bool {
	for pod := range store.List[*corev1.Pod](view, corev1.Resource("pods"), claim.Namespace) {
		for i := range pod.Spec.Volumes {
			if volume := &pod.Spec.Volumes[i]; claimOf(pod, volume) == claim.Name && hasUnseenWriter(pod, volume.Name, "") {
				return true
			}
		}
	}
	return false
}

func claimOf(pod *corev1.Pod, volume *corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, volume)
	}
	return ""
}

// hasUnseenWriter reports whether a container whose program is not run, other than one, could write to a volume.
func hasUnseenWriter(pod *corev1.Pod, volume, except string) bool {
	for c := range podapi.ContainerIter(&pod.Spec, podapi.InitContainers|podapi.Containers) {
		writes := slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume && !mount.ReadOnly })
		if writes && c.Name != except && imageOf(c) == shell.AnyImage {
			return true
		}
	}
	return false
}

// refresh makes the files again. If an object or a key has gone they stay as they are, and it reports false.
func (o *opened) refresh(view store.View, get func(store.Key) *store.Entry) bool {
	c := o.first
	p := projector{view: view, get: get, pod: c.pod, node: c.node, files: map[string]shell.File{}, token: c.fillToken}
	if pod := store.Get[*corev1.Pod](view, corev1.Resource("pods"), c.pod.Namespace, c.pod.Name); pod != nil && pod.UID == c.pod.UID {
		p.pod = pod
	}
	if p.project(o.spec) != nil {
		return false
	}
	if !maps.EqualFunc(o.files, p.files, func(a, b shell.File) bool { return bytes.Equal(a.Data, b.Data) }) {
		o.files = p.files
		o.Replace(p.files, c.cluster.Clock.Now())
	}
	return true
}
