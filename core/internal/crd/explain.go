package crd

import (
	"context"
	"slices"
	"strings"

	v1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/kubepen/kubepen/core/internal/explain"
)

// blame finds the rule behind each fault that the CEL rules have found, which upstream's errors do not name.
type blame struct {
	trace  *explain.Trace
	faults field.ErrorList
}

// The most faults whose rule is looked for.
const blameLimit = 100

// node is a value with its schema. pair leads to the stored value, and is nil if there is none.
type node struct {
	path   *field.Path
	schema *structural.Structural
	value  any
	pair   *common.CorrelatedObject
}

func (n node) old() any {
	if n.pair == nil {
		return nil
	}
	return n.pair.OldValue
}

func (b blame) visit(n node) {
	if n.schema == nil || n.value == nil {
		return
	}
	rules := n.schema.XValidations
	if n.schema.ValueValidation != nil {
		for _, nested := range n.schema.ValueValidation.AllOf {
			rules = slices.Concat(rules, nested.XValidations)
		}
	}
	for _, rule := range rules {
		for _, fault := range b.faults {
			if n.breaks(rule, fault) {
				b.trace.Broken(fault, rule.Rule, n.value, n.old())
			}
		}
	}
	switch value := n.value.(type) {
	case []any:
		for i, item := range value {
			b.visit(node{n.path.Index(i), n.schema.Items, item, n.pair.Index(i)})
		}
	case map[string]any:
		for key, inner := range value {
			if property, isNamed := n.schema.Properties[key]; isNamed {
				b.visit(node{n.path.Child(key), &property, inner, n.pair.Key(key)})
			} else if n.schema.AdditionalProperties != nil {
				b.visit(node{n.path.Key(key), n.schema.AdditionalProperties.Structural, inner, n.pair.Key(key)})
			}
		}
	}
}

// breaks reports whether this rule at this node gives the fault. Rules can share a place and a message, or compute their
// message, so each that could have is run once more by itself.
func (n node) breaks(rule v1.ValidationRule, fault *field.Error) bool {
	isHere := fault.Field == n.path.String() || rule.FieldPath != "" && (n.path == nil || strings.HasPrefix(fault.Field, n.path.String()))
	if !isHere || rule.MessageExpression == "" && !strings.Contains(fault.Detail, strings.TrimSpace(rule.Message)) {
		return false
	}
	alone := *n.schema
	alone.XValidations = v1.ValidationRules{rule}
	validator := cel.NewValidator(&alone, n.path == nil || alone.XEmbeddedResource, celconfig.PerCallLimit)
	validator.Items, validator.Properties, validator.AdditionalProperties, validator.AllOfValidators = nil, nil, nil, nil
	found, _ := validator.Validate(context.Background(), n.path, &alone, n.value, n.old(), celconfig.RuntimeCELCostBudget)
	return len(found) > 0 && found[0].Error() == fault.Error()
}
