package core_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A strategic merge patch of the metadata alone takes a shorter way. One that also names the kind does not.
func TestAPatchOfMetadataAnswersAsAnyOther(t *testing.T) {
	s := newSession(t, repeatable())
	s.apply(`
apiVersion: batch/v1
kind: Job
metadata: {name: labelled-by-default}
spec: {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: a, resources: {limits: {cpu: "0.5"}}}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: a}, finalizers: [example.com/a]}
spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, behavior: {scaleUp: {selectPolicy: Min}}}
---
apiVersion: v1
kind: Secret
metadata: {name: a}
stringData: {empty: "", full: a}`).ok()
	s.send(http.MethodPost, defaultPodsPath, `{"metadata":{"name":"a"},"spec":{"containers":[{"name":"a","image":"a"}]}}`).ok()
	s.send(http.MethodPost, "/apis/apps/v1/namespaces/default/controllerrevisions", `{"metadata":{"name":"a"},"revision":1,"data":{"b":1,"a":2}}`).ok()

	for _, path := range []string{
		"/apis/batch/v1/namespaces/default/jobs/labelled-by-default", "/api/v1/namespaces/default", "/api/v1/namespaces/default/secrets/a",
		"/apis/apps/v1/namespaces/default/deployments/web", "/apis/apps/v1/namespaces/default/deployments/web/scale",
		"/apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers/web", "/apis/apps/v1/namespaces/default/controllerrevisions/a",
		defaultPodsPath + "/a", defaultPodsPath + "/a/status",
	} {
		var kind metav1.TypeMeta
		if err := json.Unmarshal(s.get(path).ok().Body.Bytes(), &kind); err != nil {
			t.Fatal(err)
		}
		for _, metadata := range []string{
			`{"labels":{"tier":"front"}}`, `{"labels":null,"annotations":null}`, `{"labels":{"not a key":"a"}}`, `{"unknown":1}`, `{}`,
			`{"finalizers":["example.com/b"]}`, `{"$patch":"replace","name":"web"}`, `{"resourceVersion":"1"}`, `{"managedFields":[{}]}`,
		} {
			var answers []string
			for _, start := range []string{`{`, `{"kind":"` + kind.Kind + `",`} {
				fork := s.fork(t)
				answer := fork.send(http.MethodPatch, path+"?fieldManager=other", start+`"metadata":`+metadata+`}`, "Content-Type", "application/strategic-merge-patch+json")
				answers = append(answers, strings.Join([]string{answer.Result().Status, answer.warnings(), answer.Body.String(), fork.get(path).Body.String()}, "\n"))
			}
			if difference := cmp.Diff(answers[1], answers[0]); difference != "" {
				t.Errorf("%s with %s:\n%s", path, metadata, difference)
			}
		}
	}
}
