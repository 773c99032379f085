package clients

import (
	"testing"
)

func TestHelmTakesAChartThroughItsLife(t *testing.T) {
	const colour = "kubectl get gadgets.chart.example.com shop -o jsonpath={.spec.colour}"
	s := newShell(t)
	s.run("helm install shop testdata/chart", "STATUS: deployed")
	s.run(colour, "^red$")

	s.run("helm upgrade shop testdata/chart --set colour=blue", "REVISION: 2")
	s.run(colour, "^blue$")
	s.run("kubectl get configmap only-in-blue")

	s.run("helm rollback shop 1")
	s.run(colour, "^red$")
	s.exits(1, "kubectl get configmap only-in-blue", "NotFound")
	s.run("helm history shop", `\n2\s.*superseded`, `\n3\s.*deployed.*Rollback to 1`)

	s.exits(1, "helm upgrade shop testdata/chart --set colour=green", `spec.colour: Unsupported value: "green"`)

	s.run("helm uninstall shop", "uninstalled")
	s.run("kubectl get gadgets.chart.example.com,deployments,services,secrets", "^No resources found")
}

func TestNodeClientWritesAndInforms(t *testing.T) {
	newShell(t).run("node client-node.mjs", "^ok\n$")
}
