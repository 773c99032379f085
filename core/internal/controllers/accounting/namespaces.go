// Package accounting owns what each namespace is given, and the statuses that admission and eviction rely on:
// quota usage and disruption budgets.
package accounting

import (
	_ "embed"
	"maps"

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

// Controllers returns the controllers of namespaces' default objects, of token Secrets, of quotas and of disruption budgets.
func Controllers() []loop.Controller {
	return []loop.Controller{
		furnishing("serviceaccount-controller", defaultAccount, giveAccount).As("service-account-controller"),
		furnishing("root-ca-cert-publisher", rootName, publishRoot).As("root-ca-cert-publisher"),
		tokens(),
		quotas().As("resourcequota-controller"),
		disruptionBudgets().As("disruption-controller"),
		disruptedPods().As("disruption-controller"),
	}
}

// furnishing keeps an object of one name in each namespace. It is given to keep as it is, or nil.
func furnishing[T store.Object](component, name string, keep func(r *loop.Run, namespace string, old T) error) loop.Controller {
	return loop.For(component, func(r *loop.Run, namespace *corev1.Namespace) error {
		if namespace.DeletionTimestamp != nil {
			return nil
		}
		return keep(r, namespace.Name, loop.Get[T](r, namespace.Name, name))
	}, loop.On(func(q loop.Queue, object T) {
		if object.GetName() == name {
			q.Add(loop.Key[*corev1.Namespace]("", object.GetNamespace()))
		}
	}))
}

// giveAccount makes the account that Pods run as unless they name another.
func giveAccount(r *loop.Run, namespace string, old *corev1.ServiceAccount) (err error) {
	if old == nil {
		_, err = loop.Create(r, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: defaultAccount}})
	}
	return err
}

// publishRoot keeps the ConfigMap that the volume of a Pod's token names.
func publishRoot(r *loop.Run, namespace string, old *corev1.ConfigMap) (err error) {
	const description = "kubernetes.io/description"
	root := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: rootName}}
	if old != nil {
		root = old.DeepCopy()
	}
	data := map[string]string{corev1.ServiceAccountRootCAKey: rootCertificate}
	if maps.Equal(root.Data, data) && root.Annotations[description] != "" {
		return nil
	}
	root.Data = data
	metav1.SetMetaDataAnnotation(&root.ObjectMeta, description, "A stand-in for the API server's CA bundle. It verifies nothing.")
	if old == nil {
		_, err = loop.Create(r, root)
	} else {
		_, err = loop.Update(r, old, root)
	}
	return err
}
