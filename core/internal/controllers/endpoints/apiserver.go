package endpoints

import (
	"cmp"
	"errors"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

const apiService = "kubernetes"

// apiAddresses are where the API server is said to be. Nothing listens there. The first is next to the Nodes' own.
var apiAddresses = map[corev1.IPFamily]string{corev1.IPv4Protocol: "172.18.0.1", corev1.IPv6Protocol: "fd00:172:18::1"}

// apiServer keeps the Endpoints and the slice of the Service "kubernetes", as kube-apiserver does.
func apiServer() loop.Controller {
	notice := func(q loop.Queue, change store.Change) {
		if entry := change.Latest(); entry.Name == apiService && entry.Namespace == metav1.NamespaceDefault {
			q.Add(loop.Key[*corev1.Service](entry.Namespace, entry.Name))
		}
	}
	return loop.Controller{Manager: loopback.Server.Manager, User: loopback.Server.User, Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, key store.Key) error {
		service := loop.Get[*corev1.Service](r, key.Namespace, key.Name)
		if service == nil || hasSelector(service) || len(service.Spec.Ports) == 0 {
			if slice := loop.Get[*discoveryv1.EndpointSlice](r, key.Namespace, key.Name); service == nil && slice != nil {
				return r.Delete(slice)
			}
			return nil
		}
		family, served := familiesOf(service)[0], service.Spec.Ports[0]
		port := corev1.EndpointPort{Name: served.Name, Port: cmp.Or(served.TargetPort.IntVal, served.Port), Protocol: served.Protocol}
		return errors.Join(
			keep(r, &legacy{}, discoveryv1.LabelSkipMirror, "true", func(endpoints *legacy) {
				endpoints.Subsets = []legacySubset{{Addresses: []corev1.EndpointAddress{{IP: apiAddresses[family]}}, Ports: []corev1.EndpointPort{port}}}
			}),
			keep(r, &discoveryv1.EndpointSlice{}, discoveryv1.LabelServiceName, apiService, func(slice *discoveryv1.EndpointSlice) {
				slice.AddressType = discoveryv1.AddressType(family)
				slice.Endpoints = []discoveryv1.Endpoint{{Addresses: []string{apiAddresses[family]}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}}
				slice.Ports = []discoveryv1.EndpointPort{{Name: &port.Name, Port: &port.Port, Protocol: &port.Protocol}}
			}),
		)
	}}
}

// keep creates or restores one of the two objects, with a label.
func keep[T store.Object](r *loop.Run, object T, label, value string, fill func(T)) (err error) {
	exists := r.View().Get(loop.Key[T](metav1.NamespaceDefault, apiService)) != nil
	old := loop.Get[T](r, metav1.NamespaceDefault, apiService)
	if exists {
		object = old.DeepCopyObject().(T)
	}
	object.SetNamespace(metav1.NamespaceDefault)
	object.SetName(apiService)
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{label: value}))
	if fill(object); exists {
		_, err = loop.Update(r, old, object)
	} else {
		_, err = loop.Create(r, object)
	}
	return err
}
