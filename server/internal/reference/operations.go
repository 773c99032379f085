package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// document is the OpenAPI v3 of one group and version.
type document struct {
	// A path's members are its operations by method, and its "parameters".
	Paths      map[string]map[string]json.RawMessage
	Components struct{ Schemas map[string]*schema }
}

// dropZeroDefaults removes what the built-in kinds declare as the default of every struct and required string.
func (d *document) dropZeroDefaults() {
	for _, component := range d.Components.Schemas {
		for _, field := range component.Properties {
			for ; field != nil; field = cmp.Or(field.Items, field.AdditionalProperties.schema) {
				if slices.Contains([]string{"{}", `""`}, string(field.Default)) {
					field.Default = nil
				}
			}
		}
	}
}

type operationSpec struct {
	OperationID, Description string
	Parameters               []parameterSpec
	RequestBody              contentSpec
	Responses                map[string]contentSpec
	Kind                     groupVersionKind `json:"x-kubernetes-group-version-kind"`
	Action                   string           `json:"x-kubernetes-action"`
}

type parameterSpec struct {
	Name, In, Description string
	Schema                *schema
}

type contentSpec struct {
	Content map[string]struct{ Schema *schema }
}

// Endpoint is one path.
type Endpoint struct {
	Path       string
	Operations []*Operation
}

// Operation is one method of one path.
type Operation struct {
	ID, Method, Path, Description   string
	PathParameters, QueryParameters []Parameter
	Body                            TypeName
	BodyTypes                       []string
	Responses                       []Response
	Example                         Example

	spec operationSpec
	// named is set when the path has an object's name, and subresource is what follows that.
	named, watches bool
	subresource    string
}

// Parameter is one row of an operation's parameters.
type Parameter struct{ Name, Type, Description string }

// Response is one row of an operation's responses. An empty body has no Type.Name.
type Response struct {
	Code, Status string
	Type         TypeName
}

var methods = []string{"get", "post", "put", "patch", "delete", "head", "options"}

// endpoints lists a kind's paths: the collection, the object, its subresources, and last the old forms of watch.
func (d *document) endpoints(k kind, page *types) ([]Endpoint, error) {
	belongs := regexp.MustCompile("^" + regexp.QuoteMeta(k.prefix()) + `(/watch)?(/namespaces/\{namespace\})?/` +
		regexp.QuoteMeta(k.Name) + `(/\{name\})?(?:/([^{].*))?$`)
	var matches [][]string
	for path := range d.Paths {
		if match := belongs.FindStringSubmatch(path); match != nil {
			matches = append(matches, match)
		}
	}
	slices.SortFunc(matches, func(a, b []string) int {
		return cmp.Or(cmp.Compare(a[1], b[1]), cmp.Compare(b[2], a[2]), cmp.Compare(a[0], b[0]))
	})

	var endpoints []Endpoint
	for _, match := range matches {
		endpoint, members := Endpoint{Path: match[0]}, d.Paths[match[0]]
		var shared []parameterSpec
		if members["parameters"] != nil {
			if err := json.Unmarshal(members["parameters"], &shared); err != nil {
				return nil, fmt.Errorf("%s: %w", endpoint.Path, err)
			}
		}
		for _, method := range methods {
			if members[method] == nil {
				continue
			}
			operation := &Operation{
				Method: strings.ToUpper(method), Path: endpoint.Path,
				watches: match[1] != "", named: match[3] != "", subresource: match[4],
			}
			if err := json.Unmarshal(members[method], &operation.spec); err != nil {
				return nil, fmt.Errorf("%s: %w", endpoint.Path, err)
			}
			operation.describe(shared, page)
			endpoint.Operations = append(endpoint.Operations, operation)
		}
		endpoints = append(endpoints, endpoint)
	}
	return endpoints, nil
}

func (o *Operation) describe(shared []parameterSpec, page *types) {
	o.ID, o.Description = page.uniqueID(cmp.Or(o.spec.OperationID, o.Method)), o.spec.Description
	parameters := slices.Concat(shared, o.spec.Parameters)
	slices.SortStableFunc(parameters, func(a, b parameterSpec) int { return cmp.Compare(a.Name, b.Name) })
	for _, spec := range parameters {
		parameter := Parameter{spec.Name, page.resolve(spec.Schema).Type, spec.Description}
		if spec.In == "path" {
			o.PathParameters = append(o.PathParameters, parameter)
		} else {
			o.QueryParameters = append(o.QueryParameters, parameter)
		}
	}
	o.Body, o.BodyTypes = o.spec.RequestBody.typeName(page), slices.Sorted(maps.Keys(o.spec.RequestBody.Content))
	for _, code := range slices.Sorted(maps.Keys(o.spec.Responses)) {
		number, _ := strconv.Atoi(code)
		o.Responses = append(o.Responses, Response{code, http.StatusText(number), o.spec.Responses[code].typeName(page)})
	}
}

// schema gives that of the first media type: they all have the same.
func (c contentSpec) schema() *schema {
	if len(c.Content) == 0 {
		return nil
	}
	return c.Content[slices.Min(slices.Collect(maps.Keys(c.Content)))].Schema
}

func (c contentSpec) typeName(page *types) TypeName {
	if c.schema() == nil {
		return TypeName{}
	}
	return page.name(c.schema(), "body")
}

// schemaOf finds the component of a kind.
func (d *document) schemaOf(wanted groupVersionKind) (*schema, bool) {
	for _, name := range slices.Sorted(maps.Keys(d.Components.Schemas)) {
		if component := d.Components.Schemas[name]; component != nil && slices.Contains(component.Kinds, wanted) {
			return &schema{Ref: "#/components/schemas/" + name}, true
		}
	}
	return nil, false
}
