// Package accounting owns what each namespace is given, and the statuses that admission and eviction rely on:
// quota usage and disruption budgets.
package accounting

import (
	_ "embed"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/store"
)

const defaultAccount, rootName = "default", "kube-root-ca.crt"

// rootCertificate is well formed, for clients that parse it. Nobody has its key, so it vouches for nothing.
//
//go:embed root.crt
var rootCertificate string

// Controllers returns the controllers of namespaces' default objects, of quotas and of disruption budgets.
func Controllers() []loop.Controller {
	onContent := func(q loop.Queue, change store.Change) {
		if entry := change.Latest(); entry.Name == defaultAccount || entry.Name == rootName {
			q.Add(loop.Key[*corev1.Namespace]("", entry.Namespace))
		}
	}
	return []loop.Controller{loop.For("serviceaccount-controller", furnish, onContent), quotas(), disruptionBudgets()}
}

// furnish gives a namespace the account that its Pods run as, and the ConfigMap that their token's volume names.
func furnish(r *loop.Run, namespace *corev1.Namespace) (err error) {
	if namespace.DeletionTimestamp != nil {
		return nil
	}
	if loop.Get[*corev1.ServiceAccount](r, namespace.Name, defaultAccount) == nil {
		_, err = loop.Create(r, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: defaultAccount}})
	}
	if err == nil && loop.Get[*corev1.ConfigMap](r, namespace.Name, rootName) == nil {
		_, err = loop.Create(r, &corev1.ConfigMap{Data: map[string]string{"ca.crt": rootCertificate}, ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace.Name, Name: rootName,
			Annotations: map[string]string{"kubernetes.io/description": "A stand-in for the API server's CA bundle. It verifies nothing."},
		}})
	}
	return err
}
