package openapi

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/emicklei/go-restful/v3"
	"k8s.io/kube-openapi/pkg/common"

	"github.com/kubepen/kubepen/core/internal/store"
)

// A definition's document borrows its parameters and its shared models, such as ObjectMeta, from a built-in
// one. That keeps their descriptions out of the WebAssembly.
const (
	lender        = "apis/apps/v1"
	lenderPath    = "/" + lender + "/namespaces/{namespace}/deployments"
	lentListModel = "io.k8s.api.apps.v1.ReplicaSetList"
	scaleModel    = "io.k8s.api.autoscaling.v1.Scale"
)

type loan struct {
	parameters map[string][]*restful.Parameter
	models     map[string]common.OpenAPIDefinition
}

func (l loan) query(options string) []*restful.Parameter { return l.parameters[options] }

// lentOperation is as much of an operation as is borrowed.
type lentOperation struct {
	Parameters []struct {
		Name, Description string
		Schema            struct{ Type string }
	}
}

func (o lentOperation) query() (parameters []*restful.Parameter) {
	for _, p := range o.Parameters {
		parameters = append(parameters, restful.QueryParameter(p.Name, p.Description).DataType(p.Schema.Type))
	}
	return parameters
}

func (a Assets) read(ctx context.Context, path string, into any) error {
	text, err := a.builtInDocument(ctx, path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

var borrowed store.Memo

func (a Assets) borrow(ctx context.Context) (loan, error) {
	return store.Remember(&borrowed, nil, func() (loan, error) {
		var document struct {
			Paths      map[string]struct{ Get, Post, Put, Patch, Delete lentOperation }
			Components struct{ Schemas map[string]json.RawMessage }
		}
		if err := a.read(ctx, v3Path+"/"+lender, &document); err != nil {
			return loan{}, err
		}
		collection, item := document.Paths[lenderPath], document.Paths[lenderPath+"/{name}"]
		lent := loan{models: map[string]common.OpenAPIDefinition{}, parameters: map[string][]*restful.Parameter{
			"ListOptions": collection.Get.query(), "CreateOptions": collection.Post.query(),
			"UpdateOptions": item.Put.query(), "PatchOptions": item.Patch.query(), "DeleteOptions": item.Delete.query(),
			"GetOptions": slices.DeleteFunc(collection.Get.query(), func(p *restful.Parameter) bool { return p.Data().Name != "resourceVersion" }),
		}}
		reference := regexp.MustCompile(`"` + v3Models + `([^"]+)"`)
		for name, text := range document.Components.Schemas {
			if !strings.HasPrefix(name, metaModels) && !strings.HasPrefix(name, scaleModel) && name != lentListModel {
				continue
			}
			var model common.OpenAPIDefinition
			if err := model.Schema.UnmarshalJSON(text); err != nil {
				return loan{}, fmt.Errorf("reading %s: %w", name, err)
			}
			for _, match := range reference.FindAllSubmatch(text, -1) {
				model.Dependencies = append(model.Dependencies, string(match[1]))
			}
			lent.models[name] = model
		}
		return lent, nil
	})
}
