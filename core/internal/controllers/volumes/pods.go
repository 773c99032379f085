package volumes

import (
	"errors"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// Needs is what a Pod's claims ask of its Node.
type Needs struct {
	// Obstacle says why they keep the Pod off every Node, or is empty. All else assumes that it is.
	Obstacle string
	Claims   []*corev1.PersistentVolumeClaim
	// Volumes are those of the claims that are bound.
	Volumes []*corev1.PersistentVolume

	run *loop.Run
	// waiting holds the claims that wait for the Pod's Node to be chosen, from the smallest up.
	waiting []waitingClaim
}

type waitingClaim struct {
	*corev1.PersistentVolumeClaim
	candidates []*corev1.PersistentVolume
}

// NeedsOf looks at a Pod's claims in the order of the real scheduler's plugins, since the first fault is the one named.
func (s Stock) NeedsOf(r *loop.Run, pod *corev1.Pod) *Needs {
	n := &Needs{run: r}
	for _, volume := range pod.Spec.Volumes {
		if named := volume.PersistentVolumeClaim; named != nil && loop.Get[*corev1.PersistentVolumeClaim](r, pod.Namespace, named.ClaimName) == nil {
			return &Needs{Obstacle: fmt.Sprintf("persistentvolumeclaim %q not found", named.ClaimName)}
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if claim, err := usableClaim(r, pod, volume); err != nil {
			return &Needs{Obstacle: err.Error()}
		} else if claim != nil && !slices.Contains(n.Claims, claim) {
			n.Claims = append(n.Claims, claim)
		}
	}
	for _, claim := range n.Claims {
		isBound := claim.Spec.VolumeName != "" && hasAnnotation(claim, bindCompleted)
		switch volume := loop.Get[*corev1.PersistentVolume](r, "", claim.Spec.VolumeName); {
		case isBound && volume != nil:
			n.Volumes = append(n.Volumes, volume)
		case isBound:
			n.Obstacle = fmt.Sprintf("persistentvolume %q not found", claim.Spec.VolumeName)
		case claim.Spec.VolumeName == "" && waitsForPod(ClassOf(r, claim)):
			n.waiting = append(n.waiting, waitingClaim{claim, s.candidates(claim)})
		default:
			return &Needs{Obstacle: "pod has unbound immediate PersistentVolumeClaims"}
		}
	}
	slices.SortStableFunc(n.waiting, func(a, b waitingClaim) int {
		return a.Spec.Resources.Requests.Storage().Cmp(*b.Spec.Resources.Requests.Storage())
	})
	return n
}

// usableClaim returns nil for a volume that needs no claim.
func usableClaim(r *loop.Run, pod *corev1.Pod, volume corev1.Volume) (*corev1.PersistentVolumeClaim, error) {
	if volume.PersistentVolumeClaim == nil && volume.Ephemeral == nil {
		return nil, nil
	}
	name := ephemeral.VolumeClaimName(pod, &volume)
	if volume.Ephemeral == nil {
		name = volume.PersistentVolumeClaim.ClaimName
	}
	switch claim := loop.Get[*corev1.PersistentVolumeClaim](r, pod.Namespace, name); {
	case claim == nil:
		return nil, fmt.Errorf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", name)
	case claim.Status.Phase == corev1.ClaimLost:
		return nil, fmt.Errorf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", name, claim.Spec.VolumeName)
	case claim.DeletionTimestamp != nil:
		return nil, fmt.Errorf("persistentvolumeclaim %q is being deleted", name)
	case volume.Ephemeral != nil:
		return claim, ephemeral.VolumeIsForPod(pod, claim)
	default:
		return claim, nil
	}
}

// IsBound reports whether no claim waits for the Pod's Node to be chosen.
func (n *Needs) IsBound() bool { return len(n.waiting) == 0 }

// Conflicts says why the claims keep the Pod off one Node.
func (n *Needs) Conflicts(node *corev1.Node) (faults []string) {
	if slices.ContainsFunc(n.Volumes, func(volume *corev1.PersistentVolume) bool { return !reaches(node, volume) }) {
		faults = append(faults, "node(s) didn't match PersistentVolume's node affinity")
	}
	if _, fault := n.plan(node); fault != "" {
		faults = append(faults, fault)
	}
	return faults
}

// plan returns a volume on this Node for each waiting claim, which is nil if one is to be provisioned.
func (n *Needs) plan(node *corev1.Node) (chosen []*corev1.PersistentVolume, fault string) {
	for _, claim := range n.waiting {
		selected, isSelected := claim.Annotations[selectedNode]
		class, found := ClassOf(n.run, claim.PersistentVolumeClaim), slices.IndexFunc(claim.candidates, func(volume *corev1.PersistentVolume) bool {
			// A volume that is reserved for the claim is the only one that it may have.
			return (claim.candidates[0].Spec.ClaimRef == nil || volume == claim.candidates[0]) && reaches(node, volume) && !slices.Contains(chosen, volume)
		})
		switch {
		case found >= 0 && !isSelected:
			chosen = append(chosen, claim.candidates[found])
		case isSelected && selected != node.Name || class.Provisioner == "kubernetes.io/no-provisioner" ||
			!helper.MatchTopologySelectorTerms(class.AllowedTopologies, node.Labels):
			return nil, "node(s) didn't find available persistent volumes to bind"
		case n.publishesCapacity(class) && n.offerFor(node, claim.PersistentVolumeClaim) == nil:
			return nil, "node(s) did not have enough free storage"
		default:
			chosen = append(chosen, nil)
		}
	}
	return chosen, ""
}

func (n *Needs) publishesCapacity(class *storagev1.StorageClass) bool {
	driver := loop.Get[*storagev1.CSIDriver](n.run, "", class.Provisioner)
	return driver != nil && ptr.Deref(driver.Spec.StorageCapacity, false)
}

// offerFor returns the first capacity that has room for a claim on a Node, or nil.
func (n *Needs) offerFor(node *corev1.Node, claim *corev1.PersistentVolumeClaim) *storagev1.CSIStorageCapacity {
	for offer := range loop.List[*storagev1.CSIStorageCapacity](n.run, "") {
		largest := offer.MaximumVolumeSize
		if largest == nil {
			largest = offer.Capacity
		}
		if offer.StorageClassName == className(claim) && largest != nil && largest.Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 &&
			loop.Selector(offer.NodeTopology).Matches(labels.Set(node.Labels)) {
			return offer
		}
	}
	return nil
}

// Spare returns the percentage of a Node's storage that the waiting claims would leave, as the mean over their
// classes. It goes by the volumes that they would be bound to, and only without any by the published capacity.
func (n *Needs) Spare(node *corev1.Node) int64 {
	chosen, _ := n.plan(node)
	isStatic := slices.ContainsFunc(chosen, func(volume *corev1.PersistentVolume) bool { return volume != nil })
	asked, offered := map[string]float64{}, map[string]float64{}
	for i, volume := range chosen {
		claim := n.waiting[i].PersistentVolumeClaim
		class := className(claim)
		switch {
		case volume != nil:
			offered[class] += volume.Spec.Capacity.Storage().AsApproximateFloat64()
		case isStatic || !n.publishesCapacity(ClassOf(n.run, claim)):
			continue
		default:
			if capacity := n.offerFor(node, claim).Capacity; capacity != nil {
				offered[class] = capacity.AsApproximateFloat64()
			}
		}
		asked[class] += claim.Spec.Resources.Requests.Storage().AsApproximateFloat64()
	}
	var sum float64
	for class, size := range asked {
		if size < offered[class] {
			sum += 100 - math.Floor(100*size/offered[class])
		}
	}
	return int64(math.Round(sum / float64(max(len(asked), 1))))
}

// Reserve gives each waiting claim a volume on a Node that has no conflicts, or names the Node to its provisioner.
func (n *Needs) Reserve(node *corev1.Node) (err error) {
	chosen, _ := n.plan(node)
	for i, volume := range chosen {
		if claim := n.waiting[i].PersistentVolumeClaim; volume != nil {
			_, failure := reserve(n.run, volume, claim)
			err = errors.Join(err, failure)
		} else if !hasAnnotation(claim, selectedNode) {
			err = errors.Join(err, n.run.SetMetadata(claim, "annotations", map[string]string{selectedNode: node.Name}))
		}
	}
	return err
}
