package clients

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// edited writes a copy of testdata/web.yaml with one change.
func edited(t *testing.T, old, changed string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/web.yaml")
	must(t, err)
	path := filepath.Join(t.TempDir(), "web.yaml")
	must(t, os.WriteFile(path, []byte(strings.Replace(string(data), old, changed, 1)), 0o600))
	return path
}

const image = "kubectl get deployment web -o jsonpath={.spec.template.spec.containers[*].image}"

func TestKubectlAppliesOnTheClient(t *testing.T) {
	s, newer := newShell(t), edited(t, "nginx:1.27", "nginx:1.28")
	s.run("kubectl apply -f testdata/web.yaml", "deployment.apps/web created", "service/web created")
	s.run("kubectl apply -f testdata/web.yaml", "deployment.apps/web unchanged", "service/web unchanged")
	s.run("kubectl diff -f testdata/web.yaml", "^$")
	s.exits(1, "kubectl diff -f "+newer, `\n-.*image: nginx:1.27`, `\n\+.*image: nginx:1.28`)
	s.run(image, "^nginx:1.27$")
	s.run("kubectl apply -f "+newer, "^deployment.apps/web configured")
	s.run(image, "^nginx:1.28$")
	s.exits(1, "kubectl apply -f "+edited(t, "replicas:", "replica:"), `unknown field "spec.replica"`)
	s.exits(1, "kubectl apply -f "+edited(t, "replicas: 2", "replicas: -2"), `spec.replicas: Invalid value: -2`)
}

func TestKubectlAppliesOnTheServer(t *testing.T) {
	s, newer := newShell(t), edited(t, "nginx:1.27", "nginx:1.28")
	s.run("kubectl apply --server-side -f testdata/web.yaml", "deployment.apps/web serverside-applied")
	s.exits(1, "kubectl diff --server-side -f "+newer, `\n\+.*image: nginx:1.28`)
	s.exits(1, "kubectl apply --server-side --field-manager other -f "+newer, `conflict with "kubectl": .*\.image`)
	s.run("kubectl apply --server-side --field-manager other --force-conflicts -f " + newer)
	s.run(image, "^nginx:1.28$")
}

func TestKubectlReads(t *testing.T) {
	s := newShell(t)
	s.installWidgets()
	s.run("kubectl apply -f testdata/web.yaml")
	s.run("kubectl get deployments -o wide",
		`NAME +READY +UP-TO-DATE +AVAILABLE +AGE +CONTAINERS +IMAGES +SELECTOR`, `web +\d/2 .* web +nginx:1.27 +app=web`)
	s.run("kubectl get svc -o wide", `web +ClusterIP +10\.96\.\S+ +<none> +80/TCP +\S+ +app=web`)
	s.run("kubectl get all", "deployment.apps/web", "service/web")
	s.run("kubectl describe deployment web", `Replicas: +2 desired`, `Image: +nginx:1.27`, `StrategyType: +RollingUpdate`)
	s.run("kubectl describe service web", `Port: +<unset> +80/TCP`)
	s.run("kubectl explain pods.spec.containers.image", `FIELD: image <string>`, `DESCRIPTION:\n +\w+`)
	s.eventually("kubectl explain widgets.spec.colour", "The paint on the widget")
	s.run("kubectl api-resources", `deployments +deploy +apps/v1 +true +Deployment`, `widgets +wd +example.com/v1 +true +Widget`)
	s.run("kubectl version", `Server Version: v1\.37\.`)
}

func TestKubectlChanges(t *testing.T) {
	s := newShell(t)
	s.run("kubectl apply -f testdata/web.yaml")
	s.run(`kubectl patch deployment web -p {"spec":{"template":{"spec":{"containers":[{"name":"side","image":"side:1"}]}}}}`)
	s.run(image, "^side:1 nginx:1.27$")
	s.run(`kubectl patch deployment web --type json -p [{"op":"remove","path":"/spec/template/spec/containers/0"}]`)
	s.run(image, "^nginx:1.27$")
	s.run(`kubectl patch deployment web --type merge -p {"spec":{"replicas":2}}`, `patched \(no change\)`)
	s.run("kubectl scale deployment web --current-replicas 2 --replicas 3", "scaled")
	s.run("kubectl wait --for jsonpath={.spec.replicas}=3 deployment/web", "condition met")
	s.run("kubectl label deployment web tier=front", "labeled")
	s.run("kubectl get deployments,services -l tier=front -o name", "^deployment.apps/web\n$")
	s.run("kubectl delete -f testdata/web.yaml", `"web" deleted`)
	s.exits(1, "kubectl get deployment web", `NotFound.*deployments.apps "web" not found`)
}

func TestKubectlWatches(t *testing.T) {
	s := newShell(t)
	s.run("kubectl create configmap first")
	watch := s.command("kubectl get configmaps -w --output-watch-events")
	output, err := watch.StdoutPipe()
	must(t, err)
	must(t, watch.Start())
	t.Cleanup(func() { _ = watch.Wait() }) // The end of the test's context kills it.
	lines := bufio.NewScanner(output)
	await := func(pattern string) {
		t.Helper()
		for lines.Scan() {
			if regexp.MustCompile(pattern).MatchString(lines.Text()) {
				return
			}
		}
		t.Fatalf("the watch ended without a line that matches %q", pattern)
	}
	await(`^ADDED +first +0 `)
	s.run(`kubectl patch configmap first -p {"data":{"a":"b"}}`)
	await(`^MODIFIED +first +1 `)
	s.run("kubectl delete configmap first")
	await(`^DELETED +first `)
}

func TestKubectlAsksWhatAUserCanDo(t *testing.T) {
	s := newShell(t)
	s.exits(1, "kubectl auth can-i list pods --as reader", "^no")
	s.run("kubectl create role pods --verb get,list --resource pods")
	s.run("kubectl create rolebinding pods --role pods --user reader")
	s.eventually("kubectl auth can-i list pods --as reader", "^yes")
	s.exits(1, "kubectl auth can-i delete pods --as reader", "^no")
	s.run("kubectl auth can-i --list --as reader", `pods +\[\] +\[\] +\[get list\]`)
	s.exits(1, "kubectl get secrets --as reader", `User "reader" cannot list resource "secrets"`)
}
