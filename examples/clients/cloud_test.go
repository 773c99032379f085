package clients

import (
	"context"
	"testing"

	"k8s.io/client-go/kubernetes"
)

// inCloud puts the cluster in the mode "cloud" for one test.
func inCloud(t *testing.T) {
	t.Helper()
	client := kubernetes.NewForConfigOrDie(config).RESTClient()
	choose := func(mode string) {
		// The test's own context has ended by the time of its cleanup.
		ctx := context.WithoutCancel(t.Context())
		must(t, client.Put().AbsPath("/_kubepen/controllers").Body([]byte(`{"mode":"`+mode+`"}`)).Do(ctx).Error())
		must(t, client.Get().AbsPath("/_kubepen/settled").Do(ctx).Error())
	}
	choose("cloud")
	t.Cleanup(func() { choose("all") })
}

func TestCloudShowsUsageAndAutoscales(t *testing.T) {
	inCloud(t)
	s := newShell(t)
	s.run("kubectl apply -f testdata/web.yaml")
	s.run("kubectl set resources deployment web --requests cpu=200m")
	s.run("kubectl rollout status deployment web")
	s.run("kubectl annotate deployment web kubepen/load=cpu=400m,memory=100Mi")
	s.eventually("kubectl top pods -l app=web", `^NAME +CPU\(cores\) +MEMORY\(bytes\) *\n(web-\S+ +200m +50Mi *\n){2}$`)
	s.run("kubectl top pods --containers --use-protocol-buffers=false", `web-\S+ +web +200m +50Mi`)
	s.run("kubectl top nodes", `node-1 +\d+m +0% +\d+Mi +0%`)
	s.run("kubectl get podmetrics", `web-\S+ +200m +50Mi +15s`)
	s.run("kubectl explain podmetrics.containers", "usage")

	s.run("kubectl autoscale deployment web --cpu 50% --max 10", "autoscaled")
	s.eventually("kubectl get hpa web", `Deployment/web +cpu: 50%/50% +1 +10 +4 `)
	s.run("kubectl describe hpa web", "ValidMetricFound", "SuccessfulRescale .* New size: 4")
}

func TestCloudGivesAddresses(t *testing.T) {
	inCloud(t)
	s := newShell(t)
	s.run("kubectl create service loadbalancer web --tcp 80")
	s.run("kubectl create ingress web --rule example.com/=web:80")
	s.eventually("kubectl get service web", `LoadBalancer +\S+ +198\.18\.`)
	s.eventually("kubectl get ingress web", `web +simulated +example.com +198\.18\.0\.1 `)
	s.run("kubectl delete service web", "deleted")
}
