package controllers_test

import (
	"strings"
	"testing"
)

const (
	initialized = `{.status.conditions[?(@.type=="Initialized")].status}`
	devices     = "/apis/resource.k8s.io/v1/"
	mountsData  = "containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v}]}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], "
	unmounted   = "Unable to attach or mount volumes: unmounted volumes=[v], unattached volumes=[], failed to process volumes=[v]: "
)

func TestAPodThatIsStuckInItsInitContainers(t *testing.T) {
	c := startAll(t)
	c.pod("p", "finalizers: [example.com/hold]", oneContainer+`initContainers: [{name: a, image: i, restartPolicy: Always}, {name: b, image: "Upper/Case"}]`)
	c.patch(v1+"pods/p/ephemeralcontainers", `{"spec":{"ephemeralContainers":[{"name":"debug","image":"i"}]}}`)
	c.expect(v1+"pods/p", situation+" {.status.ephemeralContainerStatuses[0].state.running.startedAt}", "Pending PodInitializing 2030-01-01T00:00:00Z")
	c.delete(v1 + "pods/p")
	c.expect(v1+"pods/p", situation+" {.status.initContainerStatuses[*].state.terminated.reason}", "Failed PodInitializing Completed")
	c.expect(v1+"pods/p", `{.status.conditions[?(@.type=="Initialized")].message}`, "containers with incomplete status: [a b]")
}

func TestAPodStaysInitializedWhenItsSidecarIsDown(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", oneContainer+"initContainers: [{name: s, image: i, restartPolicy: Always}]")
	c.amend(v1+"pods/p", `{"spec":{"initContainers":[{"name":"s","image":"Upper/Case"}]}}`)
	c.expect(v1+"pods/p", "{.status.phase} {.status.initContainerStatuses[0].state.waiting.reason} "+initialized, "Running InvalidImageName True")
}

func TestAMissingImageFollowsThePullPolicyAndSecrets(t *testing.T) {
	const missing = "annotations: {kubepen/simulate: image-pull-error}"
	c := startAll(t)
	c.create(v1+"secrets", "metadata: {name: there}")
	c.pod("never", missing, "imagePullSecrets: [{name: a}], containers: [{name: c, image: i, imagePullPolicy: Never}]")
	c.expect(v1+"pods/never", situation, "Pending ErrImageNeverPull")
	c.expectEventsOf("never", "source=kubelet", "message", `Container image "i" is not present with pull policy of Never Error: ErrImageNeverPull`)
	for name, metadata := range map[string]string{"fails": missing, "runs": ""} {
		c.pod(name, metadata, oneContainer+"imagePullSecrets: [{name: a}, {name: there}, {name: b}]")
	}
	c.expectEventsOf("fails", "reason=FailedToRetrieveImagePullSecret", "message",
		"Unable to retrieve some image pull secrets (a, b); attempting to pull the image may not succeed.")
	c.expectEventsOf("runs", "type=Warning", "reason", "")
}

func TestAPodThatNamesItsNodeWaitsForTheClaimsThatItMounts(t *testing.T) {
	c := startAll(t)
	c.pod("unused", "", mounting("data")+"nodeName: node-1")
	c.expect(v1+"pods/unused", "{.status.phase}", "Running")
	c.pod("p", "", mountsData+"nodeName: node-1")
	c.claim("data", "", "ReadWriteOnce")
	c.expect(v1+"pods/p", situation+"{.status.podIP} {.status.conditions[0].status}", "Pending ContainerCreating False")
	const about = unmounted + "error processing PVC default/data: "
	c.expectEventsOf("p", "reason=FailedMount", "message",
		about+`failed to fetch PVC from API server: persistentvolumeclaims "data" not found `+about+"PVC is not bound")
	c.volume("disk", "", "hostPath: {path: /disk}")
	c.expect(v1+"pods/p", "{.status.phase}", "Running")
}

func TestASpecThatGetsNoSandbox(t *testing.T) {
	c := startAll(t)
	c.class("disk", "disk.example.com", "")
	c.create(volumeClaims, "{metadata: {name: data}, spec: {storageClassName: disk, volumeMode: Block, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	named := func(length int) string {
		return oneContainer + "setHostnameAsFQDN: true, subdomain: s, hostname: " + strings.Repeat("h", length)
	}
	for name, test := range map[string]struct{ spec, want string }{
		"block": {mountsData, unmounted + "volume v has volumeMode Block, but is specified in volumeMounts"},
		"git":   {strings.Replace(mountsData, "persistentVolumeClaim: {claimName", "gitRepo: {repository", 1), "git-repo volume plugin has been disabled"},
		"long":  {named(37), "(64 characters is the max, 65 characters requested)"},
	} {
		c.pod(name, "", test.spec)
		c.expect(v1+"pods/"+name, situation, "Pending ContainerCreating")
		if got := c.get(v1+"events?fieldSelector=type=Warning,involvedObject.name="+name, "{.items[*].message}"); !strings.Contains(got, test.want) {
			t.Errorf("the Warnings about %s are %q, which lacks %q", name, got, test.want)
		}
	}
	c.pod("short", "", named(36))
	c.pod("device", "", strings.Replace(mountsData, "volumeMounts: [{name: v, mountPath", "volumeDevices: [{name: v, devicePath", 1))
	c.expectNames(v1+"pods?fieldSelector=status.phase=Running", "device short")
}

func TestKubeletRejectsHugePagesThatItsNodeLacks(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", "nodeName: node-1, containers: [{name: c, image: i, resources: {limits: {memory: 1Gi, hugepages-2Mi: 2Mi}}}]")
	c.expect(v1+"pods/p", "{.status.reason}", "OutOfhugepages-2Mi")
}

func TestSchedulerPrefersTheNodeWithMoreStorage(t *testing.T) {
	c := startAll(t)
	c.create(nodes, "metadata: {name: second}")
	c.create(storage+"csidrivers", "{metadata: {name: d}, spec: {storageCapacity: true}}")
	c.class("disk", "d", lateBinding)
	c.class("local", "kubernetes.io/no-provisioner", lateBinding)
	for node, size := range map[string]string{"node-1": "2Gi", "second": "10Gi"} {
		c.create(storage+"namespaces/default/csistoragecapacities",
			"{metadata: {name: %s}, storageClassName: disk, capacity: %s, nodeTopology: {matchLabels: {kubernetes.io/hostname: %[1]s}}}", node, size)
		c.create(persistentVolumes, "{metadata: {name: %s}, spec: {capacity: {storage: %s}, accessModes: [ReadWriteOnce], %s}}", node, size, localTo(node))
	}
	for _, class := range []string{"disk", "local"} {
		c.claim(class, class, "ReadWriteOnce")
		c.pod(class, "", mounting(class))
		c.expect(v1+"pods/"+class, "{.spec.nodeName}", "second")
	}
}

func TestAPodWaitsForItsResourceClaims(t *testing.T) {
	const claims, requests = devices + "namespaces/default/resourceclaims", "{devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}"
	c := startAll(t)
	c.pod("named", "", oneContainer+"resourceClaims: [{name: g, resourceClaimName: shared}]")
	c.pod("p", "", oneContainer+"resourceClaims: [{name: g, resourceClaimTemplateName: t}]")
	c.expect(v1+"pods", phases+"{.items[*].status.conditions}", "Pending Pending")
	c.expectEventsOf("p", "type=Warning", "message", `PodResourceClaim g: resource claim template "t": resourceclaimtemplate.resource.k8s.io "t" not found`)

	c.create(devices+"namespaces/default/resourceclaimtemplates", "{metadata: {name: t}, spec: {metadata: {labels: {a: b}}, spec: %s}}", requests)
	c.expect(claims, "{.items[*].metadata.generateName} {.items[*].metadata.labels.a} {.items[*].metadata.annotations.*}", "p-g- b g")
	c.expectNames(claims, c.get(v1+"pods/p", "{.status.resourceClaimStatuses[0].resourceClaimName}"))
	c.expectRefusal("p", "0/1 nodes are available: request r: device class gpu does not exist. preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.")
	c.create(devices+"deviceclasses", "{metadata: {name: gpu}, spec: {}}")
	c.expect(v1+"pods", phases, "Pending Running")
	c.create(claims, "{metadata: {name: shared}, spec: %s}", requests)
	c.patch(v1+"pods/p", `{"metadata":{"annotations":{"kubepen/simulate":"succeed"}}}`)
	c.expect(v1+"pods", phases, "Running Succeeded")
	c.expectNames(claims, "shared")
}
