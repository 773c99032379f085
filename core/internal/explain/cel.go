package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/validation/field"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// Watched is a compiler whose conditions and variables tell a traced request what they come to.
type Watched struct{ admissioncel.Compiler }

// CompileCELExpression compiles a policy's variable, or a part of a condition.
func (w Watched) CompileCELExpression(source admissioncel.ExpressionAccessor, declared admissioncel.OptionalVariableDeclarations, mode environment.Type) admissioncel.CompilationResult {
	result := w.Compiler.CompileCELExpression(source, declared, mode)
	if result.Program != nil {
		result.Program = program{result.Program, source, false}
	}
	return result
}

// CompileCondition compiles match conditions, validations or their messages.
func (w Watched) CompileCondition(sources []admissioncel.ExpressionAccessor, declared admissioncel.OptionalVariableDeclarations, mode environment.Type) admissioncel.ConditionEvaluator {
	results := make([]admissioncel.CompilationResult, len(sources))
	for i, source := range sources {
		if source == nil {
			continue
		}
		results[i] = w.Compiler.CompileCELExpression(source, declared, mode)
		if results[i].Program != nil && results[i].OutputType.IsExactType(cel.BoolType) {
			results[i].Program = program{results[i].Program, source, true}
		}
	}
	return admissioncel.NewCondition(results)
}

type program struct {
	cel.Program
	source admissioncel.ExpressionAccessor
	isRule bool
}

func (p program) ContextEval(ctx context.Context, bindings any) (ref.Val, *cel.EvalDetails, error) {
	result, details, err := p.Program.ContextEval(ctx, bindings)
	t := Of(ctx)
	if t == nil {
		return result, details, err
	}
	defer t.lock()()
	name := ""
	if named, ok := p.source.(interface{ GetName() string }); ok {
		name = named.GetName()
	}
	if activation, ok := bindings.(interpreter.Activation); ok && p.isRule {
		t.evaluated(p.source.GetExpression(), activation, result, err)
	} else if err == nil {
		if t.variables == nil {
			t.variables = map[string]ref.Val{}
		}
		t.variables[name] = result
	}
	return result, details, err
}

func (t *Trace) evaluated(rule string, activation interpreter.Activation, result ref.Val, err error) {
	note := Note{Text: "This is true.", Rule: strings.TrimSpace(rule)}
	if err != nil {
		note.Text = "This has failed: " + t.quote(Policy, err.Error())
	} else if result != types.True {
		note.Text = "This is false."
	}
	if err != nil || result != types.True {
		note.Values = t.valuesIn(rule, func(root string) any {
			switch root {
			case "variables":
				// To read one from the activation would evaluate it, at the cost of the request's budget.
				return t.variables
			case "namespaceObject":
				t.shows(namespaces, t.current.Load().Namespace, t.current.Load().Namespace)
			case "authorizer":
				return unknown
			}
			if value, isBound := activation.ResolveName(root); isBound {
				return value
			}
			return unknown
		})
	}
	t.conditions = append(t.conditions, note)
}

// TakeConditions returns a note for each condition that was evaluated since the last call and is not true, or else for all.
func (t *Trace) TakeConditions() (notes []Note) {
	if t == nil {
		return nil
	}
	defer t.lock()()
	isTrue := func(note Note) bool { return note.Text == "This is true." }
	notes = slices.DeleteFunc(slices.Clone(t.conditions), isTrue)
	if len(notes) == 0 {
		notes = t.conditions
	}
	t.conditions, t.variables = nil, nil
	return notes
}

// Broken notes the rule of a definition that has found a fault, and the values that it was given. old may be nil.
func (t *Trace) Broken(fault *field.Error, rule string, self, old any) {
	defer t.lock()()
	if t.broken == nil {
		t.broken = map[string]Note{}
	}
	t.broken[fault.Field+fault.ErrorBody()] = Note{Rule: strings.TrimSpace(rule), Values: t.valuesIn(rule, func(root string) any {
		switch root {
		case "self":
			return self
		case "oldSelf":
			return old
		}
		return unknown
	})}
}

// The most bytes of a value's text.
const valueLimit = 300

// valuesIn gives the value of each field that an expression names. root gives a variable's value, or unknown.
func (t *Trace) valuesIn(expression string, root func(name string) any) (values []Value) {
	for _, read := range readsOf(expression) {
		start := root(read[0].(string))
		if start == unknown {
			continue
		}
		text := "(hidden)"
		if read.isPlain() || !t.isSecret && !t.readsSecret {
			text = read.textFrom(start)
		}
		if len(text) > valueLimit {
			text = fmt.Sprintf("%s… (%d bytes)", strings.ToValidUTF8(text[:valueLimit], ""), len(text))
		}
		values = append(values, Value{read.String(), text})
	}
	return values
}
