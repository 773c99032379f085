package policies

import (
	"context"
	"encoding/json"
	"errors"
	goruntime "runtime"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/mutation"

	"github.com/kubepen/kubepen/core/internal/limits"
)

// This file bounds how deeply a policy's variables and patches may nest. Package limits says why.

// A variable is evaluated inside the expression that first uses it, which takes some ten of these calls.
const deepestCalls = 2500

var errDeepVariables = errors.New("the policy's variables depend on each other too deeply, which is Kubepen's limit")

// shallowVariables compiles variables that fail where they would otherwise use up the stack.
type shallowVariables struct{ cel.Compiler }

func (c shallowVariables) CompileCELExpression(variable cel.ExpressionAccessor, declared cel.OptionalVariableDeclarations, mode environment.Type) cel.CompilationResult {
	result := c.Compiler.CompileCELExpression(variable, declared, mode)
	result.Program = shallowProgram{result.Program}
	return result
}

type shallowProgram struct{ celgo.Program }

func (p shallowProgram) ContextEval(ctx context.Context, bindings any) (ref.Val, *celgo.EvalDetails, error) {
	if goruntime.Callers(deepestCalls, make([]uintptr, 1)) == 0 {
		return p.Program.ContextEval(ctx, bindings)
	}
	// Upstream reports an error only if it comes with a cost. With nothing bound, no other variable is reached.
	value, details, _ := p.Program.ContextEval(ctx, celgo.NoVars())
	return value, details, errDeepVariables
}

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
