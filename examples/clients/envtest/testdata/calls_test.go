package v1

// The generated webhook suite has no spec, so Ginkgo would not even start its control plane. The script "suites"
// runs it again with this one.

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	crewv2 "example.com/ship/api/v2"
)

var _ = crewv2.AddToScheme(scheme.Scheme)

func webhookCalls() (calls []string) {
	families, err := metrics.Registry.Gather()
	Expect(err).NotTo(HaveOccurred())
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "controller_runtime_webhook_requests_total" && series.GetCounter().GetValue() > 0 {
				calls = append(calls, fmt.Sprint(series.GetLabel()[0].GetValue(), " ", series.GetLabel()[1].GetValue()))
			}
		}
	}
	return calls
}

var _ = It("calls all three webhooks for a Captain of the other version", func() {
	Expect(k8sClient.Create(ctx, &crewv2.Captain{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}})).To(Succeed())
	Eventually(webhookCalls).Should(ConsistOf("200 /convert", "200 /mutate-crew-example-com-v1-captain", "200 /validate-crew-example-com-v1-captain"))
})
