package kinds

import (
	"context"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/kubernetes/pkg/apis/certificates"
	"k8s.io/kubernetes/pkg/apis/certificates/validation"
	"k8s.io/kubernetes/pkg/registry/certificates/podcertificaterequest"

	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

type (
	signingRequest   = certificates.CertificateSigningRequest
	signingCondition = certificates.CertificateSigningRequestCondition
)

var signingRequestStrategy = verbs.StrategyFuncs[*signingRequest]{
	ClusterScoped: true,
	Ignores:       []string{"spec", "status"},
	OnCreate: func(ctx context.Context, csr *signingRequest) {
		csr.Status = certificates.CertificateSigningRequestStatus{}
		spec := &csr.Spec
		spec.Username, spec.UID, spec.Groups, spec.Extra = "", "", nil, map[string]certificates.ExtraValue{}
		if requester, isKnown := request.UserFrom(ctx); isKnown {
			spec.Username, spec.UID, spec.Groups = requester.GetName(), requester.GetUID(), requester.GetGroups()
			for name, values := range requester.GetExtra() {
				spec.Extra[name] = values
			}
		}
	},
	OnUpdate:    func(_ context.Context, csr, old *signingRequest) { csr.Spec, csr.Status = old.Spec, old.Status },
	Check:       check(validation.ValidateCertificateSigningRequestCreate),
	CheckUpdate: checkUpdate(validation.ValidateCertificateSigningRequestUpdate),
}

var signingRequestStatus = signingRequestStrategy.Subresource(verbs.StrategyFuncs[*signingRequest]{
	Ignores: []string{"spec", "status.conditions"},
	OnUpdate: func(ctx context.Context, csr, old *signingRequest) {
		csr.Spec = old.Spec
		keepVerdict(csr, old, certificates.CertificateApproved)
		keepVerdict(csr, old, certificates.CertificateDenied)
		stampConditions(ctx, csr, old)
	},
	CheckUpdate: checkUpdate(validation.ValidateCertificateSigningRequestStatusUpdate),
})

var signingRequestApproval = signingRequestStrategy.Subresource(verbs.StrategyFuncs[*signingRequest]{
	Ignores: []string{"spec", "status.certificate"},
	OnUpdate: func(ctx context.Context, csr, old *signingRequest) {
		csr.Spec, csr.Status.Certificate = old.Spec, old.Status.Certificate
		stampConditions(ctx, csr, old)
	},
	CheckUpdate: checkUpdate(validation.ValidateCertificateSigningRequestApprovalUpdate),
})

// keepVerdict takes back edits to an approver's conditions. Adding or removing one is left for validation to refuse.
func keepVerdict(csr, old *signingRequest, verdict certificates.RequestConditionType) {
	only := func(conditions []signingCondition) []signingCondition {
		return slices.DeleteFunc(slices.Clone(conditions), func(c signingCondition) bool { return c.Type != verdict })
	}
	kept := only(old.Status.Conditions)
	if len(kept) != len(only(csr.Status.Conditions)) {
		return
	}
	for i, condition := range csr.Status.Conditions {
		if condition.Type == verdict {
			csr.Status.Conditions[i], kept = kept[0], kept[1:]
		}
	}
}

// stampConditions fills in the times that the writer left out.
func stampConditions(ctx context.Context, csr, old *signingRequest) {
	now := metav1.NewTime(store.Now(ctx))
	for i := range csr.Status.Conditions {
		condition := &csr.Status.Conditions[i]
		if condition.LastUpdateTime.IsZero() {
			condition.LastUpdateTime = now
		}
		if !condition.LastTransitionTime.IsZero() {
			continue
		}
		condition.LastTransitionTime = now
		if same := slices.IndexFunc(old.Status.Conditions, func(c signingCondition) bool {
			return c.Type == condition.Type && c.Status == condition.Status && !c.LastTransitionTime.IsZero()
		}); same >= 0 {
			condition.LastTransitionTime = old.Status.Conditions[same].LastTransitionTime
		}
	}
}

func signingRequestHooks(k *kind) {
	k.storage.Fields = selectable(func(csr *certificatesv1.CertificateSigningRequest) fields.Set {
		return fields.Set{"spec.signerName": csr.Spec.SignerName}
	})
	k.addUpdates("approval", signingRequestApproval)
}

func trustBundleHooks(k *kind) {
	k.storage.Fields = selectable(func(bundle *certificatesv1.ClusterTrustBundle) fields.Set {
		return fields.Set{"spec.signerName": bundle.Spec.SignerName}
	})
}

var podCertificates = podcertificaterequest.NewStrategy()

// podCertificateStatus checks an issued certificate's times against the cluster's clock.
type podCertificateStatus struct {
	*podcertificaterequest.StatusStrategy
}

func (podCertificateStatus) ValidateUpdate(ctx context.Context, object, old runtime.Object) field.ErrorList {
	return podcertificaterequest.NewStatusStrategy(podCertificates, identity.Authorizer, stoppedClock(store.Now(ctx))).ValidateUpdate(ctx, object, old)
}

type stoppedClock time.Time

func (c stoppedClock) Now() time.Time                     { return time.Time(c) }
func (c stoppedClock) Since(then time.Time) time.Duration { return c.Now().Sub(then) }

var podCertificatesStatus = podCertificateStatus{podcertificaterequest.NewStatusStrategy(podCertificates, nil, nil)}

func podCertificateHooks(k *kind) {
	k.storage.Fields = selectable(func(r *certificatesv1.PodCertificateRequest) fields.Set {
		return fields.Set{"spec.signerName": r.Spec.SignerName, "spec.podName": r.Spec.PodName, "spec.nodeName": string(r.Spec.NodeName)}
	})
}
