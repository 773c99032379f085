package certificates

import (
	"slices"
	"time"

	v1 "k8s.io/api/certificates/v1"
	"k8s.io/client-go/util/cert"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

const keptAnswered, keptWaiting = time.Hour, 24 * time.Hour

// clean deletes a request that nobody can need any more.
func clean(r *loop.Run, csr *request) error {
	var ends []time.Time
	if len(csr.Status.Conditions) == 0 {
		ends = append(ends, csr.CreationTimestamp.Add(keptWaiting))
	}
	for _, condition := range csr.Status.Conditions {
		switch since := condition.LastUpdateTime; {
		case since.IsZero():
		case condition.Type == v1.CertificateDenied, condition.Type == v1.CertificateFailed:
			ends = append(ends, since.Add(keptAnswered))
		case condition.Type != v1.CertificateApproved:
		case len(csr.Status.Certificate) == 0:
			ends = append(ends, since.Add(keptWaiting))
		default:
			ends = append(ends, since.Add(keptAnswered))
			if chain, err := cert.ParseCertsPEM(csr.Status.Certificate); err == nil {
				ends = append(ends, chain[0].NotAfter)
			}
		}
	}
	if len(ends) == 0 || csr.DeletionTimestamp != nil || !r.Reached(slices.MinFunc(ends, time.Time.Compare)) {
		return nil
	}
	return r.Delete(csr)
}
