package controllers_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"

func TestTheRootCertificateIsPutBack(t *testing.T) {
	const root = v1 + "configmaps/kube-root-ca.crt"
	c := startAll(t)
	want := c.get(root, "{.data} {.metadata.annotations}")
	for _, edit := range []string{`{"data":{"ca.crt":"mine"}}`, `{"data":{"more":"mine"}}`, `{"metadata":{"annotations":null}}`} {
		c.patch(root, "%s", edit)
		c.expect(root, "{.data} {.metadata.annotations}", want)
	}
	c.patch(root, `{"metadata":{"labels":{"mine":"kept"}}}`)
	c.expect(root, "{.metadata.labels.mine}", "kept")
}

func TestTokenSecretsAreFilledAndDieWithTheirAccount(t *testing.T) {
	const secret = "{metadata: {name: %s, annotations: {kubernetes.io/service-account.name: %[1]s}}, type: kubernetes.io/service-account-token}"
	c := startAll(t)
	review := func(token string) string {
		return c.must(http.MethodPost, "/apis/authentication.k8s.io/v1/tokenreviews", fmt.Sprintf("spec: {token: %q}", token))
	}
	c.create(v1+"secrets", secret, "nobody")
	c.create(v1+"serviceaccounts", "{metadata: {name: robot}, secrets: [{name: robot}, {name: other}]}")
	c.create(v1+"secrets", secret, "robot")
	c.expect(v1+"secrets", `{.items[*].metadata.annotations.kubernetes\.io/service-account\.uid}`, c.get(v1+"serviceaccounts/robot", "{.metadata.uid}"))
	decoded := func(key string) string {
		text, _ := base64.StdEncoding.DecodeString(c.get(v1+"secrets/robot", "{.data."+key+"}"))
		return string(text)
	}
	if got := decoded("namespace") + decoded(`ca\.crt`); got != "default"+c.get(v1+"configmaps/kube-root-ca.crt", `{.data.ca\.crt}`) {
		t.Fatalf("the Secret holds %s", got)
	}
	token := decoded("token")
	if got := review(token); !strings.Contains(got, `"username":"system:serviceaccount:default:robot"`) {
		t.Fatal(got)
	}
	if got := review(token[:strings.LastIndex(token, ".")+1] + strings.Repeat("A", 86)); strings.Contains(got, "username") {
		t.Fatal(got)
	}

	c.delete(v1 + "secrets/robot")
	c.expect(v1+"serviceaccounts/robot", "{.secrets[*].name}", "other")
	if got := review(token); !strings.Contains(got, "Token has been invalidated") {
		t.Fatal(got)
	}
	c.create(v1+"secrets", secret, "robot")
	c.delete(v1 + "serviceaccounts/robot")
	c.expectNames(v1+"secrets", "")
}

func TestBudgetsExplainThemselves(t *testing.T) {
	const budget = "{metadata: {name: %s}, spec: {selector: {matchLabels: {app: web}}, maxUnavailable: 1}}"
	c := startAll(t)
	c.create(budgets, budget, "first")
	c.expectEvent("NoPods", "Normal: No matching pods found")
	c.create(budgets, budget, "second")
	c.create(v1+"pods", "{metadata: {name: p, labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}")
	c.expectEvent("MultiplePodDisruptionBudgets", `Warning: Pod "default"/"p" matches multiple PodDisruptionBudgets.  Chose "first" arbitrarily.`)
	c.expect(v1+"events?fieldSelector=reason=UnmanagedPods", "{.items[*].type}", "Warning Warning")

	c.patch(v1+"pods/p", `{"metadata":{"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Fleet","name":"f","uid":"f","controller":true}]}}`)
	c.expect(budgets+"/first", "{.status.conditions[0].reason}: {.status.conditions[0].message}", `SyncFailed: no matches for kind "Fleet" in version "example.com/v1"`)
}

func TestADisruptionThatNeverComesIsForgotten(t *testing.T) {
	const marked = `{.status.conditions[?(@.type=="DisruptionTarget")].status}`
	c := startAll(t)
	c.create(v1+"pods", "{metadata: {name: p, annotations: {kubepen/simulate: manual}}, spec: {containers: [{name: c, image: i}]}}")
	c.create(budgets, "{metadata: {name: b}, spec: {selector: {}, minAvailable: 0}}")
	c.patch(v1+"pods/p/status", `{"status":{"conditions":[{"type":"Ready","status":"True"},{"type":"DisruptionTarget","status":"True","lastTransitionTime":"2030-01-01T00:00:00Z"}]}}`)
	c.patch(budgets+"/b/status", `{"status":{"disruptedPods":{"p":"2030-01-01T00:00:00Z"}}}`)
	c.advance("119s")
	c.expect(v1+"pods/p", marked, "True")
	c.expect(budgets+"/b", "{.status.currentHealthy}", "0")
	c.advance("1s")
	c.expect(v1+"pods/p", marked, "False")
	c.expect(budgets+"/b", "{.status.currentHealthy}{.status.disruptedPods}", "1")
	c.expectEvent("NotDeleted", "Warning: Pod was expected by PDB default/default to be deleted but it wasn't")
}

func TestAPodThatOutstaysItsDeletionFreesItsQuota(t *testing.T) {
	c := startAll(t)
	c.create(v1+"resourcequotas", "{metadata: {name: q}, spec: {hard: {pods: 2}}}")
	c.create(v1+"pods", "{metadata: {name: p}, spec: {tolerations: [{operator: Exists}], containers: [{name: c, image: i}]}}")
	c.patch(nodes+"/node-1/status", `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	c.delete(v1 + "pods/p")
	c.expect(v1+"resourcequotas/q", "{.status.used.pods}", "1")
	c.advance("61s")
	c.expect(v1+"resourcequotas/q", "{.status.used.pods}", "0")
	c.expectNames(v1+"pods", "p")
}
