package kinds

import (
	"context"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/apps"
	appsvalidation "k8s.io/kubernetes/pkg/apis/apps/validation"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/kubepen/kubepen/core/internal/verbs"
)

var templatePath = field.NewPath("spec", "template")

var controllerStrategy = verbs.StrategyFuncs[*api.ReplicationController]{
	Dependents: rest.OrphanDependents,
	Ignores:    ignoresStatus,
	OnCreate: func(_ context.Context, controller *api.ReplicationController) {
		controller.Generation, controller.Status = 1, api.ReplicationControllerStatus{}
		podapi.DropDisabledTemplateFields(controller.Spec.Template, nil)
	},
	OnUpdate: func(_ context.Context, controller, old *api.ReplicationController) {
		controller.Status = old.Status
		podapi.DropDisabledTemplateFields(controller.Spec.Template, old.Spec.Template)
		countChange(controller, controller.Spec, old.Spec)
	},
	Check: func(_ context.Context, controller *api.ReplicationController) field.ErrorList {
		return validation.ValidateReplicationController(controller, podapi.GetValidationOptionsFromPodTemplate(controller.Spec.Template, nil))
	},
	CheckUpdate: func(_ context.Context, controller, old *api.ReplicationController) field.ErrorList {
		options := podapi.GetValidationOptionsFromPodTemplate(controller.Spec.Template, old.Spec.Template)
		return validation.ValidateReplicationControllerUpdate(controller, old, options)
	},
	Warn: func(ctx context.Context, controller, old *api.ReplicationController) []string {
		switch {
		case old == nil:
			return append(warnOfName(controller.Name, podNames), podapi.GetWarningsForPodTemplate(ctx, templatePath, controller.Spec.Template, nil)...)
		case controller.Generation != old.Generation:
			// The real server warns of the old template here, and of the new one for every other kind.
			return podapi.GetWarningsForPodTemplate(ctx, templatePath, old.Spec.Template, controller.Spec.Template)
		}
		return nil
	},
}

var controllerStatus = controllerStrategy.Subresource(verbs.StrategyFuncs[*api.ReplicationController]{
	Ignores:     ignoresSpec,
	OnUpdate:    func(_ context.Context, controller, old *api.ReplicationController) { controller.Spec = old.Spec },
	CheckUpdate: checkUpdate(validation.ValidateReplicationControllerStatusUpdate),
})

func controllerHooks(k *kind) {
	k.storage.Fields = selectable(func(controller *corev1.ReplicationController) fields.Set {
		return fields.Set{"status.replicas": strconv.Itoa(int(controller.Status.Replicas))}
	})
	scalable(k)
}

var replicaSetStrategy = verbs.StrategyFuncs[*apps.ReplicaSet]{
	Ignores: ignoresStatus,
	OnCreate: func(_ context.Context, set *apps.ReplicaSet) {
		set.Generation, set.Status = 1, apps.ReplicaSetStatus{}
		podapi.DropDisabledTemplateFields(&set.Spec.Template, nil)
	},
	OnUpdate: func(_ context.Context, set, old *apps.ReplicaSet) {
		set.Status = old.Status
		podapi.DropDisabledTemplateFields(&set.Spec.Template, &old.Spec.Template)
		countChange(set, set.Spec, old.Spec)
	},
	Check: func(_ context.Context, set *apps.ReplicaSet) field.ErrorList {
		return appsvalidation.ValidateReplicaSet(set, podapi.GetValidationOptionsFromPodTemplate(&set.Spec.Template, nil))
	},
	CheckUpdate: func(_ context.Context, set, old *apps.ReplicaSet) field.ErrorList {
		return appsvalidation.ValidateReplicaSetUpdate(set, old, podapi.GetValidationOptionsFromPodTemplate(&set.Spec.Template, &old.Spec.Template))
	},
	Warn: func(ctx context.Context, set, old *apps.ReplicaSet) []string {
		switch {
		case old == nil:
			return append(warnOfName(set.Name, podNames), podapi.GetWarningsForPodTemplate(ctx, templatePath, &set.Spec.Template, nil)...)
		case set.Generation != old.Generation:
			return podapi.GetWarningsForPodTemplate(ctx, templatePath, &set.Spec.Template, &old.Spec.Template)
		}
		return nil
	},
}

var replicaSetStatus = replicaSetStrategy.Subresource(verbs.StrategyFuncs[*apps.ReplicaSet]{
	Ignores:     ignoresSpec,
	OnUpdate:    func(_ context.Context, set, old *apps.ReplicaSet) { set.Spec = old.Spec },
	CheckUpdate: checkUpdate(appsvalidation.ValidateReplicaSetStatusUpdate),
})

func replicaSetHooks(k *kind) {
	k.storage.Fields = selectable(func(set *appsv1.ReplicaSet) fields.Set {
		return fields.Set{"status.replicas": strconv.Itoa(int(set.Status.Replicas))}
	})
	scalable(k)
}
