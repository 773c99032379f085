package controllers_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/internal/host"
)

const (
	storageClassList = "/apis/storage.k8s.io/v1/storageclasses"
	ingressClassList = "/apis/networking.k8s.io/v1/ingressclasses"
	ingressList      = "/apis/networking.k8s.io/v1/namespaces/default/ingresses"
	metricsService   = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io"
	metricsAPI       = "/apis/metrics.k8s.io/v1beta1/"
	podMetrics       = metricsAPI + "namespaces/default/pods"
	balancerIPs      = "{.status.loadBalancer.ingress[*].ip}"
)

func startCloud(t testing.TB) cluster {
	c := start(t, core.Options{Controllers: core.ModeCloud})
	c.settle()
	return c
}

func (c cluster) balancer(name, spec string) {
	c.Helper()
	c.create(v1+"services", "{metadata: {name: %s}, spec: {type: LoadBalancer, ports: [{port: 80}], %s}}", name, spec)
}

func (c cluster) ingress(name, spec string) {
	c.Helper()
	c.create(ingressList, "{metadata: {name: %s}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}, %s}}", name, spec)
}

func (c cluster) annotate(path, name, value string) {
	c.Helper()
	c.patch(path, `{"metadata":{"annotations":{%q:%q}}}`, name, value)
}

func (c cluster) accepting(mediaType, path string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Accept", mediaType)
	c.api.ServeHTTP(answer, request)
	return answer
}

func TestAllHasNothingOfTheCloud(t *testing.T) {
	c := startAll(t)
	c.balancer("web", "")
	c.create(ingressClassList, "{metadata: {name: mine}, spec: {controller: example.com/mine}}")
	c.ingress("web", "ingressClassName: mine")
	c.create(apps+"deployments", "%s", workload("web", "replicas: 1"))
	c.autoscale("minReplicas: 2, maxReplicas: 3")
	c.expectNames(storageClassList, "")
	c.expectNames(ingressClassList, "mine")
	c.expect(v1+"services/web", balancerIPs+"{.metadata.finalizers}", "")
	c.expect(ingressList+"/web", balancerIPs, "")
	c.expectSize(1)
	c.expectGone(metricsService)
	c.expect("/apis", `{.groups[?(@.name=="metrics.k8s.io")]}`, "")
	if code := c.send(http.MethodGet, podMetrics, "").Code; code != http.StatusNotFound {
		t.Errorf("the metrics answer %d", code)
	}
}

func TestTheAPIServersServiceHasEndpoints(t *testing.T) {
	const slice = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
	for _, c := range []cluster{startAll(t), startCloud(t)} {
		c.settle()
		c.delete(slice)
		c.patch(v1+"endpoints/kubernetes", `{"subsets":null}`)
		c.expect(v1+"endpoints/kubernetes", "{.subsets[*].addresses[*].ip} {.subsets[*].ports[*].name} {.subsets[*].ports[*].port}", "172.18.0.1 https 6443")
		c.expect(strings.TrimSuffix(slice, "/kubernetes")+"?labelSelector=kubernetes.io/service-name=kubernetes",
			"{.items[*].metadata.name} {.items[*].endpoints[*].addresses[*]} {.items[*].ports[*].port}", "kubernetes 172.18.0.1 6443")
	}
}

func TestTheCloudsClassesServeUntilTheUserChoosesOthers(t *testing.T) {
	const isDefault = "storageclass.kubernetes.io/is-default-class"
	c := startCloud(t)
	c.create(v1+"persistentvolumeclaims", "{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	c.expect(v1+"persistentvolumeclaims/data", "{.spec.storageClassName} {.status.phase}", "standard Bound")

	const defaults = `{.items[?(@.metadata.annotations.storageclass\.kubernetes\.io/is-default-class=="true")].metadata.name}`
	c.annotate(storageClassList+"/standard", isDefault, "false")
	c.expect(storageClassList, defaults, "")
	c.create(storageClassList, `{metadata: {name: mine, annotations: {%s: "true"}}, provisioner: example.com/mine}`, isDefault)
	c.delete(storageClassList + "/standard")
	c.expectNames(storageClassList, "mine standard")
	c.expect(storageClassList, defaults, "mine")

	c.write(http.MethodPost, "/_kubepen/reset", "")
	c.expect(storageClassList, defaults, "standard")
	c.expectNames(ingressClassList, "simulated")
	if exported := c.must(http.MethodGet, "/_kubepen/manifests", ""); exported != "" {
		t.Errorf("a new cluster exports %s", exported)
	}
}

func TestLoadBalancersGetAddresses(t *testing.T) {
	c := startCloud(t)
	c.balancer("a", "")
	c.balancer("b", "")
	c.balancer("theirs", "loadBalancerClass: example.com/theirs")
	c.expect(v1+"services/a", balancerIPs+" {.status.loadBalancer.ingress[*].ipMode} {.metadata.finalizers[*]}", "198.18.0.2 VIP service.kubernetes.io/load-balancer-cleanup")
	c.expect(v1+"services/theirs", balancerIPs+"{.metadata.finalizers}", "")

	c = c.restart()
	c.balancer("wish", "loadBalancerIP: 198.18.0.3")
	c.expectEvent("SyncLoadBalancerFailed", "Warning: Error syncing load balancer: failed to ensure load balancer: loadBalancerIP 198.18.0.3 is in use")
	c.delete(v1 + "services/b")
	c.expectGone(v1 + "services/b")
	c.expectEventsOf("b", "source=service-controller", "reason", "EnsuringLoadBalancer EnsuredLoadBalancer DeletingLoadBalancer DeletedLoadBalancer")
	c.expect(v1+"services/wish", balancerIPs, "198.18.0.3")

	c.patch(v1+"services/a", `{"spec":{"type":"NodePort"}}`)
	c.expect(v1+"services/a", balancerIPs+"{.metadata.finalizers}", "")
	c.balancer("next", "")
	c.expect(v1+"services/next", balancerIPs, "198.18.0.2")
}

func TestADualStackLoadBalancerGetsAnAddressOfEachFamily(t *testing.T) {
	ranges := []netip.Prefix{host.DefaultServiceRange, netip.MustParsePrefix("fd00::/112")}
	c := start(t, core.Options{Controllers: core.ModeCloud, Flags: &host.Flags{ServiceCIDRs: ranges}})
	c.balancer("both", "ipFamilyPolicy: RequireDualStack")
	c.expect(v1+"services/both", balancerIPs, "198.18.0.2 2001:2::2")
}

func TestLeavingTheCloudStrandsNothing(t *testing.T) {
	for _, mode := range []string{"all", "lifecycle"} {
		c := startCloud(t)
		c.balancer("ours", "")
		c.write(http.MethodPut, "/_kubepen/controllers", "mode: "+mode)
		c.create(v1+"services", "{metadata: {name: theirs, finalizers: [service.kubernetes.io/load-balancer-cleanup]}, spec: {type: LoadBalancer, ports: [{port: 80}]}}")
		c.expectGone(metricsService)
		c.delete(v1 + "services/ours")
		c.delete(v1 + "services/theirs")
		c.expectNames(v1+"services", "kubernetes theirs")
	}
}

func TestIngressesOfAClassThatExistsGetAnAddress(t *testing.T) {
	c := startCloud(t)
	c.ingress("plain", "")
	c.ingress("named", "ingressClassName: nginx")
	c.expect(ingressList+"/plain", "{.spec.ingressClassName} "+balancerIPs, "simulated 198.18.0.1")
	c.expect(ingressList+"/named", balancerIPs, "")
	c.create(ingressClassList, "{metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}")
	c.expect(ingressList+"/named", balancerIPs, "198.18.0.1")
	c.delete(ingressClassList + "/nginx")
	c.expect(ingressList+"/named", balancerIPs, "")
	c.patch(ingressList+"/plain/status", `{"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.7"}]}}}`)
	c.expect(ingressList+"/plain", balancerIPs, "192.0.2.7")
}

func TestAnnotationsSetTheMetrics(t *testing.T) {
	const used = "{range .containers[*]}{.name} {.usage.cpu} {.usage.memory};{end}"
	c := startCloud(t)
	c.pod("idle", "labels: {tier: back}", oneContainer)
	c.pod("busy", `annotations: {kubepen/usage: "cpu=250m, memory=1Gi, b.cpu=2"}`, "containers: [{name: z, image: i}, {name: b, image: i}]")
	c.pod("waiting", "", oneContainer+"nodeSelector: {disk: none}")
	c.expect(podMetrics+"/idle", "{.kind} {.timestamp} {.window} "+used, "PodMetrics 2030-01-01T00:00:00Z 15s c 1m 8Mi;")
	c.expect(podMetrics+"/busy", used, "b 2 8Mi;z 250m 1Gi;")
	c.expectGone(podMetrics + "/waiting")
	c.expectNames(metricsAPI+"pods", "busy idle")
	c.expectNames(podMetrics+"?labelSelector=tier=back", "idle")
	c.expectNames(podMetrics+"?fieldSelector=metadata.name!=idle", "busy")
	c.expect(podMetrics+"?fieldSelector=spec.nodeName=node-1", "{.reason}", "BadRequest")
	c.expect(podMetrics+"?watch=true", "{.reason}", "MethodNotAllowed")
	c.expect(metricsAPI+"namespaces/kube-system/pods", "{.kind} {.items}", "PodMetricsList []")

	c.annotate(nodes+"/node-1", "kubepen/usage", "cpu=1")
	c.expect(metricsAPI+"nodes/node-1", "{.usage.cpu} {.usage.memory}", "3251m 1040Mi")
	table := c.accepting("application/json;as=Table;v=v1;g=meta.k8s.io", podMetrics).Body.String()
	if !strings.Contains(table, `"cells":["busy","2250m","1032Mi","15s"]`) {
		t.Errorf("the table is %s", table)
	}
	c.setReady("node-1", "False")
	c.expectNames(metricsAPI+"nodes", "")
	c.expectNames(podMetrics, "")
}

func TestReadyPodsShareTheirWorkloadsLoad(t *testing.T) {
	const web, cpus = apps + "deployments/web", "{.items[*].containers[*].usage.cpu}"
	c := startCloud(t)
	c.create(apps+"deployments", "%s", workload("web", "replicas: 2"))
	c.annotate(web, "kubepen/load", "cpu=600m")
	c.expect(podMetrics, cpus, "300m 300m")
	c.patch(web, `{"spec":{"replicas":3}}`)
	c.expect(podMetrics, cpus, "200m 200m 200m")
	c.annotate(v1+"pods/"+c.get(v1+"pods", "{.items[0].metadata.name}"), "kubepen/simulate", "unready")
	c.expect(podMetrics, cpus, "1m 300m 300m")
	c.patch(web, `{"metadata":{"annotations":{"kubepen/load":null}}}`)
	c.expect(podMetrics, cpus, "1m 1m 1m")
}

func TestAUsageThatCannotBeReadIsIgnoredWithAWarning(t *testing.T) {
	for _, value := range []string{"cpu", "cpu=-1", "gpu=1", "cpu=1e-999999999", "memory=9999999Pi", "cpu=2,"} {
		c := startCloud(t)
		c.pod("p", "", oneContainer)
		c.annotate(v1+"pods/p", "kubepen/usage", value)
		c.expect(podMetrics+"/p", "{.containers[*].usage.cpu} {.containers[*].usage.memory}", "1m 8Mi")
		c.expectEventsOf("p", "reason=InvalidUsage", "count", "1")
	}
}

func TestTheMetricsAreDiscovered(t *testing.T) {
	c := startCloud(t)
	c.expect("/apis", `{.groups[?(@.name=="metrics.k8s.io")].preferredVersion.version}`, "v1beta1")
	c.expect(metricsAPI, "{range .resources[*]}{.name} {.kind} {.namespaced} {.verbs[*]};{end}", "nodes NodeMetrics false get list;pods PodMetrics true get list;")
	c.expect(metricsService, "{.status.conditions[*].type} {.status.conditions[*].status}", "Available True")
	if all := c.accepting("application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList", "/apis").Body.String(); !strings.Contains(all, `"kind":"PodMetrics"`) {
		t.Errorf("aggregated discovery lacks the metrics: %s", all)
	}
	c.expect("/openapi/v3/apis/metrics.k8s.io/v1beta1", `{.paths./apis/metrics\.k8s\.io/v1beta1/nodes.*.x-kubernetes-action}`, "list")
	c.expect("/openapi/v2", `{.definitions.io\.k8s\.metrics\.v1beta1\.PodMetrics.properties.containers.items.properties.usage.type}`, "object")
	if code := c.send(http.MethodPost, podMetrics, "metadata: {name: p}").Code; code != http.StatusMethodNotAllowed {
		t.Errorf("a write is answered with %d", code)
	}
	c.create("/api/v1/namespaces", "metadata: {name: brief}")
	c.delete("/api/v1/namespaces/brief")
	c.expectGone("/api/v1/namespaces/brief")
}
