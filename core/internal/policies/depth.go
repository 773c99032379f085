package policies

import (
	"context"
	"encoding/json"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/traits"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/mutation"

	"github.com/kubepen/kubepen/core/internal/limits"
)

// This file holds a policy's patches to the nesting that a client's are held to. Package limits says why.

// shallowPatch is a JSON patch's expression that fails if its copies and moves would nest the object too deeply.
type shallowPatch struct{ cel.MutatingEvaluator }

func (p shallowPatch) ForInput(ctx context.Context, a *admission.VersionedAttributes, request *admissionv1.AdmissionRequest,
	variables cel.OptionalVariableBindings, namespace *corev1.Namespace, budget int64,
) (cel.EvaluationResult, int64, error) {
	result, budget, err := p.MutatingEvaluator.ForInput(ctx, a, request, variables, namespace, budget)
	list, isList := result.EvalResult.(traits.Lister)
	if err != nil || !isList {
		return result, budget, err
	}
	var places []map[string]string
	for items := list.Iterator(); items.HasNext() == types.True; {
		if operation, isOperation := items.Next().(*mutation.JSONPatchVal); isOperation {
			place := map[string]string{"path": operation.Path}
			if operation.From != "" {
				place["from"] = operation.From
			}
			places = append(places, place)
		}
	}
	text, err := json.Marshal(places)
	if err == nil {
		err = limits.Body(string(apitypes.JSONPatchType), text)
	}
	return result, budget, err
}

// checkDepth keeps one patch after another from deepening an object without end.
func checkDepth(patched runtime.Object) error {
	text, err := json.Marshal(patched)
	if err != nil {
		return err
	}
	return limits.JSON(text, limits.Depth)
}
