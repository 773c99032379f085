package core_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

const explanationsPath = "/_kubepen/explanations"

func (s session) asking(method, path, body string, headers ...string) reply {
	return s.send(method, path, body, append(headers, "Kubepen-Explain", "true")...)
}

func (r reply) explanation() string { return r.Header().Get("Kubepen-Explanation") }

func (s session) told(r reply) string {
	return s.get(r.explanation() + "?format=text").ok().Body.String()
}

// wantInOrder asserts that the text has these parts, one after the other.
func wantInOrder(t testing.TB, text string, parts ...string) {
	t.Helper()
	t.Log(text)
	for _, part := range parts {
		_, rest, has := strings.Cut(text, part)
		if !has {
			t.Fatalf("the explanation lacks %q, or has it too early", part)
		}
		text = rest
	}
}

func explained(t *testing.T) session {
	s := newSession(t, repeatable())
	s.apply(readSample(t, "explained.yaml")).ok()
	return s
}

func TestExplanationsTellEachStage(t *testing.T) {
	const web, pools = "/apis/apps/v1/namespaces/default/deployments/web", "/apis/example.com/v1/namespaces/default/pools"
	patch := func(kind string) []string { return []string{"Content-Type", "application/" + kind} }
	reader := []string{"Impersonate-User", "dev", "Impersonate-Group", "readers"}
	pod := func(metadata, container string) string {
		return `{"metadata":{` + metadata + `},"spec":{"containers":[{"name":"app",` + container + `}]}}`
	}
	base := explained(t)
	for name, c := range map[string]struct {
		method, path, body string
		headers, says      []string
	}{
		"a create": {"POST", defaultPodsPath, pod(`"name":"a"`, `"image":"nginx","imag":"x"`), nil, []string{
			"201 Created", "Decoding", `unknown field "spec.containers[0].imag"`, `- spec.containers[0].imag: "x"`,
			"Defaults", `+ spec.containers[0].imagePullPolicy: "Always"`, "Plugin DefaultTolerationSeconds", "+ spec.tolerations",
			"New object", "+ metadata.uid", "Rules of the kind", "+ status.qosClass", "Pod default/a is stored",
			"Mutating policy sidecar: The object's labels do not meet its objectSelector, mesh=on.",
			"Validating policy registry, binding registry, parameter held: A match condition is not true. object.metadata.name.startsWith",
		}},
		"a policy's patch, and then its defaults": {"POST", defaultPodsPath + "?dryRun=All", pod(`"name":"a","labels":{"mesh":"on"}`, `"image":"nginx"`), nil, []string{
			"This is a dry run", "Mutating policy sidecar, binding sidecar", `+ spec.containers[0]: {"image":"envoy:1","name":"proxy"`,
			"Defaults", `+ spec.containers[0].imagePullPolicy: "IfNotPresent"`,
		}},
		"a policy's denial": {"POST", defaultPodsPath, pod(`"name":"checked"`, `"image":"nginx"`), nil, []string{
			"Refused at: Validating policy registry", "wrong registry", "This is false.", `where variables.all[*].image is ["nginx"]`, `where params.data.registry is "example.com/"`,
		}},
		"invalid fields": {"POST", defaultPodsPath, pod(`"name":"A"`, `"image":""`), nil, []string{
			"Validation (refused)", `metadata.name: Invalid value: "A"`, "spec.containers[0].image: Required value",
		}},
		"strict decoding":      {"POST", defaultPodsPath + "?fieldValidation=Strict", pod(`"name":"a"`, `"imag":"x"`), nil, []string{"Refused at: Decoding", "strict decoding error"}},
		"a name that is taken": {"POST", defaultPodsPath, pod(`"name":"running"`, `"image":"x"`), nil, []string{"Refused at: Storage", "already exists"}},
		"a missing namespace":  {"POST", "/api/v1/namespaces/no/configmaps", configMapJSON("a", "b"), nil, []string{"Refused at: Plugin NamespaceLifecycle"}},
		"pruning and a definition's defaults": {"POST", pools + "?fieldValidation=Ignore", `{"apiVersion":"example.com/v1","kind":"Pool","metadata":{"name":"a"},"spec":{"size":2}}`, nil, []string{
			"Decoding", "- spec.size: 2", "Defaults", "+ spec.max: 3", "+ spec.min: 1",
		}},
		"a definition's rules": {"PATCH", pools + "/stored", `{"spec":{"min":5,"tier":"tin","zones":[{"zone":"a","weight":1},{"zone":"b","weight":20}]}}`, patch("merge-patch+json"), []string{
			"spec.zones: A merge patch replaces a list whole.", "Validation (refused)",
			"out of range\n      self.min <= self.max\n      where self.min is 5\n      where self.max is 3\n",
			"spec.zones: Invalid value: too heavy", "where self.zones[*].weight is [1, 20]", `where self is "tin"`, `where oldSelf is "gold"`,
		}},
		"a strategic merge": {"PATCH", web, `{"spec":{"template":{"spec":{"containers":[{"name":"app","args":["b"]},{"name":"log","image":"fluent"}]}}}}`, patch("strategic-merge-patch+json"), []string{
			"spec.template.spec.containers: Items are merged by the key name.", "containers[*].args: The list has no merge key",
			`~ spec.template.spec.containers[0].args[0]: "a" -> "b"`, "+ spec.template.spec.containers[1]", "Defaults", "containers[1].imagePullPolicy",
			"~ metadata.generation: 1 -> 2", "Owned by kubepen (Apply) before, and by test (Update) now:", `containers[name="app"].args`,
		}},
		"an apply": {"PATCH", pools + "/stored?fieldManager=b", `{apiVersion: example.com/v1, kind: Pool, spec: {zones: [{zone: a, weight: 1}]}}`, patch("apply-patch+yaml"), []string{
			"Server-side apply", "spec.zones: The list's type is map: items are merged by zone.", "+ spec.zones",
		}},
		"an apply's conflict": {"PATCH", web + "?fieldManager=b", `{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 5}}`, patch("apply-patch+yaml"), []string{
			"Refused at: Field owners", `.spec.replicas: conflict with "kubepen"`,
		}},
		"a patch that changes nothing": {"PATCH", web, `[]`, patch("json-patch+json"), []string{"is as it was, so nothing is written"}},
		"a status that the endpoint ignores": {"PATCH", web, `{"status":{"replicas":9}}`, patch("merge-patch+json"), []string{
			"+ status.replicas: 9", "Rules of the kind", "- status.replicas: 9",
		}},
		"a scale": {"PATCH", web + "/scale", `{"spec":{"replicas":4}}`, patch("merge-patch+json"), []string{
			"~ spec.replicas: 2 -> 4", "the write to scale means for the Deployment", "~ spec.replicas: 2 -> 4", "Deployment default/web is stored",
		}},
		"an eviction": {"POST", defaultPodsPath + "/running/eviction", `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"running"}}`, nil, []string{
			"Pod default/running is removed", "the write to eviction means for the Pod", "EvictionByEvictionAPI",
		}},
		"an allocation": {"POST", "/api/v1/namespaces/default/services", `{"metadata":{"name":"a"},"spec":{"ports":[{"port":80}]}}`, nil, []string{
			"Preparation", "+ spec.clusterIP", "Other writes", "IPAddress",
		}},
		"a held deletion": {"DELETE", configMapsPath + "/held", "", nil, []string{"these finalizers are taken off: example.com/hold", "+ metadata.deletionTimestamp"}},
		"a read by a rule": {"GET", defaultPodsPath, "", reader, []string{
			"by dev: 200", "admin acts as dev, in the groups readers", `RoleBinding "readers/default" of Role "reader" to Group "readers" has this rule.`, `verbs: ["get", "list", "patch"]`,
		}},
		"a missing verb":      {"DELETE", defaultPodsPath + "/running", "", reader, []string{"Authorization (refused): dev may not delete pods", `which lacks the verb "delete"`}},
		"a missing resource":  {"GET", defaultPodsPath + "/running/log", "", reader, []string{`which lacks the resource "pods/log"`}},
		"the wrong namespace": {"GET", "/api/v1/pods", "", reader, []string{"may not list pods cluster-wide", "but only in the namespace default"}},
		"an apply that creates": {"PATCH", configMapsPath + "/new?fieldManager=a", configMapNamed("new"), append(patch("apply-patch+yaml"), reader...), []string{
			"dev may patch configmaps", "dev may not create configmaps", `lacks the verb "create"`,
		}},
		"a file of manifests": {"POST", manifestsPath, configMapNamed("a") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {p: q}}\n---\n" + replicaSet, nil, []string{
			"All 3 objects are stored together.", "Secret b", "(hidden value", "ConfigMap a: It is at", "ConfigMap default/a is stored", "ReplicaSet web", "+ spec.template.spec.dnsPolicy: \"ClusterFirst\"",
		}},
		"a file that is refused": {"POST", manifestsPath, configMapNamed("a") + "---\n" + configMapNamed("B"), nil, []string{
			"Refused at: Validation", "ConfigMap a", "+ metadata.uid", "Also", "ConfigMap B", "Validation (refused)",
		}},
		"an unknown token": {"GET", "/version", "", []string{"Authorization", "Bearer wrong"}, []string{"401", "The token is unknown"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := base.fork(t)
			asked, plain := s.asking(c.method, c.path, c.body, c.headers...), base.fork(t).send(c.method, c.path, c.body, c.headers...)
			wantSame(t, "the answer", fmt.Sprint(plain.Code, plain.warnings(), plain.Body), fmt.Sprint(asked.Code, asked.warnings(), asked.Body))
			wantSame(t, "the header of a request that does not ask", "", plain.explanation())
			wantInOrder(t, s.told(asked), c.says...)
		})
	}
}

func TestExplanationsTellOnlyTheRunThatCounted(t *testing.T) {
	calls := 0
	s := guardedBy(t, repeatable(), "configmaps", func(_ context.Context, s session, request *admissionv1.AdmissionRequest) bool {
		// The object changes under the first run of the patch.
		if calls++; calls == 2 {
			s.merge(configMapsPath+"/a", `{"data":{"value":"between"}}`).ok()
		}
		return true
	})
	s.send(http.MethodPost, configMapsPath, configMapJSON("a", "first")).ok()
	text := s.told(s.asking(http.MethodPatch, configMapsPath+"/a", `{"data":{"value":"last"}}`, "Content-Type", "application/merge-patch+json").ok())
	wantInOrder(t, text, `~ data.value: "between" -> "last"`, "guard.example.com of guard: It was called")
	wantSame(t, "calls, and mentions of the dropped run", []int{4, 0, 1}, []int{calls, strings.Count(text, "first"), strings.Count(text, "Merge patch")})
}

func TestExplanationsTellAReinvokedWebhook(t *testing.T) {
	options, calls := repeatable(), 0
	options.CallWebhook = answering(func(_ context.Context, review *admissionv1.AdmissionReview) {
		calls++
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: fmt.Appendf(nil, `[{"op":"add","path":"/data/call%d","value":"x"}]`, calls),
		}
	})
	s := newSession(t, options)
	hook := func(name, resource string) string {
		return `{name: ` + name + `.example.com, sideEffects: None, admissionReviewVersions: [v1], reinvocationPolicy: IfNeeded,
			clientConfig: {service: {namespace: default, name: m}}, rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [` + resource + `]}]}`
	}
	s.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: m}, webhooks: [` +
		hook("one", "configmaps") + "," + hook("two", "configmaps") + "," + hook("other", "pods") + `]}`).ok()
	wantInOrder(t, s.told(s.asking(http.MethodPost, configMapsPath, configMapJSON("a", "b")).ok()),
		"one.example.com of m:", "+ data.call1", "two.example.com of m:", "+ data.call2", "one.example.com of m, second round", "+ data.call3",
		"other.example.com of m: No rule of it covers CREATE of configmaps in v1.")
}

func TestExplanationsAreForThoseWhoMayReadWhatTheyTell(t *testing.T) {
	s := explained(t)
	path := s.asking(http.MethodPost, defaultPodsPath, `{"metadata":{"name":"checked"},"spec":{"containers":[{"name":"a","image":"b"}]}}`).explanation()
	as := []string{"Impersonate-User", "dev"}
	s.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: dev}, roleRef: {kind: ClusterRole, name: dev}, subjects: [{kind: User, name: dev}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: dev}}`).ok()
	needed := strings.Fields(`pods configmaps roles rolebindings clusterroles clusterrolebindings
		validatingadmissionpolicies validatingadmissionpolicybindings mutatingadmissionpolicies`)
	grant := func(resources []string) {
		s.merge("/apis/rbac.authorization.k8s.io/v1/clusterroles/dev", `{"rules":[{"apiGroups":["*"],"verbs":["get","list"],"resources":["`+strings.Join(resources, `","`)+`"]}]}`).ok()
	}
	for i, lacking := range needed {
		grant(append(needed[:i:i], needed[i+1:]...))
		s.send(http.MethodGet, path, "", as...).refused(http.StatusForbidden, `resource "`+lacking+`"`)
	}
	grant(needed)
	s.send(http.MethodGet, path, "", as...).ok()
	s.send(http.MethodGet, explanationsPath, "", as...).refused(http.StatusForbidden)
	s.send(http.MethodGet, explanationsPath+"/../snapshot", "", as...).refused(http.StatusForbidden)
}

func TestExplanationsHoldNoCredential(t *testing.T) {
	const password = "hunter2hunter2"
	encoded := base64.StdEncoding.EncodeToString([]byte(password))
	s := explained(t)
	s.send(http.MethodPost, explanationsPath, "").ok()
	secret := func(name, fields string) string { return `{"metadata":{"name":"` + name + `"},` + fields + `}` }
	s.send(http.MethodPost, secretsPath+"?access_token="+password, secret("a", `"stringData":{"p":"`+password+`"},"stringdata":{"p":"`+password+`"}`)).ok()
	s.merge(secretsPath+"/a", `{"metadata":{"annotations":{"copy":"`+password+`"}},"data":{"q":"`+encoded+`"}}`).ok()
	s.merge(secretsPath+"/a?fieldValidation=Strict", `{"other":1}`).refused(http.StatusUnprocessableEntity, encoded)
	s.send(http.MethodPatch, secretsPath+"/a?fieldManager=b", `{apiVersion: v1, kind: Secret, data: `+password+`}`, "Content-Type", "application/apply-patch+yaml").
		refused(http.StatusInternalServerError, password)
	s.send(http.MethodPost, configMapsPath, `{"kind":"Secret","apiVersion":"v1","stringData":{"p":"`+password+`"}}`).refused(http.StatusBadRequest)
	s.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: s}, spec: {paramKind: {apiVersion: v1, kind: Secret},
		matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
		validations: [{expression: "params.data.p == object.metadata.name", messageExpression: "string(params.data.p)"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: s}, spec: {policyName: s, validationActions: [Deny], paramRef: {name: a, parameterNotFoundAction: Deny}}}`).ok()
	s.send(http.MethodPost, configMapsPath, configMapJSON("b", "c")).refused(http.StatusUnprocessableEntity)
	token := fieldOf(s.send(http.MethodPost, "/api/v1/namespaces/default/serviceaccounts/robot/token", "{}").object(), "status.token").(string)
	s.send(http.MethodPost, "/apis/authentication.k8s.io/v1/tokenreviews", `{"spec":{"token":"`+token+`"}}`).ok()
	s.send(http.MethodGet, secretsPath, "", "Authorization", "Bearer "+token).refused(http.StatusForbidden)
	s.send(http.MethodDelete, secretsPath+"/a", "").ok()

	all := s.get(explanationsPath).ok().Body.String()
	for _, credential := range []string{password, encoded, token} {
		if strings.Contains(all, credential) {
			t.Errorf("the explanations hold %.20s", credential)
		}
	}
	wantInOrder(t, s.get(explanationsPath+"?format=text").Body.String(), `- stringdata: {"p":"(hidden value 1)"}`, `+ data.q: "(hidden value`,
		"where params.data.p is (hidden)", `where object.metadata.name is "b"`, "robot/token", "tokenreviews", "robot may not list secrets", "Secret default/a is removed")
}

func TestExplanationsAreBounded(t *testing.T) {
	s := newSession(t, repeatable())
	first := s.asking(http.MethodGet, "/version", "").explanation()
	for range 999 {
		s.asking(http.MethodGet, "/version", "")
	}
	s.get(first).ok()
	second := s.asking(http.MethodGet, "/version", "").explanation()
	s.get(first).refused(http.StatusNotFound, "not kept")
	for range 9 {
		s.asking(http.MethodPost, configMapsPath+"?dryRun=All", configMapJSON("a", strings.Repeat("x", 1<<20))).ok()
	}
	s.get(second).refused(http.StatusNotFound)

	s.apply(strings.Repeat("---\n{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-}}\n", 200)).ok()
	text := s.told(s.asking(http.MethodDelete, configMapsPath, "").ok())
	if !strings.Contains(text, "Later stages are left out") {
		t.Errorf("200 deletions were told in full:\n%.500s", text)
	}
	s.get(explanationsPath+"?limit=0").refused(http.StatusBadRequest, "limit")
	s.get(explanationsPath+"?format=xml").refused(http.StatusBadRequest, "format")
}

func TestExplanationsOfFaultsRepeatsAndFailedCommits(t *testing.T) {
	journal := &mapJournal{records: map[string][]byte{}}
	s := newSession(t, journal.options())
	create := func(name string, headers ...string) string {
		return s.told(s.asking(http.MethodPost, configMapsPath, configMapJSON(name, "x"), headers...))
	}
	create("a", "Kubepen-Request-Id", "1")
	wantInOrder(t, create("a", "Kubepen-Request-Id", "1"), "201 Created", "answered before")
	s.send(http.MethodPost, "/_kubepen/faults", `{"action":"throttle"}`).ok()
	wantInOrder(t, create("b"), "429", "Refused at: Injected fault")
	journal.setFull(true)
	if text := create("c"); strings.Contains(text, "is stored") || !strings.Contains(text, "Refused at: Storage") {
		t.Errorf("a write that was not committed:\n%s", text)
	}
}
