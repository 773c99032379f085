//go:build !js

package openapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	openapiv3 "github.com/google/gnostic-models/openapiv3"
	"google.golang.org/protobuf/proto"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/kube-openapi/pkg/handler"

	"github.com/kubepen/kubepen/core"
)

const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

const easels = `
metadata: {name: easels.example.com}
spec:
  group: example.com
  scope: %s
  names: {kind: Easel, plural: easels, listKind: Studio}
  versions:
    - name: v1
      served: true
      storage: true
      selectableFields: [{jsonPath: .spec.colour}]
      subresources: {status: {}, scale: {specReplicasPath: .spec.legs, statusReplicasPath: .status.legs}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [owner]
              x-kubernetes-validations: [{rule: self.legs < 9}]
              properties:
                legs: {type: integer, minimum: 3, description: %s}
                colour: {type: string, default: red, enum: [red, blue]}
                owner: {type: string, nullable: true}
                height: {x-kubernetes-int-or-string: true}
                notes: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v2
      served: true
      storage: false
      schema: {openAPIV3Schema: {type: object, description: Anything., x-kubernetes-preserve-unknown-fields: true}}
`

type cluster struct {
	*testing.T
	api *core.Cluster
}

func start(t *testing.T) cluster {
	api, err := core.New(core.Options{Controllers: core.ModeNone})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(api.Close)
	return cluster{t, api}
}

// get takes headers as names and values in turn.
func (c cluster) get(path string, headers ...string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	c.api.ServeHTTP(answer, request)
	return answer
}

func (c cluster) send(method, path, yaml string) []byte {
	c.Helper()
	request, answer := httptest.NewRequest(method, path, strings.NewReader(yaml)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/yaml")
	if c.api.ServeHTTP(answer, request); answer.Code >= http.StatusMultipleChoices {
		c.Fatalf("%s %s: %d %s", method, path, answer.Code, answer.Body)
	}
	return answer.Body.Bytes()
}

func (c cluster) document(path string) object { return parse(c.T, c.send(http.MethodGet, path, "")) }

func (c cluster) links() map[string]string {
	links, listed := map[string]string{}, at(c.document("/openapi/v3"), "paths")
	for group := range listed {
		links[group] = at(listed, group)["serverRelativeURL"].(string)
	}
	return links
}

func TestCustomDocumentsAreUpstreams(t *testing.T) {
	reparse := func(document any) object {
		text, err := json.Marshal(document)
		if err != nil {
			t.Fatal(err)
		}
		return parse(t, text)
	}
	for _, scope := range []string{"Namespaced", "Cluster"} {
		c := start(t)
		var definition apiextensionsv1.CustomResourceDefinition
		if err := json.Unmarshal(c.send("POST", definitions, fmt.Sprintf(easels, scope, "Legs.")), &definition); err != nil {
			t.Fatal(err)
		}
		for _, version := range []string{"v1", "v2"} {
			v3, err := builder.BuildOpenAPIV3(&definition, version, builder.Options{IncludeSelectableFields: true})
			if err != nil {
				t.Fatal(err)
			}
			ours, theirs := c.document("/openapi/v3/apis/example.com/"+version), reparse(v3)
			agree(t, scope+" v3", ours, theirs)
			agree(t, scope+" v3, the other way", theirs, ours)

			v2, err := builder.BuildOpenAPIV2(&definition, version, builder.Options{V2: true, IncludeSelectableFields: true})
			if err != nil {
				t.Fatal(err)
			}
			v2.Definitions = handler.PruneDefaults(v2.Definitions)
			agree(t, scope+" v2, the other way", reparse(v2), c.document("/openapi/v2"))
		}
	}
}

func TestDocumentsFollowTheDefinitions(t *testing.T) {
	const group, path = "apis/example.com/v1", "/openapi/v3/apis/example.com/v1"
	c := start(t)
	before := c.links()
	shows := func(want string) {
		t.Helper()
		for _, url := range []string{path, "/openapi/v2"} {
			for _, text := range []string{"Wooden.", "Steel."} {
				if strings.Contains(c.get(url).Body.String(), text) != (text == want) {
					t.Errorf("%s should show %q, and is wrong about %q", url, want, text)
				}
			}
		}
	}
	c.send("POST", definitions, fmt.Sprintf(easels, "Cluster", "Wooden."))
	shows("Wooden.")
	old, tag := c.links()[group], c.get(path).Header().Get("Etag")
	if got := c.get(old).Header().Get("Cache-Control"); got != "public, immutable" {
		t.Errorf("a hashed URL has Cache-Control %q", got)
	}
	if got := c.get(path, "If-None-Match", tag).Code; got != http.StatusNotModified {
		t.Errorf("a current ETag gets %d", got)
	}

	c.send("DELETE", definitions+"/easels.example.com", "")
	shows("")
	if link, code := c.links()[group], c.get(path).Code; link != "" || code != http.StatusNotFound {
		t.Errorf("a deleted definition is listed as %q and answers %d", link, code)
	}

	c.send("POST", definitions, fmt.Sprintf(easels, "Cluster", "Steel."))
	shows("Steel.")
	if answer := c.get(old); answer.Code != http.StatusMovedPermanently || answer.Header().Get("Location") != c.links()[group] {
		t.Errorf("an old hash gets %d to %q", answer.Code, answer.Header().Get("Location"))
	}
	if got := c.get(path, "If-None-Match", tag).Code; got != http.StatusOK {
		t.Errorf("an old ETag gets %d", got)
	}
	if c.links()["api/v1"] != before["api/v1"] {
		t.Error("a definition changed the hash of a built-in document")
	}
}

func TestProtobuf(t *testing.T) {
	c := start(t)
	var v2 openapiv2.Document
	var v3 openapiv3.Document
	read := func(path, mediaType string, into proto.Message) {
		if err := proto.Unmarshal(c.get(path, "Accept", mediaType).Body.Bytes(), into); err != nil {
			t.Fatal(err)
		}
	}
	read("/openapi/v2", "application/com.github.proto-openapi.spec.v2@v1.0+protobuf", &v2)
	if got, want := len(v2.GetPaths().GetPath()), len(at(c.document("/openapi/v2"), "paths")); got != want {
		t.Errorf("v2 has %d paths as protobuf and %d as JSON", got, want)
	}
	read("/openapi/v3/apis/operator.openshift.io/v1alpha1", "application/com.github.proto-openapi.spec.v3.v1.0+protobuf", &v3)
	if got := len(v3.GetPaths().GetPath()); got != 3 {
		t.Errorf("ClusterVersionOperator has %d paths", got)
	}
	if got := c.get("/openapi/v2", "Accept", "text/html").Code; got != http.StatusNotAcceptable {
		t.Errorf("asking for HTML gets %d", got)
	}
}
