package kinds

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var namespaceStrategy = verbs.StrategyFuncs[*api.Namespace]{
	ClusterScoped: true,
	Ignores:       ignoresStatus,
	OnCreate: func(_ context.Context, namespace *api.Namespace) {
		namespace.Status = api.NamespaceStatus{Phase: api.NamespaceActive}
		if !slices.Contains(namespace.Spec.Finalizers, api.FinalizerKubernetes) {
			namespace.Spec.Finalizers = append(namespace.Spec.Finalizers, api.FinalizerKubernetes)
		}
	},
	OnUpdate: func(_ context.Context, namespace, old *api.Namespace) {
		namespace.Spec, namespace.Status = old.Spec, old.Status
	},
	Check: check(validation.ValidateNamespace),
	CheckUpdate: func(_ context.Context, namespace, old *api.Namespace) field.ErrorList {
		return append(validation.ValidateNamespace(namespace), validation.ValidateNamespaceUpdate(namespace, old)...)
	},
	// Defaulting sets this label too, but runs before a name is generated.
	Finish: func(namespace *api.Namespace) {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
	},
}

var namespaceStatus = namespaceStrategy.Subresource(verbs.StrategyFuncs[*api.Namespace]{
	Ignores:     ignoresSpec,
	OnUpdate:    func(_ context.Context, namespace, old *api.Namespace) { namespace.Spec = old.Spec },
	CheckUpdate: checkUpdate(validation.ValidateNamespaceStatusUpdate),
})

var namespaceFinalize = namespaceStrategy.Subresource(verbs.StrategyFuncs[*api.Namespace]{
	Ignores:     ignoresStatus,
	OnUpdate:    func(_ context.Context, namespace, old *api.Namespace) { namespace.Status = old.Status },
	CheckUpdate: checkUpdate(validation.ValidateNamespaceFinalizeUpdate),
})

func namespaceHooks(k *kind) {
	k.Verbs = []string{"create", "delete", "get", "list", "patch", "update", "watch"}
	k.storage.Fields = selectable(func(namespace *corev1.Namespace) fields.Set {
		return fields.Set{"status.phase": string(namespace.Status.Phase)}
	})
	k.storage.Held = func(object store.Object) bool { return len(object.(*api.Namespace).Spec.Finalizers) > 0 }
	k.storage.Terminate = terminateNamespace
	k.addUpdates("finalize", namespaceFinalize).Verbs = []string{"update"}
}

func terminateNamespace(_ context.Context, object store.Object, options *metav1.DeleteOptions) {
	object.(*api.Namespace).Status.Phase = api.NamespaceTerminating
	// For a namespace alone, orphanDependents=false means foreground deletion.
	switch orphan := options.OrphanDependents; { //nolint:staticcheck // Deprecated, but still served.
	case orphan != nil && *orphan:
		verbs.ReplaceCollectorFinalizer(object, metav1.FinalizerOrphanDependents)
	case orphan != nil:
		verbs.ReplaceCollectorFinalizer(object, metav1.FinalizerDeleteDependents)
	case options.PropagationPolicy != nil:
		verbs.ReplaceCollectorFinalizer(object, verbs.CollectorFinalizers[*options.PropagationPolicy])
	}
}
