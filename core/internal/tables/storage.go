package tables

import (
	"cmp"

	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/helper"
	"k8s.io/kubernetes/pkg/apis/storage"
	storageutil "k8s.io/kubernetes/pkg/apis/storage/util"
	"k8s.io/utils/ptr"
)

func (r *row) volumePhase(phase string) {
	if r.isDeleting() {
		phase = "Terminating"
	}
	r.text("Status", "Whether it is bound.", phase)
}

func (r *row) volumeSize(capacity, modes string) {
	r.text("Capacity", "How much the volume holds.", capacity)
	r.text("Access Modes", "The ways in which the volume can be mounted.", modes)
}

func (r *row) volumeClasses(class string, attributes *string) {
	r.text("StorageClass", "Its class of storage.", class)
	r.text("VolumeAttributesClass", "Its class of changeable attributes.", optional(attributes, unset))
}

func (r *row) volumeMode(mode *api.PersistentVolumeMode) {
	r.wide("VolumeMode", "Whether it is a file system or a block device.", optional(mode, unset))
}

func volume(r *row, v *api.PersistentVolume) {
	claim := ""
	if bound := v.Spec.ClaimRef; bound != nil {
		claim = bound.Namespace + "/" + bound.Name
	}
	r.name()
	r.volumeSize(v.Spec.Capacity.Storage().String(), helper.GetAccessModesAsString(v.Spec.AccessModes))
	r.text("Reclaim Policy", "What becomes of it when its claim is gone.", string(v.Spec.PersistentVolumeReclaimPolicy))
	r.volumePhase(string(v.Status.Phase))
	r.text("Claim", "The claim that it is bound to.", claim)
	r.volumeClasses(helper.GetPersistentVolumeClass(v), v.Spec.VolumeAttributesClassName)
	r.text("Reason", "Why it has failed.", v.Status.Reason)
	r.age()
	r.volumeMode(v.Spec.VolumeMode)
}

func volumeClaim(r *row, c *api.PersistentVolumeClaim) {
	r.name()
	r.volumePhase(string(c.Status.Phase))
	r.text("Volume", "The volume that it is bound to.", c.Spec.VolumeName)
	if c.Spec.VolumeName == "" {
		r.volumeSize("", "")
	} else {
		r.volumeSize(c.Status.Capacity.Storage().String(), helper.GetAccessModesAsString(c.Status.AccessModes))
	}
	r.volumeClasses(helper.GetPersistentVolumeClaimClass(c), c.Spec.VolumeAttributesClassName)
	r.age()
	r.volumeMode(c.Spec.VolumeMode)
}

// defaultClassOf picks, of the classes that claim to be the default, the newest, and then the first by name.
func defaultClassOf(classes []storage.StorageClass) string {
	var best *storage.StorageClass
	for i, class := range classes {
		if storageutil.IsDefaultAnnotation(class.ObjectMeta) &&
			(best == nil || cmp.Or(class.CreationTimestamp.Compare(best.CreationTimestamp.Time), cmp.Compare(best.Name, class.Name)) > 0) {
			best = &classes[i]
		}
	}
	return ptr.Deref(best, storage.StorageClass{}).Name
}

func storageClass(r *row, c *storage.StorageClass) {
	r.markedName(r.defaultClass != "" && c.Name == r.defaultClass)
	r.text("Provisioner", "What makes its volumes.", c.Provisioner)
	r.text("ReclaimPolicy", "What becomes of a volume when its claim is gone.", optional(c.ReclaimPolicy, string(api.PersistentVolumeReclaimDelete)))
	r.text("VolumeBindingMode", "When a claim gets its volume.", optional(c.VolumeBindingMode, string(storage.VolumeBindingImmediate)))
	r.flag("AllowVolumeExpansion", "Whether its volumes can grow.", ptr.Deref(c.AllowVolumeExpansion, false)).Type = "string"
	r.age()
}

func attributesClass(r *row, c *storage.VolumeAttributesClass) {
	r.name()
	r.text("DriverName", "The driver that knows its parameters.", c.DriverName)
	r.age()
}

func volumeAttachment(r *row, a *storage.VolumeAttachment) {
	r.name()
	r.text("Attacher", "The driver that attaches the volume.", a.Spec.Attacher).Format = "name"
	r.text("PV", "The volume to attach.", optional(a.Spec.Source.PersistentVolumeName, ""))
	r.text("Node", "The node to attach it to.", a.Spec.NodeName)
	r.flag("Attached", "Whether that is done.", a.Status.Attached)
	r.age()
}

func csiNode(r *row, n *storage.CSINode) {
	r.name()
	r.count("Drivers", "How many drivers the node has.", len(n.Spec.Drivers))
	r.age()
}

func csiDriver(r *row, d *storage.CSIDriver) {
	audiences := unset
	if d.Spec.TokenRequests != nil {
		audiences = commas(each(d.Spec.TokenRequests, func(t storage.TokenRequest) string { return t.Audience }))
	}
	r.name()
	r.flag("AttachRequired", "Whether a volume is attached before it is mounted.", ptr.Deref(d.Spec.AttachRequired, true))
	r.flag("PodInfoOnMount", "Whether the driver is told which Pod mounts a volume.", ptr.Deref(d.Spec.PodInfoOnMount, false))
	r.flag("StorageCapacity", "Whether the scheduler heeds the capacity that it reports.", ptr.Deref(d.Spec.StorageCapacity, false))
	r.text("TokenRequests", "The audiences of the tokens that it is given.", audiences)
	r.flag("RequiresRepublish", "Whether a mounted volume is published again from time to time.", ptr.Deref(d.Spec.RequiresRepublish, false))
	r.text("Modes", "The lifecycles of volume that it supports.", commasOrNone(each(d.Spec.VolumeLifecycleModes, func(m storage.VolumeLifecycleMode) string { return string(m) })))
	r.age()
}
