package dynamic

import (
	"context"
	"errors"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/store"
)

// Criteria say which requests a webhook, a policy or a binding is for. Upstream's matchers read namespaces through
// a clientset, so only the one for a single rule is called.
type Criteria struct {
	namespaces, objects labels.Selector
	rules, excluded     []registration.NamedRuleWithOperations
	takesEquivalents    bool
}

// NewCriteria takes defaulted resources, or nil for every request. With no rules they match every resource.
func NewCriteria(resources *registration.MatchResources) (Criteria, error) {
	if resources == nil {
		return Criteria{namespaces: labels.Everything(), objects: labels.Everything()}, nil
	}
	namespaces, namespacesErr := metav1.LabelSelectorAsSelector(resources.NamespaceSelector)
	objects, objectsErr := metav1.LabelSelectorAsSelector(resources.ObjectSelector)
	return Criteria{
		namespaces, objects, resources.ResourceRules, resources.ExcludeResourceRules,
		ptr.Deref(resources.MatchPolicy, registration.Exact) == registration.Equivalent,
	}, errors.Join(namespacesErr, objectsErr)
}

// Match is the version in which a request is to be shown to what it has matched.
type Match struct {
	Resource schema.GroupVersionResource
	Kind     schema.GroupVersionKind
}

// Match returns nil, and what was missed, if the request does not meet the criteria. It fails if it needs a namespace
// that is missing.
func (c Criteria) Match(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) (*Match, Miss, error) {
	match := c.firstMatch(c.rules, a, o)
	if len(c.rules) == 0 {
		match = &Match{a.GetResource(), a.GetKind()}
	}
	switch {
	case match == nil:
		return nil, missedRules, nil
	case c.firstMatch(c.excluded, a, o) != nil:
		return nil, excluded, nil
	case !c.objects.Empty() && !selects(c.objects, a.GetObject()) && !selects(c.objects, a.GetOldObject()):
		return nil, missedObject, nil
	}
	isNamespace := a.GetResource().Resource == "namespaces"
	if c.namespaces.Empty() || a.GetNamespace() == "" && !isNamespace {
		return match, 0, nil
	}
	// A namespace that is being written is judged by the labels that it will have.
	namespace := a.GetObject()
	if !isNamespace || a.GetSubresource() != "" || a.GetOperation() == admission.Delete {
		var err error
		if namespace, err = Namespace(ctx, a); err != nil {
			return nil, 0, err
		}
	}
	if !selects(c.namespaces, namespace) {
		return nil, missedNamespace, nil
	}
	return match, 0, nil
}

// firstMatch prefers any rule for the request's own version to a rule for an equivalent one.
func (c Criteria) firstMatch(candidates []registration.NamedRuleWithOperations, a admission.Attributes, o admission.ObjectInterfaces) *Match {
	if slices.ContainsFunc(candidates, func(rule registration.NamedRuleWithOperations) bool { return covers(rule, a) }) {
		return &Match{a.GetResource(), a.GetKind()}
	}
	if !c.takesEquivalents || len(candidates) == 0 {
		return nil
	}
	mapper := o.GetEquivalentResourceMapper()
	equivalents := mapper.EquivalentResourcesFor(a.GetResource(), a.GetSubresource())
	for _, rule := range candidates {
		for _, resource := range equivalents {
			if covers(rule, inVersion{a, resource}) {
				return &Match{resource, mapper.KindFor(resource, a.GetSubresource())}
			}
		}
	}
	return nil
}

func covers(rule registration.NamedRuleWithOperations, a admission.Attributes) bool {
	matcher := rules.Matcher{Rule: rule.RuleWithOperations, Attr: a}
	return matcher.Matches() && (len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, a.GetName()))
}

// inVersion is a request as if it had come through an equivalent resource.
type inVersion struct {
	admission.Attributes
	resource schema.GroupVersionResource
}

func (v inVersion) GetResource() schema.GroupVersionResource { return v.resource }

func selects(selector labels.Selector, object runtime.Object) bool {
	labelled, hasLabels := object.(metav1.Object)
	return hasLabels && selector.Matches(labels.Set(labelled.GetLabels()))
}

// Namespace returns the stored namespace of a request, or NotFound.
func Namespace(ctx context.Context, a admission.Attributes) (*corev1.Namespace, error) {
	namespaces := corev1.Resource("namespaces")
	if namespace := store.Get[*corev1.Namespace](store.ViewOf(ctx), namespaces, "", a.GetNamespace()); namespace != nil {
		return namespace, nil
	}
	return nil, apierrors.NewNotFound(namespaces, a.GetNamespace())
}

// Conditions compiles match conditions, or returns nil if there are none. owner is "webhook" or "policy".
func Conditions(compiler cel.ConditionCompiler, conditions []registration.MatchCondition, variables cel.OptionalVariableDeclarations,
	onError *registration.FailurePolicyType, owner string,
) matchconditions.Matcher {
	if len(conditions) == 0 {
		return nil
	}
	var expressions []cel.ExpressionAccessor
	for i := range conditions {
		expressions = append(expressions, (*matchconditions.MatchCondition)(&conditions[i]))
	}
	// The names only label metrics, which would keep each one for as long as the process lives.
	return matchconditions.NewMatcher(compiler.CompileCondition(expressions, variables, environment.StoredExpressions), onError, owner, "", "")
}
