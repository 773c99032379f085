package importexport

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubepen/kubepen/core/internal/resource"
)

// This file holds what it takes for an object of one cluster to be accepted by another, in either direction.

// prerequisites are the kinds that admission, allocation or a Pod's start looks for, in the order of need.
var prerequisites = []string{
	"Namespace", "CustomResourceDefinition.apiextensions.k8s.io",
	"PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io", "StorageClass.storage.k8s.io", "IngressClass.networking.k8s.io",
	"ServiceCIDR.networking.k8s.io", "LimitRange", "ResourceQuota", "ServiceAccount", "Secret", "ConfigMap",
	"ClusterRole.rbac.authorization.k8s.io", "Role.rbac.authorization.k8s.io", "PersistentVolume", "PersistentVolumeClaim",
}

// foundations is the number of prerequisites without which an object cannot even be addressed.
const foundations = 2

func rankOf(object *unstructured.Unstructured) int {
	kind := object.GroupVersionKind().GroupKind()
	if rank := slices.Index(prerequisites, kind.String()); rank >= 0 {
		return rank
	}
	// On a real cluster these would call a server that is not running yet, and so refuse what follows them.
	if kind.Group == "admissionregistration.k8s.io" || kind.Group == "apiregistration.k8s.io" {
		return len(prerequisites) + 1
	}
	return len(prerequisites)
}

// dropServerFields removes what a server writes into every object.
func dropServerFields(object *unstructured.Unstructured, served *resource.Resource) {
	drop(object, []string{"metadata"}, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink")
	drop(object, annotations, corev1.LastAppliedConfigAnnotation)
	// Without the subresource, status is a field like any other. A Node is created with its status.
	if served.Child("status") != nil && served.GroupResource() != corev1.Resource("nodes") {
		delete(object.Object, "status")
	}
}

// ephemeralContainers are only ever added to a Pod that exists.
const ephemeralContainers = "ephemeralContainers"

var (
	annotations = []string{"metadata", "annotations"}
	labels      = []string{"metadata", "labels"}
	spec        = []string{"spec"}
)

// dropAllocated removes what ties an object to the cluster that it was read from.
func dropAllocated(object *unstructured.Unstructured) {
	if object.GetName() != "" {
		drop(object, []string{"metadata"}, "generateName")
	}
	switch object.GroupVersionKind().GroupKind().String() {
	case "Namespace":
		drop(object, labels, corev1.LabelMetadataName)
		drop(object, spec, "finalizers")
	case "Service":
		if address, _, _ := unstructured.NestedString(object.Object, "spec", "clusterIP"); address != corev1.ClusterIPNone {
			drop(object, spec, "clusterIP", "clusterIPs")
		}
	case "Pod":
		drop(object, spec, "nodeName", ephemeralContainers)
	case "PersistentVolumeClaim":
		// A claim that named its volume itself keeps it.
		if _, wasChosen := object.GetAnnotations()["pv.kubernetes.io/bound-by-controller"]; wasChosen {
			drop(object, spec, "volumeName")
		}
		drop(object, annotations, "pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller", "volume.kubernetes.io/selected-node")
	case "PersistentVolume":
		drop(object, []string{"spec", "claimRef"}, "uid", "resourceVersion")
	case "Secret":
		drop(object, annotations, corev1.ServiceAccountUIDKey)
	case "Deployment.apps":
		drop(object, annotations, "deployment.kubernetes.io/revision")
	case "Job.batch":
		if isManual, _, _ := unstructured.NestedBool(object.Object, "spec", "manualSelector"); !isManual {
			generated := []string{batchv1.ControllerUidLabel, batchv1.JobNameLabel, "controller-uid", "job-name"}
			drop(object, spec, "selector")
			drop(object, labels, generated...)
			drop(object, []string{"spec", "template", "metadata", "labels"}, generated...)
		}
	}
}

// drop removes fields from the map at a path, and then the map if that has emptied it.
func drop(object *unstructured.Unstructured, path []string, names ...string) {
	found, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	fields, _ := found.(map[string]any)
	size := len(fields)
	for _, name := range names {
		delete(fields, name)
	}
	if size > 0 && len(fields) == 0 {
		unstructured.RemoveNestedField(object.Object, path...)
	}
}
