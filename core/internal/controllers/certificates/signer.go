// Package certificates owns the controllers of CertificateSigningRequests: the built-in signers, and the cleaner.
package certificates

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/apis/certificates"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/identity"
)

type request = v1.CertificateSigningRequest

// Controllers returns the signer and the cleaner.
func Controllers() []loop.Controller {
	const name = "certificate-controller"
	controllers := []loop.Controller{loop.For(name, sign), loop.For(name, clean)}
	for i := range controllers {
		controllers[i].User = loop.Account(name)
	}
	return controllers
}

const (
	longestLifetime = 365 * 24 * time.Hour
	// A certificate starts this early, for clocks that are behind, and one that is not short ends that much earlier.
	backdating, shortLifetime = 5 * time.Minute, 8 * time.Hour
)

// signers has the check that each built-in signer makes of a request.
var signers = map[string]func(*x509.CertificateRequest, []string) error{
	v1.KubeAPIServerClientSignerName: checkClientUsages,
	v1.KubeAPIServerClientKubeletSignerName: func(parsed *x509.CertificateRequest, usages []string) error {
		return certificates.ValidateKubeletClientCSR(parsed, sets.NewString(usages...))
	},
	v1.KubeletServingSignerName: func(parsed *x509.CertificateRequest, usages []string) error {
		return certificates.ValidateKubeletServingCSR(parsed, sets.NewString(usages...))
	},
}

func checkClientUsages(_ *x509.CertificateRequest, usages []string) error {
	for _, usage := range usages {
		if !slices.Contains([]v1.KeyUsage{v1.UsageClientAuth, v1.UsageDigitalSignature, v1.UsageKeyEncipherment}, v1.KeyUsage(usage)) {
			return fmt.Errorf("invalid usage for client certificate: %s", usage)
		}
	}
	if !slices.Contains(usages, string(v1.UsageClientAuth)) {
		return fmt.Errorf("missing required usage for client certificate: %s", v1.UsageClientAuth)
	}
	return nil
}

func has(csr *request, wanted v1.RequestConditionType) bool {
	return slices.ContainsFunc(csr.Status.Conditions, func(c v1.CertificateSigningRequestCondition) bool { return c.Type == wanted })
}

func sign(r *loop.Run, old *request) error {
	check := signers[old.Spec.SignerName]
	if check == nil || len(old.Status.Certificate) > 0 || !has(old, v1.CertificateApproved) || has(old, v1.CertificateDenied) || has(old, v1.CertificateFailed) {
		return nil
	}
	parsed, err := certificates.ParseCSR(old.Spec.Request)
	if err != nil {
		return err
	}
	var usages []string
	for _, usage := range old.Spec.Usages {
		usages = append(usages, string(usage))
	}
	csr := old.DeepCopy()
	if fault := check(parsed, usages); fault != nil {
		csr.Status.Conditions = append(csr.Status.Conditions, v1.CertificateSigningRequestCondition{
			Type: v1.CertificateFailed, Status: corev1.ConditionTrue, Reason: "SignerValidationFailure", Message: fault.Error(),
		})
	} else if csr.Status.Certificate, err = issue(r, parsed, &csr.Spec); err != nil {
		return err
	}
	return loop.UpdateStatus(r, old, csr)
}

// issue relies on the signer's check, which leaves four usages.
func issue(r *loop.Run, parsed *x509.CertificateRequest, spec *v1.CertificateSigningRequestSpec) ([]byte, error) {
	authority, key, err := identity.Authority(r)
	if err != nil {
		return nil, err
	}
	lifetime := longestLifetime
	if spec.ExpirationSeconds != nil {
		lifetime = min(lifetime, time.Duration(*spec.ExpirationSeconds)*time.Second)
	}
	if lifetime >= shortLifetime {
		lifetime -= backdating
	}
	template := &x509.Certificate{
		Subject: parsed.Subject, DNSNames: parsed.DNSNames, IPAddresses: parsed.IPAddresses, EmailAddresses: parsed.EmailAddresses, URIs: parsed.URIs,
		NotBefore: r.Now.Add(-backdating), NotAfter: r.Now.Add(lifetime), BasicConstraintsValid: true,
	}
	for _, usage := range spec.Usages {
		switch usage {
		case v1.UsageDigitalSignature:
			template.KeyUsage |= x509.KeyUsageDigitalSignature
		case v1.UsageKeyEncipherment:
			template.KeyUsage |= x509.KeyUsageKeyEncipherment
		case v1.UsageServerAuth:
			template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
		default:
			template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
		}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, authority, parsed.PublicKey, key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), err
}
