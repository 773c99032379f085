package snapshot

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"

	"github.com/kubepen/kubepen/core/internal/bootstrap"
	"github.com/kubepen/kubepen/core/internal/store"
)

// The checks in this file are of what the API refuses because of other objects, or whatever the object holds.

func namespaceKey(name string) store.Key {
	return store.Key{Resource: corev1.Resource("namespaces"), Name: name}
}

// checkPermanent refuses a cluster in which something that cannot be deleted is gone or going.
func (d difference) checkPermanent() error {
	permanent := []store.Key{namespaceKey(metav1.NamespaceDefault), namespaceKey(metav1.NamespaceSystem), namespaceKey(metav1.NamespacePublic)}
	for _, name := range schedulingv1.SystemPriorityClassNames() {
		permanent = append(permanent, store.Key{Resource: schedulingv1.Resource("priorityclasses"), Name: name})
	}
	for _, key := range permanent {
		if object, differs := d[key]; differs && (object == nil || object.GetDeletionTimestamp() != nil) {
			return fmt.Errorf("it deletes %s, which may not be deleted", key.Path())
		}
	}
	return nil
}

// checkNamespaces refuses an object in a namespace that was never there. One outlives a namespace that is finalized
// by force, which a snapshot then lists as removed. Version 1 did not, so there the sign is a uid that a cluster gave.
func (d difference) checkNamespaces(version int) (warnings []string, _ error) {
	seeds, err := bootstrap.Seeds()
	if err != nil {
		return nil, err
	}
	isGone := map[string]bool{}
	for _, key := range slices.SortedFunc(maps.Keys(d), inOrder) {
		if d[key] == nil || key.Namespace == "" {
			continue
		}
		home := namespaceKey(key.Namespace)
		namespace, differs := d[home]
		if namespace != nil || !differs && slices.ContainsFunc(seeds, func(seed bootstrap.Seed) bool { return seed.Key == home }) {
			continue
		}
		if uid, err := uuid.Parse(string(d[key].GetUID())); !differs && (version > 1 || err != nil || uid.Version() != 4) {
			return nil, fmt.Errorf("%s: namespaces %q not found", key.Path(), key.Namespace)
		}
		if !isGone[key.Namespace] {
			isGone[key.Namespace] = true
			warnings = append(warnings, fmt.Sprintf("the namespace %s is gone, and has left objects behind, such as %s", key.Namespace, key.Path()))
		}
	}
	return warnings, nil
}

// checkNodePorts refuses a port that two Services have. Addresses are not checked: deleting an IPAddress frees one.
func (d difference) checkNodePorts() error {
	holders := map[int32]store.Key{}
	for _, key := range slices.SortedFunc(maps.Keys(d), inOrder) {
		service, isService := d[key].(*corev1.Service)
		if !isService {
			continue
		}
		ports := []int32{service.Spec.HealthCheckNodePort}
		for _, port := range service.Spec.Ports {
			ports = append(ports, port.NodePort)
		}
		for _, port := range ports {
			if holder, isTaken := holders[port]; isTaken && holder != key && port != 0 {
				return fmt.Errorf("%s and %s have the same node port, %d", holder.Path(), key.Path(), port)
			}
			holders[port] = key
		}
	}
	return nil
}
