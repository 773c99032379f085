package reference

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// definition is one of the author's CRDs. A page is made from it and not from OpenAPI, which leaves parts of it out.
type definition struct {
	object map[string]any
	Spec   struct {
		Group      string
		Scope      apiextensions.ResourceScope
		Names      apiextensions.CustomResourceDefinitionNames
		Conversion struct {
			Strategy apiextensions.ConversionStrategyType
		}
		Versions []version
	}
}

type version struct {
	Name, DeprecationWarning    string
	Served, Storage, Deprecated bool
	Schema                      struct{ OpenAPIV3Schema *schema }
	Subresources                apiextensions.CustomResourceSubresources
	SelectableFields            []apiextensions.SelectableField
	AdditionalPrinterColumns    []apiextensions.CustomResourceColumnDefinition
}

// readDefinition takes a definition as it was written. A cluster validates it before any page is made from it.
func readDefinition(object unstructured.Unstructured) (*definition, error) {
	d := &definition{object: portable(object)}
	if err := json.Unmarshal(toJSON(d.object), d); err != nil {
		return nil, err
	}
	if versions, _, _ := unstructured.NestedFieldNoCopy(d.object, "spec", "versions"); versions == nil || len(d.Spec.Versions) == 0 {
		return nil, errors.New("the definition has no versions")
	}
	return d, nil
}

func (d *definition) kinds() (all []kind) {
	for _, v := range d.Spec.Versions {
		if names := d.Spec.Names; v.Served {
			all = append(all, kind{definition: d, APIResource: metav1.APIResource{
				Group: d.Spec.Group, Version: v.Name, Kind: names.Kind, Name: names.Plural, ShortNames: names.ShortNames,
				Namespaced: d.Spec.Scope == apiextensions.NamespaceScoped, Verbs: []string{"create", "get"},
			}})
		}
	}
	return all
}

// toJSON leaves "<" and "&" as they are, since a page shows defaults and values in this form.
func toJSON(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return text.Bytes()
}

func (d *definition) version(name string) *version {
	return &d.Spec.Versions[slices.IndexFunc(d.Spec.Versions, func(v version) bool { return v.Name == name })]
}

func (d *definition) hasWebhook() bool {
	return d.Spec.Conversion.Strategy == apiextensions.WebhookConverter
}

// setup is the definition that the examples of a version start with. It has only what decides their answers: no
// descriptions, and no version but theirs and the one that is stored. A reader's browser cannot reach a conversion
// webhook, so where there is one the examples store their own version.
func (d *definition) setup(name string) map[string]any {
	object := runtime.DeepCopyJSON(d.object)
	spec := object["spec"].(map[string]any)
	own := d.version(name)
	var kept []any
	for i, declared := range spec["versions"].([]any) {
		declared, _ := declared.(map[string]any)
		v := d.Spec.Versions[i]
		if declared != nil && d.hasWebhook() {
			declared["storage"] = v.Name == name
		}
		// The usual warning for a deprecated version names the best of the others.
		if v.Name == name || declared["storage"] == true || own.Deprecated && own.DeprecationWarning == "" {
			holder, _ := declared["schema"].(map[string]any)
			dropDescriptions(holder["openAPIV3Schema"])
			kept = append(kept, declared)
		}
	}
	spec["versions"] = kept
	delete(spec, "conversion")
	return object
}

func dropDescriptions(node any) {
	schema, _ := node.(map[string]any)
	delete(schema, "description")
	properties, _ := schema["properties"].(map[string]any)
	for _, child := range properties {
		dropDescriptions(child)
	}
	for _, name := range []string{"items", "additionalProperties"} {
		if schema[name] != nil {
			dropDescriptions(schema[name])
		}
	}
}

// schemaOver gives a version's own schema, with the fields that every object has taken from the one in OpenAPI.
func (v *version) schemaOver(served *schema) *schema {
	root := v.Schema.OpenAPIV3Schema
	if root.Properties == nil {
		root.Properties = map[string]*schema{}
	}
	if metadata := root.Properties["metadata"]; metadata != nil {
		for name, field := range metadata.Properties {
			root.Properties["metadata."+name] = field
		}
	}
	root.Properties["metadata"], root.Kinds = served.Properties["metadata"], served.Kinds
	for _, name := range []string{"apiVersion", "kind"} {
		field := cmp.Or(root.Properties[name], served.Properties[name])
		field.Description = cmp.Or(field.Description, served.Properties[name].Description)
		root.Properties[name] = field
	}
	return root
}

// deprecation is what a page says first of a deprecated version.
func (v *version) deprecation() string {
	if !v.Deprecated {
		return ""
	}
	return strings.TrimSpace("This version is deprecated. " + v.DeprecationWarning)
}

// notes say what a definition settles for a version outside its schema.
func (d *definition) notes(v *version) (notes []string) {
	add := func(format string, values ...any) { notes = append(notes, fmt.Sprintf(format, values...)) }
	switch stored := d.Spec.Versions[slices.IndexFunc(d.Spec.Versions, func(v version) bool { return v.Storage })].Name; {
	case v.Storage:
		add("This is the storage version.")
	case d.hasWebhook():
		add("Objects are stored as %s, and a webhook converts them. The examples here store %s itself, and call no webhook.", stored, v.Name)
	default:
		add("Objects are stored as %s with no conversion, so a field that %[1]s lacks is dropped.", stored)
	}
	if v.Subresources.Status != nil {
		add("The status is written through /status. Any other write leaves it as it is.")
	}
	if scale := v.Subresources.Scale; scale != nil {
		add("/scale writes %s and reads %s.", scale.SpecReplicasPath, scale.StatusReplicasPath)
		if scale.LabelSelectorPath != nil {
			add("The selector of /scale is %s.", *scale.LabelSelectorPath)
		}
	}
	list := func(format string, items []string) {
		if len(items) > 0 {
			add(format, strings.Join(items, ", "))
		}
	}
	var selectable, columns []string
	for _, field := range v.SelectableFields {
		selectable = append(selectable, strings.TrimPrefix(field.JSONPath, "."))
	}
	for _, column := range v.AdditionalPrinterColumns {
		columns = append(columns, column.Name+" ("+column.JSONPath+")")
	}
	list("The selectable fields, for a fieldSelector, are %s.", selectable)
	list("Its table has the columns %s.", columns)
	list("Its categories are %s.", d.Spec.Names.Categories)
	return notes
}
