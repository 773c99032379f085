package kinds

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/api/persistentvolume"
	"k8s.io/kubernetes/pkg/api/persistentvolumeclaim"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	volumevalidation "k8s.io/kubernetes/pkg/volume/validation"

	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var volumeStrategy = verbs.StrategyFuncs[*api.PersistentVolume]{
	ClusterScoped: true,
	Ignores:       ignoresStatus,
	OnCreate: func(ctx context.Context, volume *api.PersistentVolume) {
		volume.Status = api.PersistentVolumeStatus{Phase: api.VolumePending, LastPhaseTransitionTime: new(metav1.NewTime(store.Now(ctx)))}
		persistentvolume.DropDisabledSpecFields(&volume.Spec, nil)
	},
	OnUpdate: func(_ context.Context, volume, old *api.PersistentVolume) {
		volume.Status = old.Status
		persistentvolume.DropDisabledSpecFields(&volume.Spec, &old.Spec)
	},
	Check: func(_ context.Context, volume *api.PersistentVolume) field.ErrorList {
		return checkVolume(volume, validation.ValidationOptionsForPersistentVolume(volume, nil))
	},
	CheckUpdate: func(_ context.Context, volume, old *api.PersistentVolume) field.ErrorList {
		options := validation.ValidationOptionsForPersistentVolume(volume, old)
		return append(checkVolume(volume, options), validation.ValidatePersistentVolumeUpdate(volume, old, options)...)
	},
	Warn: func(_ context.Context, volume, _ *api.PersistentVolume) []string {
		return persistentvolume.GetWarningsForPersistentVolume(volume)
	},
}

func checkVolume(volume *api.PersistentVolume, options validation.PersistentVolumeSpecValidationOptions) field.ErrorList {
	return slices.Concat(validation.ValidatePersistentVolume(volume, options), volumevalidation.ValidatePersistentVolume(volume))
}

var volumeStatus = volumeStrategy.Subresource(verbs.StrategyFuncs[*api.PersistentVolume]{
	Ignores: ignoresSpec,
	OnUpdate: func(ctx context.Context, volume, old *api.PersistentVolume) {
		volume.Spec = old.Spec
		// The server keeps the time of the last change of phase, unless the client gives a new one.
		status := &volume.Status
		if status.LastPhaseTransitionTime == nil {
			status.LastPhaseTransitionTime = old.Status.LastPhaseTransitionTime
		}
		if status.Phase != old.Status.Phase && status.LastPhaseTransitionTime.Equal(old.Status.LastPhaseTransitionTime) {
			status.LastPhaseTransitionTime = new(metav1.NewTime(store.Now(ctx)))
		}
	},
	CheckUpdate: checkUpdate(validation.ValidatePersistentVolumeStatusUpdate),
})

var claimStrategy = verbs.StrategyFuncs[*api.PersistentVolumeClaim]{
	Ignores: ignoresStatus,
	OnCreate: func(_ context.Context, claim *api.PersistentVolumeClaim) {
		claim.Status = api.PersistentVolumeClaimStatus{}
		prepareClaimSpec(&claim.Spec, nil)
	},
	OnUpdate: func(_ context.Context, claim, old *api.PersistentVolumeClaim) {
		claim.Status = old.Status
		prepareClaimSpec(&claim.Spec, &old.Spec)
	},
	Check: func(_ context.Context, claim *api.PersistentVolumeClaim) field.ErrorList {
		return validation.ValidatePersistentVolumeClaim(claim, validation.ValidationOptionsForPersistentVolumeClaim(claim, nil))
	},
	CheckUpdate: func(_ context.Context, claim, old *api.PersistentVolumeClaim) field.ErrorList {
		return validation.ValidatePersistentVolumeClaimUpdate(claim, old, validation.ValidationOptionsForPersistentVolumeClaim(claim, old))
	},
	Warn: func(_ context.Context, claim, _ *api.PersistentVolumeClaim) []string {
		return persistentvolumeclaim.GetWarningsForPersistentVolumeClaim(claim)
	},
}

func prepareClaimSpec(spec, old *api.PersistentVolumeClaimSpec) {
	persistentvolumeclaim.DropDisabledFields(spec, old)
	persistentvolumeclaim.EnforceDataSourceBackwardsCompatibility(spec, old)
	persistentvolumeclaim.NormalizeDataSources(spec)
}

var claimStatus = claimStrategy.Subresource(verbs.StrategyFuncs[*api.PersistentVolumeClaim]{
	Ignores: ignoresSpec,
	OnUpdate: func(_ context.Context, claim, old *api.PersistentVolumeClaim) {
		claim.Spec = old.Spec
		persistentvolumeclaim.DropDisabledFieldsFromStatus(claim, old)
	},
	CheckUpdate: func(_ context.Context, claim, old *api.PersistentVolumeClaim) field.ErrorList {
		return validation.ValidatePersistentVolumeClaimStatusUpdate(claim, old, validation.ValidationOptionsForPersistentVolumeClaim(claim, old))
	},
})
