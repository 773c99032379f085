package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/lifecycle"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/volumes"
)

// clash reports whether two volumes are one disk that a Node cannot mount twice.
func clash(a, b corev1.Volume) bool {
	switch {
	case a.GCEPersistentDisk != nil && b.GCEPersistentDisk != nil:
		return a.GCEPersistentDisk.PDName == b.GCEPersistentDisk.PDName && (!a.GCEPersistentDisk.ReadOnly || !b.GCEPersistentDisk.ReadOnly)
	case a.AWSElasticBlockStore != nil && b.AWSElasticBlockStore != nil:
		return a.AWSElasticBlockStore.VolumeID == b.AWSElasticBlockStore.VolumeID
	case a.ISCSI != nil && b.ISCSI != nil:
		return a.ISCSI.IQN == b.ISCSI.IQN && (!a.ISCSI.ReadOnly || !b.ISCSI.ReadOnly)
	case a.RBD != nil && b.RBD != nil:
		return sets.New(a.RBD.CephMonitors...).HasAny(b.RBD.CephMonitors...) && a.RBD.RBDPool == b.RBD.RBDPool &&
			a.RBD.RBDImage == b.RBD.RBDImage && (!a.RBD.ReadOnly || !b.RBD.ReadOnly)
	default:
		return false
	}
}

func (f *fit) checkDisks(node *corev1.Node) verdict {
	return crowded(slices.ContainsFunc(f.pod.Spec.Volumes, func(own corev1.Volume) bool {
		isDisk := own.GCEPersistentDisk != nil || own.AWSElasticBlockStore != nil || own.ISCSI != nil || own.RBD != nil
		return isDisk && slices.ContainsFunc(f.others(node), func(other *corev1.Pod) bool {
			return slices.ContainsFunc(other.Spec.Volumes, func(volume corev1.Volume) bool { return clash(own, volume) })
		})
	}), "node(s) had no available disk")
}

func (f *fit) checkSoleUse(*corev1.Node) verdict {
	return crowded(slices.ContainsFunc(f.storage.Claims, func(claim *corev1.PersistentVolumeClaim) bool {
		users := f.byClaim[loop.Key[*corev1.PersistentVolumeClaim](claim.Namespace, claim.Name)]
		return slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) && len(slices.DeleteFunc(loop.Only[*corev1.Pod](users), f.isAbsent)) > 0
	}), "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod")
}

// attachments holds the handles of CSI volumes by their drivers.
type attachments map[string]sets.Set[string]

func (a attachments) add(driver, handle string) {
	if a[driver] == nil {
		a[driver] = sets.New[string]()
	}
	a[driver].Insert(handle)
}

func (f *fit) attachmentsOf(pods ...*corev1.Pod) attachments {
	found := attachments{}
	for _, pod := range pods {
		for _, key := range lifecycle.ClaimsOf(pod) {
			claim := loop.Get[*corev1.PersistentVolumeClaim](f.run, key.Namespace, key.Name)
			if claim == nil {
				continue
			}
			switch volume, class := loop.Get[*corev1.PersistentVolume](f.run, "", claim.Spec.VolumeName), volumes.ClassOf(f.run, claim); {
			case volume != nil && volume.Spec.CSI != nil:
				found.add(volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeHandle)
			case volume == nil && class != nil:
				found.add(class.Provisioner, string(claim.UID))
			}
		}
	}
	return found
}

// checkAttachments holds a Node to what its CSINode says of its drivers.
func (f *fit) checkAttachments(node *corev1.Node) verdict {
	wanted := f.attachmentsOf(f.pod)
	installed := ptr.Deref(loop.Get[*storagev1.CSINode](f.run, "", node.Name), storagev1.CSINode{}).Spec.Drivers
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		driver := loop.Get[*storagev1.CSIDriver](f.run, "", name)
		if driver != nil && ptr.Deref(driver.Spec.PreventPodSchedulingIfMissing, false) &&
			!slices.ContainsFunc(installed, func(other storagev1.CSINodeDriver) bool { return other.Name == name }) {
			return crowded(true, name+" CSI driver is not installed on the node")
		}
	}
	return crowded(slices.ContainsFunc(installed, func(driver storagev1.CSINodeDriver) bool {
		limit := ptr.Deref(driver.Allocatable, storagev1.VolumeNodeResources{}).Count
		if limit == nil || len(wanted[driver.Name]) == 0 {
			return false
		}
		held := f.attachmentsOf(f.others(node)...)
		added := len(wanted[driver.Name].Difference(held[driver.Name]))
		for attachment := range loop.List[*storagev1.VolumeAttachment](f.run, "") {
			volume := loop.Get[*corev1.PersistentVolume](f.run, "", ptr.Deref(attachment.Spec.Source.PersistentVolumeName, ""))
			if attachment.Spec.NodeName == node.Name && volume != nil && volume.Spec.CSI != nil {
				held.add(attachment.Spec.Attacher, volume.Spec.CSI.VolumeHandle)
			}
		}
		return added > 0 && len(held[driver.Name])+added > int(*limit)
	}), "node(s) exceed max volume count")
}

// zoneLabels gives for each label of a zone or a region the one that replaces it.
var zoneLabels = map[string]string{
	corev1.LabelTopologyZone: corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone: corev1.LabelTopologyZone,
	corev1.LabelTopologyRegion: corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
}

// checkZones compares the labels of the Pod's volumes with those of a Node, unless that is in no zone or region.
func (f *fit) checkZones(node *corev1.Node) verdict {
	isZoned, isElsewhere := false, false
	for _, volume := range f.storage.Volumes {
		for key, successor := range zoneLabels {
			own, isLabelled := node.Labels[key]
			zones := strings.Split(volume.Labels[key], "__")
			isZoned = isZoned || isLabelled
			isElsewhere = isElsewhere || !slices.Contains(zones, "") && !slices.Contains(zones, cmp.Or(own, node.Labels[successor]))
		}
	}
	return unfit(isZoned && isElsewhere, "node(s) had no available volume zone")
}
