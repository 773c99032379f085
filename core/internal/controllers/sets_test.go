package controllers_test

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

const (
	theSet        = apps + "statefulsets/db"
	claimTemplate = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
)

func startWithDisks(t *testing.T) cluster {
	c := startAll(t)
	c.create("/apis/storage.k8s.io/v1/storageclasses", "{metadata: {name: disk}, provisioner: example.com/disk}")
	return c
}

func TestAPodThatARolloutHasNotReachedComesBackAsItWas(t *testing.T) {
	// Only a strategy with no type is given a partition.
	for strategy, want := range map[string]string{"{type: RollingUpdate}": "one one two", "{}": "two one two"} {
		c := startAll(t)
		c.create(apps+"statefulsets", "%s", workload("db", "replicas: 3, updateStrategy: "+strategy))
		c.release(theSet, "two", "unready")
		c.delete(v1 + "pods/db-0")
		c.expect(v1+"pods", images, want)
	}
}

func TestStatefulSetRollsWithNoPartition(t *testing.T) {
	for _, policy := range []string{"OrderedReady", "Parallel"} {
		c := startAll(t)
		c.create(apps+"statefulsets", "%s", workload("db", "replicas: 3, ordinals: {start: 5}, updateStrategy: {type: RollingUpdate}, podManagementPolicy: "+policy))
		c.release(theSet, "two", "run")
		c.expect(v1+"pods", images, "two two two")
		c.expectEvents("StatefulSet,reason=SuccessfulDelete", "SuccessfulDelete SuccessfulDelete SuccessfulDelete")
		c.expect(v1+"events?fieldSelector=reason=SuccessfulDelete", "{.items[*].count}", "1 1 1")
	}
}

func TestStatefulSetRestoresAPodsIdentity(t *testing.T) {
	c := startAll(t)
	c.create(apps+"statefulsets", "%s", workload("db", ""))
	c.patch(v1+"pods/db-0", `{"metadata":{"labels":{"statefulset.kubernetes.io/pod-name":null,"apps.kubernetes.io/pod-index":null}}}`)
	c.expect(v1+"pods/db-0", `{.metadata.labels.statefulset\.kubernetes\.io/pod-name} {.metadata.labels.apps\.kubernetes\.io/pod-index}`, "db-0 0")
	c.expectEvent("SuccessfulUpdate", "Normal: Update Pod db-0 in StatefulSet db successful")
}

func TestStatefulSetMakesThePendingPodsClaimAgain(t *testing.T) {
	c := startWithDisks(t)
	c.create(apps+"statefulsets", "%s", workload("db", claimTemplate))
	c.patch(nodes+"/node-1", `{"spec":{"unschedulable":true}}`)
	c.delete(v1 + "pods/db-0")
	c.delete(v1 + "persistentvolumeclaims/data-db-0")
	c.patch(nodes+"/node-1", `{"spec":{"unschedulable":false}}`)
	c.expect(v1+"pods", phases, "Running")
}

func TestRetentionGivesWayToAnotherController(t *testing.T) {
	const claim = v1 + "persistentvolumeclaims/data-db-0"
	c := startWithDisks(t)
	c.create(v1+"configmaps", "metadata: {name: keeper}")
	c.create(v1+"persistentvolumeclaims", `{metadata: {name: data-db-0, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: keeper, uid: %s, controller: true}]},
		spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, c.get(v1+"configmaps/keeper", "{.metadata.uid}"))
	c.create(apps+"statefulsets", "%s", workload("db", "replicas: 2, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, "+claimTemplate))
	c.expect(v1+"events?fieldSelector=reason=ConflictingController", "{.items[*].type}", "Warning")
	c.expect(claim, "{.metadata.ownerReferences[*].name}", "keeper")
	c.delete(theSet)
	c.expectNames(v1+"persistentvolumeclaims", "data-db-0")
}

func TestDaemonSetBacksOffFromFailedPods(t *testing.T) {
	c := startAll(t)
	c.create(apps+"daemonsets", "%s", workload("agent", ""))
	fail := func() {
		c.must(http.MethodPatch, c.podsOf("")[0], `{"metadata":{"annotations":{"kubepen/simulate":"manual"}}}`)
		c.patch(c.podsOf("")[0]+"/status", `{"status":{"phase":"Failed"}}`)
	}
	fail()
	c.expect(v1+"pods", phases, "Running")
	fail()
	c.expect(v1+"pods", phases, "Failed")
	c.advance("1s")
	c.expect(v1+"pods", phases, "Running")
	c.expect(v1+"events?fieldSelector=reason=FailedDaemonPod", "{.items[*].type}", "Warning Warning")
}

func TestDeploymentRollsBackByAnnotation(t *testing.T) {
	const web, rollBack = apps + "deployments/web", `{"metadata":{"annotations":{"deprecated.deployment.rollback.to":%q}}}`
	c := startAll(t)
	c.create(apps+"deployments", "%s", workload("web", ""))
	c.release(web, "two", "run")
	c.patch(web, rollBack, "7")
	c.expectEvent("DeploymentRollbackRevisionNotFound", "Warning: Unable to find the revision to rollback to.")
	c.patch(web, rollBack, "0")
	c.expectEvent("DeploymentRollback", `Normal: Rolled back deployment "web" to revision 1`)
	c.expect(v1+"pods", images, "one")
	c.expect(web, "{.metadata.annotations}", `{"deployment.kubernetes.io/revision":"3"}`)
}

func TestDeploymentKeepsToOneOfTwoSetsWithItsTemplate(t *testing.T) {
	c := startAll(t)
	c.create(apps+"deployments", "%s", workload("web", "replicas: 2"))
	pods := c.get(v1+"pods", "{.items[*].metadata.name}")
	c.create(apps+"replicasets", "%s", workload("web", ""))
	c.patch(apps+"replicasets/web", `{"metadata":{"labels":{"app":"web"}}}`)
	c.expect(apps+"replicasets/web", "{.metadata.ownerReferences[0].kind} {.spec.replicas}", "Deployment 0")
	c.expectNames(v1+"pods", pods)
}

func TestScalingDownThinsTheMostCrowdedNode(t *testing.T) {
	c := startAll(t)
	c.create(apps+"deployments", "%s", workload("web", "replicas: 2"))
	c.create(nodes, "metadata: {name: second}")
	c.patch(nodes+"/node-1", `{"spec":{"unschedulable":true}}`)
	c.advance("1h")
	c.patch(apps+"deployments/web", `{"spec":{"replicas":3}}`)
	c.patch(apps+"deployments/web", `{"spec":{"replicas":2}}`)
	c.expect(v1+"pods?fieldSelector=spec.nodeName=second", phases, "Running")
}

func TestScalingDownGoesByUIDAmongPodsOfAboutOneAge(t *testing.T) {
	const web, uids = apps + "replicasets/web", "{.items[*].metadata.uid}"
	c := startAll(t)
	c.create(apps+"replicasets", "%s", workload("web", ""))
	for replicas := 2; replicas <= 8; replicas++ {
		c.advance("1s")
		c.patch(web, `{"spec":{"replicas":%d}}`, replicas)
	}
	before := slices.Sorted(strings.FieldsSeq(c.get(v1+"pods", uids)))
	c.advance("1h")
	c.patch(web, `{"spec":{"replicas":4}}`)
	if after := slices.Sorted(strings.FieldsSeq(c.get(v1+"pods", uids))); !slices.Equal(after, before[4:]) {
		t.Errorf("%v are left of %v", after, before)
	}
}

func TestAPodThatCannotBeDeletedDoesNotSpareTheOthers(t *testing.T) {
	for _, test := range []struct{ collection, object, emptied string }{
		{apps + "replicasets", workload("web", "replicas: 2"), `{"replicas":0}`},
		{apps + "daemonsets", workload("web", ""), `{"template":{"spec":{"nodeSelector":{"no":"such"}}}}`},
		{batch + "jobs", "{metadata: {name: web}, spec: " + jobSpec("run", "Never", "parallelism: 2") + "}", `{"parallelism":0}`},
	} {
		var protected string
		c := startReviewed(t, "pods", func(asked *admissionv1.AdmissionRequest) bool {
			if asked.Operation != admissionv1.Delete {
				return true
			}
			protected = cmp.Or(protected, asked.Name)
			return asked.Name != protected
		})
		c.create(nodes, "metadata: {name: second}")
		c.create(test.collection, "%s", test.object)
		c.expect(v1+"pods", phases, "Running Running")
		c.patch(test.collection+"/web", `{"spec":%s}`, test.emptied)
		c.expect(v1+"pods", phases, "Running")
	}
}

func TestAParallelStatefulSetFinishesTheBatchOfAPodThatItCannotMake(t *testing.T) {
	const spec = "replicas: 5, podManagementPolicy: Parallel"
	refused := startReviewed(t, "pods", func(asked *admissionv1.AdmissionRequest) bool { return asked.Name != "db-1" })
	refused.create(apps+"statefulsets", "%s", workload("db", spec))
	refused.expectNames(v1+"pods", "db-0 db-2")

	taken := startAll(t)
	taken.create(v1+"pods", "{metadata: {name: db-1}, spec: {containers: [{name: c, image: other}]}}")
	taken.create(apps+"statefulsets", "%s", workload("db", spec))
	taken.expect(v1+"pods", images, "one other one")
	taken.delete(v1 + "pods/db-1")
	taken.expect(v1+"pods", images, "one one one one one")
}

func TestAPausedDeploymentLeavesASetOfTheRightSizeAlone(t *testing.T) {
	c := startAll(t)
	c.create(apps+"deployments", "%s", workload("web", ""))
	c.patch(apps+"deployments/web", `{"spec":{"paused":true,"strategy":{"rollingUpdate":{"maxSurge":5}}}}`)
	c.expect(apps+"replicasets", `{.items[*].metadata.annotations.deployment\.kubernetes\.io/max-replicas}`, "2")
}
