package tables

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/kubernetes/pkg/apis/certificates"
)

func signingRequest(r *row, c *certificates.CertificateSigningRequest) {
	is := func(wanted certificates.RequestConditionType) bool {
		return slices.ContainsFunc(c.Status.Conditions, func(c certificates.CertificateSigningRequestCondition) bool { return c.Type == wanted })
	}
	states, lifetime := []string{"Pending"}, none
	if is(certificates.CertificateDenied) {
		states[0] = "Denied"
	} else if is(certificates.CertificateApproved) {
		states[0] = "Approved"
	}
	if is(certificates.CertificateFailed) {
		states = append(states, "Failed")
	}
	if len(c.Status.Certificate) > 0 {
		states = append(states, "Issued")
	}
	if seconds := c.Spec.ExpirationSeconds; seconds != nil {
		lifetime = duration.HumanDuration(time.Duration(*seconds) * time.Second)
	}
	r.name()
	r.age()
	r.text("SignerName", "Who is asked to sign.", cmp.Or(c.Spec.SignerName, none))
	r.text("Requestor", "The user who asked.", c.Spec.Username)
	r.text("RequestedDuration", "How long the certificate should last.", lifetime)
	r.text("Condition", "How far the request has come.", commas(states))
}

func trustBundle(r *row, b *certificates.ClusterTrustBundle) {
	r.name()
	r.text("SignerName", "The signer whose roots it holds.", cmp.Or(b.Spec.SignerName, none))
}

func podCertificate(r *row, p *certificates.PodCertificateRequest) {
	state := "Pending"
	for _, condition := range p.Status.Conditions {
		if slices.Contains([]string{"Issued", "Denied", "Failed"}, condition.Type) {
			state = condition.Type
		}
	}
	r.name()
	r.text("PodName", "The Pod that the certificate is for.", p.Spec.PodName)
	r.text("ServiceAccountName", "That Pod's service account.", p.Spec.ServiceAccountName)
	r.text("NodeName", "That Pod's node.", string(p.Spec.NodeName))
	r.text("SignerName", "Who is asked to sign.", p.Spec.SignerName)
	r.text("State", "What the signer has answered.", state)
	r.text("UnverifiedUserAnnotations", "What the Pod's author passes to the signer.", labels.FormatLabels(p.Spec.UnverifiedUserAnnotations))
}
