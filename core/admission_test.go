package core_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/internal/host"
)

// The conformance suite compares webhooks and policies with a real server. These are the tests of what it cannot record.

const (
	admissionPath  = "/apis/admissionregistration.k8s.io/v1/"
	admissionGroup = "apiVersion: admissionregistration.k8s.io/v1"
	configMapRules = `[{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]`
	guardService   = `{service: {namespace: policy, name: guard, path: /check, port: 8443}}`
)

// webhookFor returns a configuration of the sort "Validating" or "Mutating" with one webhook for ConfigMaps.
func webhookFor(sort, clientConfig string) string {
	return fmt.Sprintf(`{%s, kind: %sWebhookConfiguration, metadata: {name: guard}, webhooks: [{name: guard.example.com,
		sideEffects: None, admissionReviewVersions: [v1], clientConfig: %s, rules: %s}]}`, admissionGroup, sort, clientConfig, configMapRules)
}

// boundPolicy returns a policy of the sort "Validating" or "Mutating", and its binding.
func boundPolicy(sort, rules, spec string) string {
	actions := map[string]string{"Validating": ", validationActions: [Deny]"}[sort]
	return fmt.Sprintf("{%s, kind: %sAdmissionPolicy, metadata: {name: p}, spec: {matchConstraints: {resourceRules: %s}, %s}}\n---\n"+
		"{%[1]s, kind: %[2]sAdmissionPolicyBinding, metadata: {name: b}, spec: {policyName: p%[5]s}}", admissionGroup, sort, rules, spec, actions)
}

func calling(t *testing.T, call func(core.WebhookCall) (*http.Response, error)) session {
	options := repeatable()
	options.CallWebhook = call
	return newSession(t, options)
}

// responding answers each review with this response.
func responding(response admissionv1.AdmissionResponse) func(core.WebhookCall) (*http.Response, error) {
	return func(call core.WebhookCall) (*http.Response, error) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(call.Request.Body).Decode(&review); err != nil {
			return nil, err
		}
		review.Response = new(response)
		review.Response.UID = review.Request.UID
		recorder := httptest.NewRecorder()
		err := json.NewEncoder(recorder).Encode(&review)
		return recorder.Result(), err
	}
}

func (s session) createConfigMap(name, value string) reply {
	return s.send(http.MethodPost, configMapsPath, configMapJSON(name, value))
}

func (r reply) warns(part string) {
	r.t.Helper()
	if !strings.Contains(r.ok().warnings(), part) {
		r.t.Errorf("want %s in the warnings %q", part, r.warnings())
	}
}

func TestAServiceIsAddressedAsInACluster(t *testing.T) {
	var got []string
	s := calling(t, func(call core.WebhookCall) (*http.Response, error) {
		got = append(got, call.Service, call.Request.Method, call.Request.URL.String(), string(call.CABundle))
		return responding(admissionv1.AdmissionResponse{})(call)
	})
	s.apply(webhookFor("Validating", "{caBundle: cGVt, "+guardService[1:])).ok()
	s.createConfigMap("a", "1").refused(http.StatusBadRequest, `admission webhook "guard.example.com" denied the request`)
	wantSame(t, "the call", []string{"policy/guard", "POST", "https://guard.policy.svc:8443/check?timeout=10s", "pem"}, got)
}

func TestAWebhookThatNobodyRegisteredIsSkippedWithAWarning(t *testing.T) {
	for _, call := range []func(core.WebhookCall) (*http.Response, error){nil, func(core.WebhookCall) (*http.Response, error) { return nil, core.ErrNoWebhook }} {
		for _, sort := range []string{"Validating", "Mutating"} {
			for place, clientConfig := range map[string]string{"the Service policy/guard": guardService, "https://guard.example": `{url: "https://guard.example"}`} {
				s := calling(t, call)
				s.apply(webhookFor(sort, clientConfig)).ok()
				answer := s.createConfigMap("a", "1")
				answer.warns(`skipped the webhook \"guard.example.com\"`)
				answer.warns(place)
				wantSame(t, "the warnings of a write that it is not for", "", s.send(http.MethodDelete, configMapsPath+"/a", "").ok().warnings())
			}
		}
	}
}

func TestAWebhookThatIsDownOrWrongStoresNothing(t *testing.T) {
	sending := func(body string) func(core.WebhookCall) (*http.Response, error) {
		return func(core.WebhookCall) (*http.Response, error) {
			recorder := httptest.NewRecorder()
			recorder.Body.WriteString(body)
			return recorder.Result(), nil
		}
	}
	patching := func(operations string) func(core.WebhookCall) (*http.Response, error) {
		return responding(admissionv1.AdmissionResponse{Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(operations)})
	}
	deepCopy := `{"op":"copy","from":"/data","path":"/data` + strings.Repeat("/a", 60) + `"}`
	for cause, call := range map[string]func(core.WebhookCall) (*http.Response, error){
		`failed to call webhook: Post "https://guard.policy.svc:8443/check?timeout=10s": down`: func(core.WebhookCall) (*http.Response, error) {
			return nil, errors.New("down")
		},
		"panic: broken":             func(core.WebhookCall) (*http.Response, error) { panic("broken") },
		"larger than 16 MiB":        sending(strings.Repeat(" ", 17<<20)),
		"more than 100 levels deep": sending(strings.Repeat("[", 5000)),
		"copy and move operations":  patching("[" + deepCopy + "," + deepCopy + "]"),
	} {
		s := calling(t, call)
		s.apply(webhookFor("Mutating", guardService)).ok()
		before := s.revision()
		s.createConfigMap("a", "1").refused(http.StatusInternalServerError, cause)
		wantSame(t, "the revision", before, s.revision())
	}
}

func TestAWebhookCanAskToBeCalledAgain(t *testing.T) {
	var calls atomic.Int32
	s := calling(t, func(call core.WebhookCall) (*http.Response, error) {
		if calls.Add(1) < 3 {
			return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"0"}}, Body: http.NoBody}, nil
		}
		return responding(admissionv1.AdmissionResponse{Allowed: true})(call)
	})
	s.apply(webhookFor("Validating", guardService)).ok()
	s.createConfigMap("a", "1").ok()
	wantSame(t, "the calls", 3, calls.Load())
}

func TestValidatingWebhooksAreCalledSideBySide(t *testing.T) {
	// Neither call ends before the other has begun.
	var begun sync.WaitGroup
	begun.Add(2)
	s := calling(t, func(call core.WebhookCall) (*http.Response, error) {
		begun.Done()
		begun.Wait()
		return responding(admissionv1.AdmissionResponse{Allowed: true})(call)
	})
	first := webhookFor("Validating", guardService)
	s.apply(first + "\n---\n" + strings.Replace(first, "{name: guard}", "{name: second}", 1)).ok()
	s.createConfigMap("a", "1").ok()
}

func TestAPolicyCountsFromTheNextWriteInItsOwnCluster(t *testing.T) {
	s := newSession(t, repeatable())
	s.apply(boundPolicy("Validating", configMapRules, `validations: [{expression: "object.data.value == '1'"}]`)).ok()
	s.createConfigMap("a", "2").refused(http.StatusUnprocessableEntity, "failed expression: object.data.value == '1'")
	fork := s.fork(t)
	fork.merge(admissionPath+"validatingadmissionpolicies/p", `{"spec":{"validations":[{"expression":"object.data.value == '2'"}]}}`).ok()
	fork.createConfigMap("a", "2").ok()
	s.createConfigMap("a", "2").refused(http.StatusUnprocessableEntity)
	s.send(http.MethodDelete, admissionPath+"validatingadmissionpolicybindings/b", "").ok()
	s.createConfigMap("a", "2").ok()
}

func TestACustomParameterHasItsDefaults(t *testing.T) {
	s := newSession(t, repeatable())
	s.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: caps.example.com}, spec: {
		group: example.com, scope: Cluster, names: {plural: caps, kind: Cap}, versions: [
		{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {most: {type: integer, default: 3}}}}},
		{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {most: {type: integer}}}}}]}}
---
{apiVersion: example.com/v1, kind: Cap, metadata: {name: c}}`).ok()
	s.apply(boundPolicy("Validating", configMapRules, `paramKind: {apiVersion: example.com/v2, kind: Cap},
		validations: [{expression: "int(object.data.value) <= params.most", messageExpression: "'see ' + params.apiVersion"}]`)).ok()
	s.merge(admissionPath+"validatingadmissionpolicybindings/b", `{"spec":{"paramRef":{"name":"c","parameterNotFoundAction":"Deny"}}}`).ok()
	s.createConfigMap("a", "3").ok()
	s.createConfigMap("b", "4").refused(http.StatusUnprocessableEntity, "see example.com/v2")
}

func TestAPolicyCannotNestAnObjectWithoutEnd(t *testing.T) {
	operation := `JSONPatch{op: 'copy', from: '/data', path: '/data` + strings.Repeat("/a", 60) + `'}`
	s := newSession(t, repeatable())
	s.apply(boundPolicy("Mutating", configMapRules,
		`reinvocationPolicy: Never, mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[`+operation+`, `+operation+`]"}}]`)).ok()
	s.createConfigMap("a", "1").refused(http.StatusBadRequest, "copy and move operations")
}

func TestVariablesCannotDependOnEachOtherWithoutEnd(t *testing.T) {
	ending := func(variables string) reply {
		s := newSession(t, repeatable())
		s.apply(boundPolicy("Validating", configMapRules, `variables: [`+variables+`], validations: [{expression: "variables.v0 == true"}]`)).ok()
		return s.createConfigMap("a", "1")
	}
	chain := func(length int) string {
		variables := []string{fmt.Sprintf(`{name: v%d, expression: "true"}`, length)}
		for i := length; i > 0; i-- {
			variables = append(variables, fmt.Sprintf(`{name: v%d, expression: variables.v%d}`, i-1, i))
		}
		return strings.Join(variables, ", ")
	}
	ending(chain(100)).ok()
	ending(chain(600)).refused(http.StatusUnprocessableEntity, "depend on each other too deeply")
	ending(`{name: v0, expression: "dyn(variables).v0"}`).refused(http.StatusUnprocessableEntity, "depend on each other too deeply")
}

func TestAStoredConfigurationThatIsInvalidIsInertUntilItIsCorrected(t *testing.T) {
	source := newSession(t, repeatable())
	source.apply(webhookFor("Validating", guardService) + "\n---\n" + boundPolicy("Validating", configMapRules, `validations: [{expression: "false"}]`)).ok()
	lax := changed(t, source.snapshot(), func(file *snapshotFile) {
		file.Version = 1
		delete(file.Objects["validatingwebhookconfigurations.admissionregistration.k8s.io"][0]["webhooks"].([]any)[0].(map[string]any), "sideEffects")
		file.Objects["validatingadmissionpolicies.admissionregistration.k8s.io"][0]["spec"].(map[string]any)["validations"] = []any{
			map[string]any{"expression": "false"}, map[string]any{"expression": "1 +"},
		}
	})
	s := calling(t, responding(admissionv1.AdmissionResponse{}))
	s.restore(lax).ok()
	answer := s.createConfigMap("a", "1")
	answer.warns(`ValidatingWebhookConfiguration \"guard\" is invalid`)
	answer.warns(`ValidatingAdmissionPolicy \"p\" is invalid`)

	s.apply(webhookFor("Validating", guardService)).ok()
	s.createConfigMap("b", "1").refused(http.StatusBadRequest, "denied the request")
	s.merge(admissionPath+"validatingadmissionpolicies/p", `{"spec":{"validations":[{"expression":"false"}]}}`).ok()
	s.createConfigMap("b", "1").refused(http.StatusUnprocessableEntity, "failed expression: false")
}

func TestAPolicyIsTypeCheckedWhereControllersRun(t *testing.T) {
	const path = admissionPath + "validatingadmissionpolicies/p"
	policy := boundPolicy("Validating", `[{apiGroups: [apps, example.com], apiVersions: [v1], operations: [UPDATE], resources: [deployments, widgets]}]`,
		`paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "object.metadata.name in params.data"},
		{expression: "object.spec.replicas < 5"}, {expression: "object.spec.teeth < 5", messageExpression: "string(params.date)"}]`)
	warningsIn := func(s session) (lines []string) {
		s.settle()
		warnings, _, _ := unstructured.NestedSlice(s.get(path).object().Object, "status", "typeChecking", "expressionWarnings")
		for _, warning := range warnings {
			fields := warning.(map[string]any)
			first, _, _ := strings.Cut(fields["warning"].(string), "\n")
			lines = append(lines, fmt.Sprint(fields["fieldRef"], " ", first))
		}
		return lines
	}
	options := repeatable()
	options.Controllers = core.ModeLifecycle
	s := newSession(t, options)
	s.apply(readSample(t, "shop.yaml")).ok()
	s.apply(policy).ok()
	wantSame(t, "the warnings", []string{
		"spec.validations[1].expression example.com/v1, Kind=Widget: ERROR: <input>:1:12: undefined field 'replicas'",
		"spec.validations[2].expression apps/v1, Kind=Deployment: ERROR: <input>:1:12: undefined field 'teeth'",
		"spec.validations[2].messageExpression apps/v1, Kind=Deployment: ERROR: <input>:1:14: undefined field 'date'",
	}, warningsIn(s))

	s.merge(path, `{"spec":{"matchConstraints":{"resourceRules":[{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["pods"]}]},
		"validations":[{"expression":"object.metadata.labels['a'] == 'b' && object.metadata.creationTimestamp > timestamp('2020-01-01T00:00:00Z')"},
		{"expression":"object.spec.containers.all(c, c.livenessProbe.httpGet.port == 80 || c.livenessProbe.httpGet.port == 'web')"}]}}`).ok()
	wantSame(t, "the warnings of a right policy", nil, warningsIn(s))
	wantSame(t, "the generation", any(int64(2)), fieldOf(s.get(path).object(), "status.observedGeneration"))

	bare := newSession(t, repeatable())
	bare.apply(policy).ok()
	wantSame(t, "the warnings with no controllers", nil, warningsIn(bare))
}

func TestPluginsAreTurnedOnAndOff(t *testing.T) {
	const pods, pod = "/api/v1/namespaces/default/pods", `{"metadata":{"name":"a"%s},"spec":{"containers":[{"name":"c","image":"i:1"}]}}`
	with := func(plugins map[string]bool) session {
		options := repeatable()
		options.Flags = &host.Flags{Plugins: plugins}
		return newSession(t, options)
	}
	elsewhere := func(s session) reply {
		return s.send(http.MethodPost, "/api/v1/namespaces/new/configmaps", configMapJSON("a", "1"))
	}
	elsewhere(with(nil)).refused(http.StatusNotFound)
	elsewhere(with(map[string]bool{"NamespaceLifecycle": false})).ok()
	elsewhere(with(map[string]bool{"NamespaceLifecycle": false, "NamespaceExists": true})).refused(http.StatusNotFound)
	s := with(map[string]bool{"NamespaceAutoProvision": true})
	elsewhere(s).ok()
	s.get("/api/v1/namespaces/new").ok()

	spec := with(map[string]bool{"AlwaysPullImages": true, "DefaultTolerationSeconds": false}).send(http.MethodPost, pods, fmt.Sprintf(pod, "")).object()
	wantSame(t, "the pull policy", "Always", fieldOf(spec, "spec.containers").([]any)[0].(map[string]any)["imagePullPolicy"])
	wantSame(t, "the tolerations", nil, fieldOf(spec, "spec.tolerations"))
	with(map[string]bool{"ServiceAccount": true}).send(http.MethodPost, pods, fmt.Sprintf(pod, "")).refused(http.StatusForbidden, `serviceaccount "default" not found`)

	s = with(map[string]bool{"OwnerReferencesPermissionEnforcement": true, "ValidatingAdmissionPolicy": false})
	s.apply(boundPolicy("Validating", configMapRules, `validations: [{expression: "false"}]`) + `
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [""], resources: [pods], verbs: [create]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: u}]}`).ok()
	s.createConfigMap("a", "1").ok()
	blocking := `,"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"a","uid":"1","blockOwnerDeletion":true}]`
	s.send(http.MethodPost, pods, fmt.Sprintf(pod, blocking), "Impersonate-User", "u").refused(http.StatusForbidden, "cannot set blockOwnerDeletion")
}
