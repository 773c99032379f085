package check_test

import (
	"fmt"
	"strings"
	"testing"
)

// Each block is followed by the seconds of the cluster's time that it takes.
func TestOnlyWaitingMovesAPagesClock(t *testing.T) {
	const pauses = 20 // A reader's, before the block and after it.
	blocks := []string{fence("sh", "# @mirror https://a.example/=/static\nlast=$(date +%s)\n")}
	for _, step := range []struct {
		script  string
		seconds int
	}{
		{"kubectl apply -f https://a.example/shop.yaml; kubectl get pods -A; helm list", 0},
		{"sleep 3600", 3600},
		{"kubectl create job nap --image busybox -- sleep 12; kubectl wait --for condition=Complete job/nap", 15},
		{"! kubectl wait --for condition=Failed job/nap --timeout 45s 2>/dev/null", 45},
		{"kubectl get pods --watch", 60},
		{"kubectl get pods --watch >/dev/null & sleep 7; kill %%", 7},
	} {
		blocks = append(blocks, fence("sh", step.script+"\n"),
			fence("console", fmt.Sprintf("$ echo $(($(date +%%s) - last)); last=$(date +%%s)\n%d\n", pauses+step.seconds)))
	}
	folder(t, map[string]string{"a.md": strings.Join(blocks, ""), "static/shop.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"})
	run(t, withShell, 0)
}

func TestAWaitWithoutEndIsStopped(t *testing.T) {
	folder(t, map[string]string{"a.md": fence("sh", "kubectl wait --for delete namespace/default --timeout 5h\n")})
	contains(t, run(t, withShell, 1), "kubectl was still waiting after 10m0s of the cluster's time")
}
