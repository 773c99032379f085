package controllers_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	endpointSlices = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
	webSlices      = endpointSlices + "?labelSelector=kubernetes.io/service-name=web"
	webService     = "{metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}"
	zoneHints      = "{.items[*].endpoints[*].hints.forZones[*].name}"
)

func startServing(t *testing.T, replicas int) cluster {
	c := startAll(t)
	c.patch(nodes+"/node-1", `{"metadata":{"labels":{"topology.kubernetes.io/zone":"a"}}}`)
	c.create(apps+"deployments", "%s", workload("web", fmt.Sprint("replicas: ", replicas)))
	c.create(v1+"services", webService)
	return c
}

func TestTrafficDistributionHintsReadyEndpoints(t *testing.T) {
	c := startServing(t, 2)
	c.patch(c.podsOf("")[0], `{"metadata":{"annotations":{"kubepen/simulate":"unready"}}}`)
	for _, step := range [][2]string{{`"PreferSameZone"`, "a/"}, {`"PreferSameNode"`, "a/node-1"}, {`"PreferClose"`, "a/"}, {"null", "/"}} {
		c.patch(v1+"services/web", `{"spec":{"trafficDistribution":%s}}`, step[0])
		c.expect(webSlices, zoneHints+"/{.items[*].endpoints[*].hints.forNodes[*].name}", step[1])
	}
	c.expectEvents("Service", "")
}

func TestAutomaticHintsShareEndpointsAmongZones(t *testing.T) {
	const mode = `{"metadata":{"annotations":{"service.kubernetes.io/topology-mode":%s}}}`
	c := startServing(t, 4)
	c.patch(v1+"services/web", mode, `"Auto"`)
	c.expectEvent("TopologyAwareHintsDisabled", "Warning: Insufficient Node information: allocatable CPU or zone not specified on one or more nodes, addressType: IPv4")
	c.create(nodes, "metadata: {name: second, labels: {topology.kubernetes.io/zone: b}}")
	if got := slices.Sorted(strings.FieldsSeq(c.get(webSlices, zoneHints))); strings.Join(got, "") != "aabb" {
		t.Fatalf("the hints are %v", got)
	}
	c.expectEvent("TopologyAwareHintsEnabled", "Normal: Topology Aware Hints has been enabled, addressType: IPv4")
	c.patch(v1+"services/web", mode, "null")
	c.expect(webSlices, zoneHints, "")
	c.expect(v1+"events?fieldSelector=involvedObject.kind=Service", "{.items[-1:].message}", "Topology Aware Hints has been disabled, addressType: IPv4")

	c.patch(v1+"services/web", mode, `"Auto"`)
	c.patch(apps+"deployments/web", `{"spec":{"replicas":1}}`)
	c.expect(webSlices, zoneHints, "")
	c.expect(v1+"events?fieldSelector=involvedObject.kind=Service", "{.items[-1:].message}", "Insufficient number of endpoints (1 endpoints, 2 zones), addressType: IPv4")
}

func TestEndpointsSayWhenTheirChangeHappened(t *testing.T) {
	const trigger = `.metadata.annotations.endpoints\.kubernetes\.io/last-change-trigger-time}`
	c := startServing(t, 1)
	expect := func(want string) {
		t.Helper()
		c.expect(webSlices, "{.items[0]"+trigger, want)
		c.expect(v1+"endpoints/web", "{"+trigger, want)
	}
	expect("2030-01-01T00:00:00Z")
	c.advance("1m")
	c.patch(c.podsOf("")[0], `{"metadata":{"annotations":{"kubepen/simulate":"unready"}}}`)
	expect("2030-01-01T00:01:00Z")
	c.patch(v1+"services/web", `{"metadata":{"labels":{"tier":"front"}}}`)
	expect("")
}

func TestSlicesBelongToAServiceByTheirLabels(t *testing.T) {
	c := startServing(t, 1)
	c.delete(v1 + "services/web?propagationPolicy=Orphan")
	c.expectGone(v1 + "endpoints/web")
	orphan := endpointSlices + "/" + c.get(webSlices, "{.items[0].metadata.name}")
	c.create(v1+"services", webService)
	c.expectGone(orphan)

	taken := endpointSlices + "/" + c.get(webSlices, "{.items[0].metadata.name}")
	c.patch(taken, `{"metadata":{"labels":{"endpointslice.kubernetes.io/managed-by":"me"}},"endpoints":[]}`)
	c.expect(taken, "{.endpoints[*]}", "")
	c.expect(webSlices, "{.items[*].endpoints[*].conditions.ready}", "true")
}

func TestAServiceThatIsBeingDeletedKeepsItsSlicesTrue(t *testing.T) {
	c := startServing(t, 1)
	c.patch(v1+"services/web", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	c.delete(v1 + "services/web")
	c.patch(apps+"deployments/web", `{"spec":{"replicas":2}}`)
	c.expect(webSlices, "{.items[*].endpoints[*].conditions.ready}", "true true")
}

func TestOnlySidecarsOfferNamedPorts(t *testing.T) {
	c := startAll(t)
	c.create(v1+"services", "{metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: a, port: 1, targetPort: init}, {name: b, port: 2, targetPort: side}]}}")
	c.create(v1+"pods", `{metadata: {name: p, labels: {app: web}}, spec: {containers: [{name: c, image: i}], initContainers: [
		{name: i, image: i, ports: [{name: init, containerPort: 81}]}, {name: s, image: i, restartPolicy: Always, ports: [{name: side, containerPort: 82}]}]}}`)
	c.expect(webSlices, "{.items[*].ports[*].port}", "82")
	c.expect(v1+"endpoints/web", "{.subsets[*].ports[*].port}", "82")
}

func TestMirrorsFollowTheirEndpoints(t *testing.T) {
	const endpoints = v1 + "endpoints/web"
	c := startAll(t)
	c.create(v1+"services", "{metadata: {name: web}, spec: {ports: [{port: 80}]}}")
	c.create(v1+"endpoints", `{metadata: {name: web, annotations: {team: blue, kubectl.kubernetes.io/last-applied-configuration: "{}"}},
		subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}, {notReadyAddresses: [{ip: 192.0.2.2}], ports: [{port: 80}]}]}`)
	c.expect(webSlices, "{.items[*].metadata.annotations} {.items[0].endpoints[*].conditions.ready}", `{"team":"blue"} true false`)
	c.patch(endpoints, `{"metadata":{"annotations":{"team":null}}}`)
	c.expect(webSlices, "{.items[0].metadata.annotations}", "")

	var addresses []string
	for i := range 1003 {
		addresses = append(addresses, fmt.Sprintf(`{"ip":"10.1.%d.%d"}`, i/250, 1+i%250))
	}
	c.write(http.MethodPatch, endpoints, `{"subsets":[{"ports":[{"port":80}],"addresses":[`+strings.Join(addresses, ",")+`]}]}`)
	c.expect(webSlices, "{.items[*].endpoints[999].conditions.ready}", "true")
	c.expectEvent("TooManyAddressesToMirror", "Warning: A max of 1000 addresses can be mirrored to EndpointSlices per Endpoints subset. 3 addresses were skipped")

	c.patch(endpoints, `{"metadata":{"annotations":{"control-plane.alpha.kubernetes.io/leader":"me"}}}`)
	c.expectNames(webSlices, "")
}
