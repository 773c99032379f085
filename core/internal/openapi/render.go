package openapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/apiserver/pkg/endpoints/openapi"
	"k8s.io/kube-openapi/pkg/builder"
	"k8s.io/kube-openapi/pkg/builder3"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/common/restfuladapter"
	"k8s.io/kube-openapi/pkg/handler"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

const v2Models, v3Models = "#/definitions/", "#/components/schemas/"

// draft is all that upstream's builders need to make a document. It is their common.RouteContainer.
type draft struct {
	info       spec.InfoProps
	operations []operation
	// query returns the query parameters for an operation's options.
	query  func(options string) []*restful.Parameter
	models map[string]common.OpenAPIDefinition
}

func (d draft) RootPath() string                   { return "/" }
func (d draft) PathParameters() []common.Parameter { return nil }

func (d draft) Routes() (routes []common.Route) {
	for _, o := range d.operations {
		route := &restful.Route{
			Method: o.method, Path: o.path, Operation: o.id, Doc: o.description, Metadata: o.extensions(),
			Consumes: o.consumes, Produces: o.produces, ReadSample: o.body,
			ParameterDocs: slices.Concat(o.parameters(), d.query(o.options)), ResponseErrors: map[int]restful.ResponseError{},
		}
		for _, code := range o.codes {
			route.ResponseErrors[code] = restful.ResponseError{Code: code, Message: http.StatusText(code), Model: o.result}
		}
		routes = append(routes, &restfuladapter.RouteAdapter{Route: route})
	}
	return routes
}

// parameters returns those that do not come from the operation's options.
func (o operation) parameters() (parameters []*restful.Parameter) {
	for _, variable := range [][2]string{
		{"namespace", "the namespace that holds the objects"}, {"name", "name of the " + o.named}, {"path", "path to the resource"},
	} {
		if strings.Contains(o.path, "{"+variable[0]+"}") {
			parameters = append(parameters, restful.PathParameter(variable[0], variable[1]))
		}
	}
	if o.action != "" && o.action != "connect" {
		parameters = append(parameters, restful.QueryParameter("pretty", "'true' indents the answer. Browsers, curl and wget get that unless they send 'false'."))
	}
	if o.body != "" {
		parameters = append(parameters, restful.BodyParameter("body", "").Required(o.body != deleteOptionsModel))
	}
	return parameters
}

func (d draft) v3(security spec3.SecuritySchemes) (*spec3.OpenAPI, error) {
	return builder3.BuildOpenAPISpecFromRoutes([]common.RouteContainer{d}, &common.OpenAPIV3Config{
		Info:                  &spec.Info{InfoProps: d.info},
		CommonResponses:       map[int]*spec3.Response{http.StatusUnauthorized: {ResponseProps: spec3.ResponseProps{Description: "Unauthorized"}}},
		SecuritySchemes:       security,
		GetOperationIDAndTags: openapi.GetOperationIDAndTags,
		Definitions:           d.models,
	})
}

func (d draft) v2() (*spec.Swagger, error) {
	document, err := builder.BuildOpenAPISpecFromRoutes([]common.RouteContainer{d}, &common.Config{
		Info:                  &spec.Info{InfoProps: d.info},
		ProtocolList:          []string{"https"},
		CommonResponses:       map[int]spec.Response{http.StatusUnauthorized: {ResponseProps: spec.ResponseProps{Description: "Unauthorized"}}},
		GetOperationIDAndTags: openapi.GetOperationIDAndTags,
		GetDefinitions:        func(common.ReferenceCallback) map[string]common.OpenAPIDefinition { return d.models },
	})
	if err != nil {
		return nil, err
	}
	document.Definitions = handler.PruneDefaults(document.Definitions)
	return document, nil
}
