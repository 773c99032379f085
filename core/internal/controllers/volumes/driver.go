package volumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// One driver stands in for every class's provisioner. These are the source of its Events, and its service account.
const driverName, driverAccount = "simulated.kubepen", "simulated-volume-driver"

// successors holds the CSI drivers that have taken over from Kubernetes' own provisioners.
var successors = map[string]string{
	"aws-ebs": "ebs.csi.aws.com", "azure-disk": "disk.csi.azure.com", "azure-file": "file.csi.azure.com", "cinder": "cinder.csi.openstack.org",
	"gce-pd": "pd.csi.storage.gke.io", "portworx-volume": "pxd.portworx.com", "vsphere-volume": "csi.vsphere.vmware.com",
}

// driverOf returns who is asked for a class's volumes, or is empty if nobody can be.
func driverOf(class *storagev1.StorageClass) string {
	if class == nil {
		return ""
	}
	if name, isBuiltIn := strings.CutPrefix(class.Provisioner, "kubernetes.io/"); isBuiltIn {
		return successors[name]
	}
	return class.Provisioner
}

// outgrown returns the volume of a bound claim that asks for more than it has, or nil.
func outgrown(r *loop.Run, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	if claim.Status.Phase != corev1.ClaimBound || claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) <= 0 {
		return nil
	}
	return loop.Get[*corev1.PersistentVolume](r, "", claim.Spec.VolumeName)
}

func askForExpansion(r *loop.Run, claim *corev1.PersistentVolumeClaim) error {
	if outgrown(r, claim) != nil {
		r.Normal(claim, "ExternalExpanding", "waiting for an external controller to expand this PVC")
	}
	return nil
}

// drive makes the volumes that the binder asks for, and expands those that were made so.
func drive(r *loop.Run, claim *corev1.PersistentVolumeClaim) error {
	if volume := outgrown(r, claim); volume != nil && hasAnnotation(volume, provisionedBy) {
		return expand(r, claim, volume)
	}
	class, name := ClassOf(r, claim), "pvc-"+string(claim.UID)
	if claim.Spec.VolumeName != "" || claim.DeletionTimestamp != nil || driverOf(class) == "" || claim.Annotations[askedProvisioner] != driverOf(class) ||
		loop.Get[*corev1.PersistentVolume](r, "", name) != nil {
		return nil
	}
	node := loop.Get[*corev1.Node](r, "", claim.Annotations[selectedNode])
	switch {
	case node == nil && hasAnnotation(claim, selectedNode):
		// This asks the scheduler for another Node.
		return r.SetMetadata(claim, "annotations", map[string]any{selectedNode: nil})
	case node == nil && waitsForPod(class):
		return nil
	}
	source := &corev1.CSIPersistentVolumeSource{Driver: driverOf(class), VolumeHandle: name}
	if len(validation.ValidateCSIDriverName(source.Driver, nil)) > 0 {
		source.Driver = driverName
	}
	r.Normal(claim, "Provisioning", "External provisioner is provisioning volume for claim \"%s/%s\"", claim.Namespace, claim.Name)
	_, err := loop.Create(r, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedBy: driverOf(class)}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()}, AccessModes: claim.Spec.AccessModes,
			VolumeMode: claim.Spec.VolumeMode, VolumeAttributesClassName: claim.Spec.VolumeAttributesClassName, ClaimRef: new(loop.Reference(claim)),
			StorageClassName: class.Name, MountOptions: class.MountOptions, PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, ""),
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: source}, NodeAffinity: whereabouts(class, node),
		},
	})
	if err != nil {
		r.Warn(claim, "ProvisioningFailed", "failed to provision volume with StorageClass %q: %v", class.Name, err)
		return err
	}
	r.Normal(claim, "ProvisioningSucceeded", "Successfully provisioned volume %s", name)
	return nil
}

// whereabouts puts a new volume in the allowed topology of the chosen Node. Without a Node, any that is allowed reaches it.
func whereabouts(class *storagev1.StorageClass, node *corev1.Node) *corev1.VolumeNodeAffinity {
	var terms []corev1.NodeSelectorTerm
	for _, allowed := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, label := range allowed.MatchLabelExpressions {
			requirement := corev1.NodeSelectorRequirement{Key: label.Key, Operator: corev1.NodeSelectorOpIn, Values: label.Values}
			if node != nil && slices.Contains(label.Values, node.Labels[label.Key]) {
				requirement.Values = []string{node.Labels[label.Key]}
			}
			term.MatchExpressions = append(term.MatchExpressions, requirement)
		}
		if node == nil || helper.MatchTopologySelectorTerms([]corev1.TopologySelectorTerm{allowed}, node.Labels) {
			terms = append(terms, term)
		}
	}
	if len(terms) == 0 {
		return nil
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
}

func expand(r *loop.Run, oldClaim *corev1.PersistentVolumeClaim, oldVolume *corev1.PersistentVolume) error {
	claim, volume := oldClaim.DeepCopy(), oldVolume.DeepCopy()
	if wanted := claim.Spec.Resources.Requests.Storage(); wanted.Cmp(*volume.Spec.Capacity.Storage()) > 0 {
		volume.Spec.Capacity[corev1.ResourceStorage] = *wanted
	}
	r.Normal(claim, "Resizing", "External resizer is resizing volume %s", volume.Name)
	if _, err := loop.Update(r, oldVolume, volume); err != nil {
		return r.Retract(err)
	}
	claim.Status.Capacity = volume.Spec.Capacity
	r.Normal(claim, "VolumeResizeSuccessful", "Resize volume succeeded")
	return r.Retract(loop.UpdateStatus(r, oldClaim, claim))
}
