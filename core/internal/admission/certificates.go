package admission

import (
	"context"
	"fmt"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/kubernetes/pkg/apis/certificates"
	"k8s.io/kubernetes/pkg/apis/core/helper"
	"k8s.io/kubernetes/pkg/certauthorization"
	"k8s.io/kubernetes/pkg/registry/rbac"

	"github.com/kubepen/kubepen/core/internal/identity"
)

type signingWrite = write[*certificates.CertificateSigningRequest]

// checkApprover is CertificateApproval.
var checkApprover = on(func(ctx context.Context, w signingWrite) error {
	return requireSigner(ctx, w, "approve", "requests with", w.old.Spec.SignerName)
}, occasion{admission.Update, "approval"})

// checkSigner is CertificateSigning.
var checkSigner = on(func(ctx context.Context, w signingWrite) error {
	if equality.Semantic.DeepEqual(w.object.Status, w.old.Status) {
		return nil
	}
	return requireSigner(ctx, w, "sign", "requests with", w.old.Spec.SignerName)
}, occasion{admission.Update, "status"})

// checkAttester is ClusterTrustBundleAttest.
var checkAttester = on(func(ctx context.Context, w write[*certificates.ClusterTrustBundle]) error {
	if w.object.Spec.SignerName == "" || w.old != nil && rbac.IsOnlyMutatingGCFields(w.object, w.old, helper.Semantic) {
		return nil
	}
	return requireSigner(ctx, w, "attest", "for", w.object.Spec.SignerName)
}, create, update)

// checkSubject is CertificateSubjectRestriction.
var checkSubject = on(func(_ context.Context, w signingWrite) error {
	signer := w.object.Spec.SignerName
	if signer != certificatesv1.KubeAPIServerClientSignerName {
		return nil
	}
	parsed, err := certificates.ParseCSR(w.object.Spec.Request)
	if err != nil {
		return fmt.Errorf("failed to parse CSR: %w", err)
	}
	if slices.Contains(parsed.Subject.Organization, user.SystemPrivilegedGroup) {
		return fmt.Errorf("use of %s signer with %s group is not allowed", signer, user.SystemPrivilegedGroup)
	}
	return nil
}, create)

func requireSigner(ctx context.Context, a admission.Attributes, verb, words, signer string) error {
	if certauthorization.IsAuthorizedForSignerName(ctx, identity.Authorizer, a.GetUserInfo(), verb, signer) {
		return nil
	}
	return fmt.Errorf("user not permitted to %s %s signerName %q", verb, words, signer)
}
