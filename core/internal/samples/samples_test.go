package samples_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/internal/kinds"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/resource"
)

// A name that YAML would read as a number.
const namespace = "123"

func start(t *testing.T) *core.Cluster {
	api, err := core.New(core.Options{Controllers: core.ModeNone})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	must(t, api, http.MethodPost, "/api/v1/namespaces", `metadata: {name: "`+namespace+`"}`)
	return api
}

func send(api *core.Cluster, method, path, yaml string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, path, strings.NewReader(yaml)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/yaml")
	api.ServeHTTP(answer, request)
	return answer
}

func must(t *testing.T, api *core.Cluster, method, path, yaml string) string {
	t.Helper()
	answer := send(api, method, path, yaml)
	if answer.Code >= http.StatusMultipleChoices {
		t.Errorf("%s %s: %s\n%s", method, path, answer.Body, yaml)
	}
	return answer.Body.String()
}

func samplePath(kind schema.GroupVersionKind) string {
	return "/_kubepen/samples?" + url.Values{"apiVersion": {kind.GroupVersion().String()}, "kind": {kind.Kind}, "namespace": {namespace}}.Encode()
}

func TestEverySampleIsAccepted(t *testing.T) {
	api := start(t)
	submit := func(method string, r *resource.Resource) {
		sample := must(t, api, http.MethodGet, samplePath(r.Kind), "")
		target := loopback.Target{Resource: r.GroupVersionResource, Subresource: r.Subresource}
		if r.Namespaced {
			target.Namespace = namespace
		}
		query := "?fieldValidation=Strict"
		if r.Subresource != "" {
			var named metav1.PartialObjectMetadata
			if err := json.Unmarshal([]byte(sample), &named); err != nil {
				t.Fatal(err)
			}
			target.Name = named.Name
		}
		// These change the Pod that the others need.
		if r.Kind.Kind == "Binding" || r.Kind.Kind == "Eviction" {
			query += "&dryRun=All"
		}
		must(t, api, method, target.Path()+query, sample)
	}
	var later []*resource.Resource
	for _, r := range kinds.All() {
		if later = append(later, r.Subresources...); r.Kind.Kind == "Binding" {
			later = append(later, r)
		} else if r.Allows("create") {
			submit(http.MethodPost, r)
		}
	}
	for _, r := range later {
		if r.Allows("create") && !r.Allows("get") {
			submit(http.MethodPost, r)
		} else if r.Subresource == "scale" && r.Resource == "deployments" {
			submit(http.MethodPut, r)
		}
	}
}

const definition = `
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, %s}}}]`

var thing = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Thing"}

func define(t *testing.T, root string) *core.Cluster {
	api := start(t)
	must(t, api, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(definition, root))
	return api
}

func withSpec(spec string) string { return "required: [spec], properties: {spec: {" + spec + "}}" }

func TestACustomSampleFitsItsSchema(t *testing.T) {
	for name, c := range map[string]struct{ root, spec, shows string }{
		"example":       {root: `example: {metadata: {name: mine, namespace: other}, n: 7}, x-kubernetes-preserve-unknown-fields: true`, shows: `"name":"mine"`},
		"field example": {spec: `type: object, properties: {tags: {type: array, items: {type: string}, example: [sale]}}`, shows: `"tags":["sale"]`},
		"optional":      {spec: `type: object, properties: {size: {type: integer, default: 4}}`, shows: `"size":4`},
		"singleton":     {root: `x-kubernetes-validations: [{rule: "self.metadata.name == 'only'"}]`, shows: `"name":"only"`},
		"name pattern":  {root: `properties: {metadata: {type: object, properties: {name: {type: string, pattern: "^t-[0-9]{3}$"}}}}`},
		"enum":          {spec: `type: string, enum: ["", Fast]`, shows: `"Fast"`},
		"pattern":       {spec: `type: string, pattern: "^(sha256|md5):[a-f0-9]{32,}$", minLength: 50`},
		"short":         {spec: `type: string, maxLength: 2`},
		"uuid":          {spec: `type: string, format: uuid`},
		"time":          {spec: `type: string, format: date-time`},
		"bytes":         {spec: `type: string, format: byte`},
		"ipv6":          {spec: `type: string, format: ipv6`},
		"bounds":        {spec: `type: integer, minimum: 1000, exclusiveMinimum: true, multipleOf: 250`, shows: `1250`},
		"fraction":      {spec: `type: number, minimum: 0, maximum: 1, exclusiveMinimum: true, exclusiveMaximum: true`},
		"set":           {spec: `type: array, minItems: 3, x-kubernetes-list-type: set, items: {type: string}`},
		"map":           {spec: `type: object, minProperties: 2, additionalProperties: {x-kubernetes-int-or-string: true}`},
		"embedded":      {spec: `type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true`},
		"one of":        {spec: `type: object, oneOf: [{required: [a]}, {required: [b]}], properties: {a: {type: string}, b: {type: string}}`},
		"keyed list": {spec: `type: array, minItems: 2, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port],
      items: {type: object, required: [port], properties: {port: {type: integer}}}`},
		"union": {spec: `type: object, required: [mode], x-kubernetes-validations: [{rule: "(self.mode == 'Disk') == has(self.disk)"}],
      properties: {mode: {type: string, enum: [Disk]}, disk: {type: object, required: [url], properties: {
        url: {type: string, maxLength: 99, x-kubernetes-validations: [{rule: isURL(self)}]}}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			api := define(t, cmp.Or(c.root, withSpec(c.spec)))
			sample := must(t, api, http.MethodGet, samplePath(thing), "")
			if again := must(t, api, http.MethodGet, samplePath(thing), ""); again != sample {
				t.Errorf("a second sample differs:\n%s\n%s", sample, again)
			}
			must(t, api, http.MethodPost, "/apis/example.com/v1/namespaces/"+namespace+"/things?fieldValidation=Strict", sample)
			if !strings.Contains(strings.Join(strings.Fields(sample), ""), c.shows) {
				t.Errorf("the sample lacks %s:\n%s", c.shows, sample)
			}
		})
	}
}

func TestASampleThatCannotBeValidSaysSo(t *testing.T) {
	for spec, cause := range map[string]string{
		`type: string, x-kubernetes-validations: [{rule: "false", message: never right}]`:                   "never right",
		`type: array, minItems: 1000000000, items: {type: array, minItems: 100000, items: {type: boolean}}`: "at least",
	} {
		answer := send(define(t, withSpec(spec)), http.MethodGet, samplePath(thing), "")
		if warning := answer.Header().Get("Warning"); answer.Code != http.StatusOK || !strings.Contains(warning, cause) {
			t.Errorf("%s: %d, with the warning %q", spec, answer.Code, warning)
		}
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	api := start(t)
	for query, cause := range map[string]string{
		"kind=Pod":                             "needs the parameters apiVersion and kind",
		"apiVersion=v1&kind=Pod&namespace=A:B": "is not a namespace's name",
		"apiVersion=v1&kind=Deployment":        "has no kind",
		"apiVersion=v1&kind=ComponentStatus":   "that can be created",
	} {
		if answer := send(api, http.MethodGet, "/_kubepen/samples?"+query, ""); answer.Code == http.StatusOK || !strings.Contains(answer.Body.String(), cause) {
			t.Errorf("%s: %d %s", query, answer.Code, answer.Body)
		}
	}
}
