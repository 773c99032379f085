package controllers_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/kubepen/kubepen/core"
)

const (
	autoscalers = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers"
	webScaler   = autoscalers + "/web"
	halfOfCPU   = "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}"
	queueLength = "{type: Pods, pods: {metric: {name: queue}, target: {type: AverageValue, averageValue: 1}}}"
	// upToTwenty calls for one Pod for each 100m of load.
	upToTwenty = "maxReplicas: 20, metrics: [" + halfOfCPU + "], "
)

// requesting is a workload whose Pods each request 200m.
func requesting(replicas int) string {
	return strings.Replace(workload("web", "replicas: "+strconv.Itoa(replicas)), "image: one", "image: one, resources: {requests: {cpu: 200m}}", 1)
}

func startLoaded(t *testing.T, replicas int, load, spec string) cluster {
	c := startCloud(t)
	c.create(apps+"deployments", "%s", requesting(replicas))
	c.load(load)
	c.autoscale(spec)
	return c
}

func (c cluster) autoscale(spec string) {
	c.Helper()
	c.create(autoscalers, "{metadata: {name: web}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, %s}}", spec)
}

func (c cluster) load(load string) {
	c.Helper()
	c.annotate(apps+"deployments/web", "kubepen/load", load)
}

func (c cluster) expectSize(want int) {
	c.Helper()
	c.expect(apps+"deployments/web", "{.spec.replicas}", strconv.Itoa(want))
}

// expectSizes checks the size after each of some equal waits.
func (c cluster) expectSizes(wait string, sizes ...int) {
	c.Helper()
	for _, size := range sizes {
		c.advance(wait)
		c.expectSize(size)
	}
}

func (c cluster) expectScalerIs(condition, want string) {
	c.Helper()
	c.expect(webScaler, `{range .status.conditions[?(@.type=="`+condition+`")]}{.status} {.reason}{end}`, want)
}

func TestAutoscalerFollowsTheLoad(t *testing.T) {
	c := startLoaded(t, 1, "cpu=1", upToTwenty)
	c.expectSize(4)
	c.expectScalerIs("ScalingLimited", "True ScaleUpLimit")
	c.expectEvent("SuccessfulRescale", "Normal: New size: 4; reason: cpu resource utilization (percentage of request) above target")
	c.expectSizes("14s", 4)
	c.expectSizes("1s", 8)
	c.expectSizes("15s", 10, 10)
	c.expect(webScaler, "{.status.currentReplicas} {.status.desiredReplicas} {.status.currentMetrics[0].resource.current}", `10 10 {"averageUtilization":50,"averageValue":"100m"}`)
	c.expectScalerIs("ScalingActive", "True ValidMetricFound")
	c.expectScalerIs("ScalingLimited", "False DesiredWithinRange")

	// The window starts when the load falls, however long it has stood, and a restart does not forget it.
	c.advance("1h")
	c.load("cpu=600m")
	c.expectScalerIs("AbleToScale", "True ScaleDownStabilized")
	c.advance("2m")
	c.load("cpu=200m")
	c = c.restart()
	c.expectSizes("179s", 10)
	c.expectSizes("1s", 6)
	c.expectSizes("1m", 6, 2)
	c.expect(v1+"events?fieldSelector=type=Warning", "{.items[*].message}", "")
}

func TestAutoscalerKeepsToItsBoundsAndTolerance(t *testing.T) {
	c := startLoaded(t, 1, "cpu=0", "minReplicas: 3, "+upToTwenty)
	c.expectEvent("SuccessfulRescale", "Normal: New size: 3; reason: Current number of replicas below Spec.MinReplicas")
	c.expectScalerIs("ScalingLimited", "True TooFewReplicas")
	c.load("cpu=324m")
	c.expectSizes("1m", 3)
	c.patch(webScaler, `{"spec":{"behavior":{"scaleUp":{"tolerance":"0.05"}}}}`)
	c.expectSize(4)
	c.load("cpu=5")
	c.patch(webScaler, `{"spec":{"minReplicas":1,"maxReplicas":2}}`)
	c.expectSize(2)
	c.expectScalerIs("ScalingLimited", "True TooManyReplicas")
	c.patch(apps+"deployments/web", `{"spec":{"replicas":0}}`)
	c.expectSizes("1h", 0)
	c.expectScalerIs("ScalingActive", "False ScalingDisabled")
}

func TestAutoscalerFollowsItsBehavior(t *testing.T) {
	const policies = "policies: [{type: Pods, value: 2, periodSeconds: 60}, {type: Percent, value: 50, periodSeconds: 60}]"
	for name, test := range map[string]struct {
		from           int
		load, behavior string
		// sizes are those at once, and after each half minute.
		sizes []int
	}{
		"up by the larger step":    {2, "cpu=2", "scaleUp: {" + policies + "}", []int{4, 4, 6, 6, 9, 9, 14}},
		"up by the smaller step":   {2, "cpu=2", "scaleUp: {selectPolicy: Min, " + policies + "}", []int{3, 3, 5, 5, 7}},
		"up after a window":        {2, "cpu=400m", "scaleUp: {stabilizationWindowSeconds: 60}", []int{2, 2, 4}},
		"down by the larger step":  {11, "cpu=0", "scaleDown: {stabilizationWindowSeconds: 0, " + policies + "}", []int{5, 5, 2, 2, 1}},
		"down by the smaller step": {11, "cpu=0", "scaleDown: {stabilizationWindowSeconds: 30, selectPolicy: Min, " + policies + "}", []int{11, 9, 9, 7}},
		"never down":               {3, "cpu=0", "scaleDown: {stabilizationWindowSeconds: 0, selectPolicy: Disabled}", []int{3, 3, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			c := startLoaded(t, test.from, test.load, upToTwenty+"behavior: {"+test.behavior+"}")
			c.expectSize(test.sizes[0])
			c.expectSizes("30s", test.sizes[1:]...)
		})
	}
}

func TestAutoscalerTakesTheLargestOfItsMetrics(t *testing.T) {
	c := startLoaded(t, 2, "cpu=200m,c.memory=300Mi", "maxReplicas: 9, metrics: ["+halfOfCPU+
		", {type: ContainerResource, containerResource: {name: memory, container: c, target: {type: AverageValue, averageValue: 100Mi}}}]")
	c.expectEvent("SuccessfulRescale", "Normal: New size: 3; reason: memory resource above target")
	c.expect(webScaler, "{.status.currentMetrics[1].containerResource.current.averageValue}", "100Mi")
}

func TestAutoscalerGrowsButDoesNotShrinkWithoutAMetric(t *testing.T) {
	c := startLoaded(t, 2, "cpu=400m", "maxReplicas: 9, metrics: ["+halfOfCPU+", "+queueLength+"]")
	c.expectSize(4)
	c.load("cpu=0")
	c.expectSizes("1h", 4)
	c.expectScalerIs("ScalingActive", "False FailedGetPodsMetric")
}

func TestARolloutDoesNotMoveAnAutoscaler(t *testing.T) {
	c := startLoaded(t, 4, "cpu=400m", upToTwenty)
	c.amend(apps+"deployments/web", `{"spec":{"template":{"spec":{"containers":[{"name":"c","image":"two"}]}}}}`)
	c.expect(v1+"pods", images, "two two two two")
	c.expectSizes("10m", 4)
	c.expectEvent("SuccessfulRescale", "")
}

func TestAutoscalerSaysWhatItLacks(t *testing.T) {
	c := startCloud(t)
	c.autoscale(upToTwenty)
	c.expectScalerIs("AbleToScale", "False FailedGetScale")
	c.expectEvent("FailedGetScale", `Warning: deployments.apps "web" not found`)
	c.create(apps+"deployments", "%s", workload("web", "replicas: 1"))
	c.expectScalerIs("AbleToScale", "True SucceededGetScale")
	c.expect(webScaler, `{.status.conditions[?(@.reason=="FailedGetResourceMetric")].message}`, "the HPA was unable to compute the replica count: "+
		"failed to get cpu utilization: missing request for cpu in container c of Pod "+c.get(v1+"pods", "{.items[0].metadata.name}"))

	for reason, metric := range map[string]string{
		"FailedGetExternalMetric":          "{type: External, external: {metric: {name: queue}, target: {type: Value, value: 1}}}",
		"FailedGetObjectMetric":            "{type: Object, object: {describedObject: {kind: Service, name: web}, metric: {name: hits}, target: {type: Value, value: 1}}}",
		"FailedGetContainerResourceMetric": "{type: ContainerResource, containerResource: {name: cpu, container: absent, target: {type: AverageValue, averageValue: 1}}}",
	} {
		c.delete(webScaler)
		c.autoscale("maxReplicas: 2, metrics: [" + metric + "]")
		c.expectScalerIs("ScalingActive", "False "+reason)
		c.expectEventsOf("web", "reason="+reason, "type", "Warning")
	}
}

func TestTwoAutoscalersOfOneWorkloadStandStill(t *testing.T) {
	c := startLoaded(t, 1, "cpu=100m", upToTwenty)
	c.create(autoscalers, "{metadata: {name: rival}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 9}}")
	c.load("cpu=300m")
	c.expectScalerIs("ScalingActive", "False AmbiguousSelector")
	c.expectSizes("1m", 1)
	c.delete(autoscalers + "/rival")
	c.expectSize(3)
}

func TestAutoscalerResizesACustomKind(t *testing.T) {
	const geese = "/apis/example.com/v1/namespaces/default/geese"
	c := startCloud(t)
	c.create(autoscalers, "{metadata: {name: web}, spec: {scaleTargetRef: {apiVersion: example.com/v0, kind: Goose, name: g}, %s}}", upToTwenty)
	c.expectEvent("FailedGetScale", `Warning: no matches for kind "Goose" in group "example.com"`)
	c.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", `{metadata: {name: geese.example.com}, spec: {group: example.com, scope: Namespaced,
		names: {kind: Goose, plural: geese}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
		subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .spec.selector}}}]}}`)
	c.create(geese, "{apiVersion: example.com/v1, kind: Goose, metadata: {name: g, annotations: {kubepen/load: cpu=300m}}, spec: {size: 1, selector: app=g}}")
	c.pod("g-0", "labels: {app: g}, ownerReferences: ["+strings.Replace(c.reference(geese+"/g"), "blockOwnerDeletion", "controller", 1)+"]",
		"containers: [{name: c, image: i, resources: {requests: {cpu: 200m}}}]")
	c.expect(geese+"/g", "{.spec.size}", "3")
}

func TestARefusedRescaleIsTriedAgain(t *testing.T) {
	var isOpen atomic.Bool
	c := startReviewed(t, "deployments/scale", func(asked *admissionv1.AdmissionRequest) bool {
		return isOpen.Load() && asked.UserInfo.Username == "system:serviceaccount:kube-system:horizontal-pod-autoscaler"
	})
	c.write(http.MethodPut, "/_kubepen/controllers", "mode: cloud")
	c.create(apps+"deployments", "%s", requesting(1))
	c.autoscale("minReplicas: 2, " + upToTwenty)
	c.expectScalerIs("AbleToScale", "False FailedUpdateScale")
	isOpen.Store(true)
	c.expectSizes("1m", 2)
}

func TestAnIdleCloudHoldsNoTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var readings atomic.Int64
		api, err := core.New(core.Options{Controllers: core.ModeCloud, Clock: func() time.Time {
			readings.Add(1)
			return time.Now()
		}})
		if err != nil {
			t.Fatal(err)
		}
		defer api.Close()
		c := cluster{t, api}
		c.create(apps+"deployments", "%s", requesting(1))
		c.balancer("web", "")
		c.autoscale(upToTwenty)
		c.load("cpu=1")
		time.Sleep(time.Hour)
		c.expectSize(10)
		c.settle()
		synctest.Wait()
		before := readings.Load()
		if time.Sleep(24 * time.Hour); readings.Load() != before {
			t.Errorf("the cluster woke, and read its clock %d times", readings.Load()-before)
		}
	})
}
