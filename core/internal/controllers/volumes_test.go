package controllers_test

import (
	"fmt"
	"strings"
	"testing"
)

const (
	storage           = "/apis/storage.k8s.io/v1/"
	persistentVolumes = "/api/v1/persistentvolumes"
	volumeClaims      = v1 + "persistentvolumeclaims"
	lateBinding       = "volumeBindingMode: WaitForFirstConsumer"
)

func (c cluster) class(name, provisioner, more string) {
	c.Helper()
	c.create(storage+"storageclasses", "{metadata: {name: %s}, provisioner: %s, %s}", name, provisioner, more)
}

func (c cluster) claim(name, class, mode string) {
	c.Helper()
	c.create(volumeClaims, "{metadata: {name: %s}, spec: {storageClassName: %q, accessModes: [%s], resources: {requests: {storage: 1Gi}}}}", name, class, mode)
}

func (c cluster) volume(name, metadata, spec string) {
	c.Helper()
	c.create(persistentVolumes, "{metadata: {name: %s, %s}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], %s}}", name, metadata, spec)
}

func mounting(claims ...string) string {
	var volumes []string
	for _, claim := range claims {
		volumes = append(volumes, fmt.Sprintf("{name: %s, persistentVolumeClaim: {claimName: %[1]s}}", claim))
	}
	return oneContainer + "volumes: [" + strings.Join(volumes, ", ") + "], "
}

func localTo(node string) string {
	return `storageClassName: local, local: {path: /disk}, nodeAffinity: {required: {nodeSelectorTerms: [
		{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [` + node + `]}]}]}}`
}

func TestAClaimIsProvisionedExpandedAndDeleted(t *testing.T) {
	c := startAll(t)
	c.class("disk", "disk.example.com", lateBinding+", allowVolumeExpansion: true, allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]")
	c.claim("data", "disk", "ReadWriteOncePod")
	c.pod("p", "", mounting("data"))
	c.expectRefusal("p", "1 node(s) didn't find available persistent volumes to bind.")
	c.create(nodes, "metadata: {name: second, labels: {zone: b}}")
	c.expect(v1+"pods/p", "{.spec.nodeName} {.status.phase}{.status.nominatedNodeName}", "second Running")
	c.expect(volumeClaims+"/data", `{.metadata.annotations.volume\.kubernetes\.io/storage-provisioner} {.metadata.annotations.volume\.kubernetes\.io/selected-node}`, "disk.example.com second")
	c.expect(persistentVolumes, "{.items[*].spec.csi.driver} {..matchExpressions[*].values}", `disk.example.com ["b"]`)

	c.pod("rival", "", mounting("data"))
	c.expectRefusal("rival", "2 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod.")
	c.delete(v1 + "pods/p")
	c.expect(v1+"pods", phases, "Running")

	c.patch(volumeClaims+"/data", `{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`)
	c.expect(volumeClaims+"/data", "{.status.capacity.storage}", "2Gi")
	c.expect(persistentVolumes, "{.items[*].spec.capacity.storage}", "2Gi")
	c.expectEventsOf("data", "type=Normal", "reason",
		"WaitForFirstConsumer WaitForPodScheduled ExternalProvisioning Provisioning ProvisioningSucceeded ExternalExpanding Resizing VolumeResizeSuccessful")
	c.delete(v1 + "pods/rival")
	c.delete(volumeClaims + "/data")
	c.expectNames(persistentVolumes, "")
}

func TestLocalVolumesFollowTheirPods(t *testing.T) {
	c := startAll(t)
	c.class("local", "kubernetes.io/no-provisioner", lateBinding)
	c.create(nodes, "metadata: {name: second}")
	c.volume("here", "", localTo("node-1"))
	c.volume("there", "", localTo("second"))
	c.claim("a", "local", "ReadWriteOnce")
	c.claim("b", "local", "ReadWriteOnce")
	c.pod("greedy", "", mounting("a", "b"))
	c.expectRefusal("greedy", "2 node(s) didn't find available persistent volumes to bind.")
	c.delete(v1 + "pods/greedy")

	// Two Pods that must be apart are judged at once, and neither takes a volume that it cannot then use.
	c.volume("spare", "", localTo("node-1"))
	for _, name := range []string{"a", "b"} {
		c.pod(name, "labels: {a: x}", mounting(name)+"nodeSelector: {kubernetes.io/os: open}, "+required("podAntiAffinity", sameHostAs("a: x")))
	}
	c.write("PUT", "/_kubepen/controllers", `{"mode":"none"}`)
	for _, node := range []string{"node-1", "second"} {
		c.patch(nodes+"/"+node, `{"metadata":{"labels":{"kubernetes.io/os":"open"}}}`)
	}
	c.write("PUT", "/_kubepen/controllers", `{"mode":"all"}`)
	c.expect(v1+"pods", homes, "node-1 second")
	c.expect(volumeClaims, `{.items[*].spec.volumeName}{.items[*].metadata.annotations.volume\.kubernetes\.io/selected-node}`, "here there")
	c.pod("astray", "", mounting("b")+"nodeSelector: {kubernetes.io/hostname: node-1}")
	c.expectRefusal("astray", "1 node(s) didn't match PersistentVolume's node affinity")
}

func TestADriverLimitsWhereItsVolumesGo(t *testing.T) {
	c := startAll(t)
	c.create(storage+"csidrivers", "{metadata: {name: d}, spec: {storageCapacity: true, preventPodSchedulingIfMissing: true}}")
	c.class("disk", "d", lateBinding)
	c.claim("a", "disk", "ReadWriteOnce")
	c.pod("a", "", mounting("a"))
	c.expectRefusal("a", "1 d CSI driver is not installed on the node.")
	c.create(storage+"csinodes", "{metadata: {name: node-1}, spec: {drivers: [{name: d, nodeID: one, allocatable: {count: 1}}]}}")
	c.expectRefusal("a", "1 node(s) did not have enough free storage.")
	c.create(storage+"namespaces/default/csistoragecapacities", "{metadata: {name: pool}, storageClassName: disk, capacity: 1Gi, nodeTopology: {}}")
	c.pod("again", "", mounting("a"))
	c.expect(v1+"pods", phases, "Running Running")
	c.claim("b", "disk", "ReadWriteOnce")
	c.pod("b", "", mounting("b"))
	c.expectRefusal("b", "1 node(s) exceed max volume count.")
}

func TestAVolumeKeepsItsPodsInItsZones(t *testing.T) {
	c := startAll(t)
	c.patch(nodes+"/node-1", `{"metadata":{"labels":{"topology.kubernetes.io/zone":"c"}}}`)
	c.volume("v", "labels: {failure-domain.beta.kubernetes.io/zone: a__b}", "hostPath: {path: /v}")
	c.claim("data", "", "ReadWriteOnce")
	c.pod("p", "", mounting("data"))
	c.expectRefusal("p", "1 node(s) had no available volume zone.")
	c.patch(nodes+"/node-1", `{"metadata":{"labels":{"topology.kubernetes.io/zone":"b"}}}`)
	c.expect(v1+"pods", phases, "Running")
}

func TestAnEphemeralVolumeNeedsItsOwnClaim(t *testing.T) {
	c := startAll(t)
	c.class("disk", "example.com/disk", "")
	c.claim("p-v", "disk", "ReadWriteOnce")
	c.pod("p", "", oneContainer+`volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {
		storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]`)
	c.expectRefusal("p", "PVC default/p-v was not created for pod default/p (pod is not owner).")
	c.delete(volumeClaims + "/p-v")
	c.expect(v1+"pods", phases, "Running")
}

func TestReclaimingDependsOnTheKindOfVolume(t *testing.T) {
	const nfs, csi = "nfs: {server: s, path: /v}", "csi: {driver: d, volumeHandle: h}"
	c := startAll(t)
	for i, test := range []struct{ policy, source, want string }{
		{"Delete", "hostPath: {path: /tmp/v}", " "},
		{"Delete", "hostPath: {path: /v}", "Failed host_path deleter only supports /tmp/.+ but received provided /vdata"},
		{"Delete", nfs, `Failed error getting deleter volume plugin for volume "v2": no deletable volume plugin matcheddata`},
		{"Delete", csi, "Released data"},
		{"Recycle", csi, "Failed No recycler plugin found for the volume!data"},
		{"Recycle", nfs + ", claimRef: {namespace: default, name: data}", "Available data"},
		{"Recycle", nfs, "Available "},
	} {
		name := fmt.Sprint("v", i)
		c.volume(name, "", fmt.Sprintf("storageClassName: %s, persistentVolumeReclaimPolicy: %s, %s", name, test.policy, test.source))
		c.claim("data", name, "ReadWriteOnce")
		c.expect(volumeClaims+"/data", "{.spec.volumeName}", name)
		c.delete(volumeClaims + "/data")
		c.expect(persistentVolumes+"?fieldSelector=metadata.name="+name, "{.items[*].status.phase} {.items[*].status.message}{.items[*].spec.claimRef.name}", test.want)
		c.delete(persistentVolumes + "?fieldSelector=metadata.name=" + name)
	}
}

func TestAVolumeIsFreedWhenItsClaimIsBoundElsewhere(t *testing.T) {
	c := startAll(t)
	c.volume("a", "", "hostPath: {path: /a}")
	c.claim("data", "", "ReadWriteOnce")
	c.volume("b", "", "hostPath: {path: /b}, claimRef: {namespace: default, name: data, uid: "+c.get(volumeClaims+"/data", "{.metadata.uid}")+"}")
	c.expect(persistentVolumes+"/b", "{.status.phase} {.spec.claimRef}", `Available {"name":"data","namespace":"default"}`)
	c.patch(persistentVolumes+"/a", `{"spec":{"accessModes":["ReadWriteOnce","ReadOnlyMany"]}}`)
	c.expect(volumeClaims+"/data", "{.status.accessModes[*]}", "ReadWriteOnce ReadOnlyMany")
}

func TestABuiltInProvisionerNeedsASuccessor(t *testing.T) {
	c := startAll(t)
	for _, name := range []string{"aws-ebs", "glusterfs"} {
		c.class(name, "kubernetes.io/"+name, "")
		c.claim(name, name, "ReadWriteOnce")
	}
	c.expect(volumeClaims, phases+` {.items[*].metadata.annotations.volume\.kubernetes\.io/storage-provisioner}`, "Bound Pending ebs.csi.aws.com")
	c.expectEventsOf("glusterfs", "reason=ProvisioningFailed", "message", "no volume plugin matched name: kubernetes.io/glusterfs")
}
