package core_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const gadgetDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          free: {x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec: {type: object, properties: {size: {type: integer}, note: {type: string, nullable: true}, mode: {type: string, default: slow}}}
---
`

const gadget = "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: g}\n"

func TestABadValueIsNamedWithItsLine(t *testing.T) {
	s := newSession(t, repeatable())
	s.apply(gadgetDefinition).ok()
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - {name: b, image: i}\n  - name: c\n    image: i\n"
	for _, c := range []struct {
		text       string
		code, line int
		cause      string
	}{
		{"apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  a: YQ==\n  tls.key: <BASE64>\n", 400, 6, "data.tls.key: illegal base64"},
		{"apiVersion: v1\nkind: Secret\nmetadata: {generateName: a}\ndata:\n  key: <BASE64>\n", 400, 5, "data.key: illegal base64"},
		{pod + "    resources:\n      limits:\n        memory: 1GB\n", 400, 11, "spec.containers[1].resources.limits.memory: quantities must"},
		{pod + "    resources:\n      limits:\n        memory:\n          a: b\n", 400, 11, "limits.memory"},
		{pod + "    ports:\n    - containerPort: 80\n      hostPort: 99999999999\n", 400, 11, "ports[0].hostPort: expected int32"},
		{pod + "    ports:\n    - containerPort: 80\n    - containerPort: 81\n      naem: a\n", 400, 12, "naem: field not declared"},
		{pod + "    imagePullPolicy: Maybe\n", 422, 9, "spec.containers[1].imagePullPolicy"},
		{"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  replicas: 1.5\n", 400, 5, "spec.replicas: expected int32, got number 1.5"},
		{"apiVersion: coordination.k8s.io/v1\nkind: Lease\nmetadata: {name: a}\nspec:\n  renewTime: today\n", 400, 5, "spec.renewTime: parsing time"},
		{gadget + "spec:\n  size: large\n", 400, 5, ".spec.size"},
		{"apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Secret\n  metadata: {name: a}\n  data: {a: '!'}\n", 400, 7, "item 1: "},
		{gadget + "free: " + strings.Repeat("a", 2<<20), 413, 1, "larger than a cluster stores"},
		{`{"format": "kubepen-snapshot", "version": 1, "objects": {}}`, 400, 1, "this is a snapshot"},
	} {
		s.apply(c.text).refused(c.code, fmt.Sprintf("document 1 (line %d): ", c.line), c.cause)
	}
}

// setters returns a function for each value inside another, which puts something else in its place.
func setters(value any) (all []func(any)) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			all = append(append(all, func(other any) { value[name] = other }), setters(value[name])...)
		}
	case []any:
		for i, item := range value {
			all = append(append(all, func(other any) { value[i] = other }), setters(item)...)
		}
	}
	return all
}

func TestNoValueInAManifestGivesAServerError(t *testing.T) {
	s, random := newSession(t, repeatable()), rand.New(rand.NewPCG(1, 2))
	shop := readSample(t, "shop.yaml")
	documents := documentsAsJSON(t, shop)
	for _, stored := range s.apply(shop).list().Items {
		text, _ := stored.MarshalJSON()
		documents = append(documents, string(text))
	}
	values := []any{nil, "", "1GB?", 1.5, -1, 1e30, true, []any{}, []any{nil}, []any{1, 1}, map[string]any{}, map[string]any{"a": nil}}
	for range 300 {
		var object map[string]any
		if err := json.Unmarshal([]byte(documents[random.IntN(len(documents))]), &object); err != nil {
			t.Fatal(err)
		}
		if metadata := object["metadata"].(map[string]any); random.IntN(2) == 0 && object["kind"] != "CustomResourceDefinition" {
			metadata["name"] = "other"
		}
		delete(object["metadata"].(map[string]any), "managedFields")
		places := setters(object)
		places[random.IntN(len(places))](values[random.IntN(len(values))])
		text, _ := json.Marshal(object)
		if answer := s.send(http.MethodPost, manifestsPath+"?dryRun=All", string(text)); answer.Code >= 500 {
			t.Errorf("%.500s\nfor %s", answer.Body, text)
		}
	}
}

func TestAnEmptyFieldOfACustomObjectMeansWhatItDoesInACreate(t *testing.T) {
	s := newSession(t, repeatable())
	wantSame(t, "a scaffolded spec", nil, fieldOf(&s.apply(gadgetDefinition + gadget + "spec:\n  # Add fields here\n").list().Items[1], "spec"))
	wantSame(t, "the spec", any(map[string]any{"note": nil, "mode": "slow"}), fieldOf(&s.apply(gadget + "spec: {size: , note: , mode: }").list().Items[0], "spec"))
}

func TestEachLineOfJSONIsADocument(t *testing.T) {
	s, padding := newSession(t, repeatable()), strings.Repeat(" ", 100_000)
	var lines strings.Builder
	for i := range 90 {
		lines.WriteString(configMapJSON(fmt.Sprint("m", i), "") + padding + "\n")
	}
	wantSame(t, "objects", 90, len(s.apply(lines.String()).list().Items))
	commented := "# First\r\n" + configMapJSON("a", "") + "\n\n# Second\n" + configMapJSON("b", "") + "\n" + configMapJSON("C", "")
	s.apply(commented).refused(422, "document 3 (line 6): ")
	s.apply(strings.Replace(commented, "# Second", "// Second", 1)).refused(400, "(line 4): ", `"//" comments`)
	s.apply(configMapJSON("a", "")+"\n{\"kind\" 1}\n"+lines.String()).refused(400, "document 2 (line 2): this is not valid JSON")
}

func TestTooManyDocumentsAreRefusedBeforeAnyIsParsed(t *testing.T) {
	s := newSession(t, repeatable())
	s.apply(strings.Repeat("[ not YAML\n---\n", 100_001)).refused(413, "document 100001 (line 200001): ", "100000 objects")
	s.apply(strings.Repeat("{}\n", 100_001)).refused(413, "document 100001 (line 100001): ")
}

func TestParsingAloneStoresAndValidatesNothing(t *testing.T) {
	s := newSession(t, repeatable())
	revision := s.revision()
	items := s.send(http.MethodPost, manifestsPath+"?parseOnly=true", configMapNamed("Bad")+"---\n"+gadget).list().Items
	wantSame(t, "the second object", []any{"Gadget", "document 2 (line 6)"}, []any{items[1].GetKind(), items[1].Object["kubepenPlace"]})
	wantSame(t, "the revision", revision, s.revision())
}
