package clients

import (
	"strings"
	"testing"
)

// livePods lists the phase and the image of each Pod, and marks those that are being deleted.
const livePods = `kubectl get pods -o jsonpath={range.items[*]}{.status.phase}/{.spec.containers[0].image}{.metadata.deletionTimestamp},{end}`

func TestWorkloadRollsOutAndBack(t *testing.T) {
	s := newShell(t)
	s.run("kubectl apply -f testdata/web.yaml")
	s.run("kubectl rollout status deployment web", "successfully rolled out")
	s.run("kubectl wait --for condition=Available deployment/web", "condition met")
	s.run("kubectl wait --for condition=Ready pods -l app=web", `^(pod/web-\S+ condition met\n){2}$`)

	s.run("kubectl set image deployment/web web=nginx:1.28")
	s.run("kubectl rollout status deployment web", "successfully rolled out")
	s.eventually(livePods, "^(Running/nginx:1.28,){2}$")
	s.run("kubectl rollout history deployment web", `\n1 +<none>\n2 +<none>\n`)

	s.run("kubectl rollout undo deployment web", "rolled back")
	s.run("kubectl rollout status deployment web", "successfully rolled out")
	s.eventually(livePods, "^(Running/nginx:1.27,){2}$")
	s.run("kubectl rollout history deployment web", `\n2 +<none>\n3 +<none>\n`)
	s.run("kubectl describe deployment web", "ScalingReplicaSet")

	s.run("kubectl delete deployment web --cascade=foreground")
	s.eventually("kubectl get replicasets,pods", "^No resources found")
}

func TestWorkloadLeavesADrainedNode(t *testing.T) {
	s := newShell(t)
	s.run("kubectl apply -f testdata/web.yaml")
	s.run("kubectl rollout status deployment web")
	node := s.run("kubectl get pods -o jsonpath={.items[0].spec.nodeName}")
	before := strings.Fields(s.run("kubectl get pods -o name"))

	s.run("kubectl drain "+node, append(before, "node/"+node+" drained")...)
	s.run("kubectl get node "+node, "Ready,SchedulingDisabled")
	s.eventually(livePods, "^(Pending/nginx:1.27,){2}$")

	s.run("kubectl uncordon " + node)
	s.eventually(livePods, "^(Running/nginx:1.27,){2}$")
}

func TestWorkloadGoesWithItsNamespace(t *testing.T) {
	s := newShell(t)
	s.run("kubectl apply -f testdata/web.yaml")
	s.run("kubectl rollout status deployment web")
	s.run("kubectl delete namespace "+s.namespace, "deleted")
	s.exits(1, "kubectl get namespace "+s.namespace, "NotFound")
	s.run("kubectl get all,configmaps,serviceaccounts,endpointslices", "^No resources found")
}

func TestWorkloadIsAwaitedByHelm(t *testing.T) {
	s := newShell(t)
	s.run("helm install shop testdata/chart --wait", "STATUS: deployed")
	s.run(livePods, "^(Running/shop:red,){2}$")
	s.run("helm upgrade shop testdata/chart --set colour=blue --set replicas=3 --wait", "REVISION: 2")
	s.run("kubectl get deployment shop", `shop +3/3 +3 +3 `)
	s.run("helm uninstall shop --wait")
	s.eventually("kubectl get all", "^No resources found")
}
