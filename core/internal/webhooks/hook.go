package webhooks

import (
	"context"
	"slices"
	"sync"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/generic"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/admission/dynamic"
	"github.com/kubepen/kubepen/core/internal/explain"
)

// hook is one admission webhook of a stored configuration.
type hook struct {
	webhook.WebhookAccessor
	criteria dynamic.Criteria
	// conditions is nil if there are none.
	conditions matchconditions.Matcher
}

var (
	mutating = dynamic.NewSource("mutatingwebhookconfigurations", func(c *registration.MutatingWebhookConfiguration) ([]hook, error) {
		return compile(c.Name, c.Webhooks, webhook.NewMutatingWebhookAccessor)
	})
	validating = dynamic.NewSource("validatingwebhookconfigurations", func(c *registration.ValidatingWebhookConfiguration) ([]hook, error) {
		return compile(c.Name, c.Webhooks, webhook.NewValidatingWebhookAccessor)
	})
	conditionCompiler = sync.OnceValue(func() cel.ConditionCompiler {
		return explain.Watched{Compiler: cel.NewCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))}
	})
)

func compile[W any](configuration string, declared []W, access func(uid, configuration string, declared *W) webhook.WebhookAccessor) (hooks []hook, err error) {
	for i := range declared {
		h := hook{WebhookAccessor: access("", configuration, &declared[i])}
		resources := registration.MatchResources{NamespaceSelector: h.GetNamespaceSelector(), ObjectSelector: h.GetObjectSelector(), MatchPolicy: h.GetMatchPolicy()}
		for _, rule := range h.GetRules() {
			resources.ResourceRules = append(resources.ResourceRules, registration.NamedRuleWithOperations{RuleWithOperations: rule})
		}
		if len(resources.ResourceRules) == 0 {
			continue // Unlike a binding, a webhook with no rules is for nothing.
		}
		if h.criteria, err = dynamic.NewCriteria(&resources); err != nil {
			return nil, err
		}
		if conditions := h.GetMatchConditions(); len(conditions) > 0 {
			h.conditions = dynamic.Conditions(conditionCompiler(), conditions, cel.OptionalVariableDeclarations{HasAuthorizer: true}, h.GetFailurePolicy(), "webhook")
		}
		hooks = append(hooks, h)
	}
	return hooks, nil
}

// hooksFor returns the webhooks of the configurations, or none for a request that is exempt from them. That keeps a
// broken webhook from standing in the way of its own repair.
func hooksFor(ctx context.Context, a admission.Attributes, configurations [][]hook) []hook {
	hooks := slices.Concat(configurations...)
	if len(hooks) > 0 && (rules.IsExemptAdmissionConfigurationResource(a) || dynamic.IsReview(a)) {
		tellExempt(ctx, a, hooks)
		return nil
	}
	return hooks
}

// key is unique in a cluster.
func (h hook) key() string {
	return h.GetType() + "/" + h.GetConfigurationName() + "/" + h.GetName()
}

func (h hook) endpoint() Endpoint {
	config := h.GetClientConfig()
	endpoint := Endpoint{URL: ptr.Deref(config.URL, ""), CABundle: config.CABundle, Timeout: time.Duration(*h.GetTimeoutSeconds()) * time.Second}
	if s := config.Service; s != nil {
		endpoint.Service = &Service{s.Namespace, s.Name, ptr.Deref(s.Path, ""), *s.Port}
	}
	return endpoint
}

// callFor returns nil if the webhook is not for this request. convert gives the request in the webhook's version.
func (h hook) callFor(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces,
	convert func(schema.GroupVersionKind) (*admission.VersionedAttributes, error),
) (*call, error) {
	match, miss, err := h.criteria.Match(ctx, a, o)
	if match == nil {
		if trace := explain.Of(ctx); trace != nil {
			trace.Add(h.criteria.Missed(h.stage(trace, a), miss, a), nil, err)
		}
		return nil, err
	}
	versioned, err := convert(match.Kind)
	if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	if h.conditions != nil {
		result := h.conditions.Match(ctx, versioned, nil, dynamic.Authorizer(ctx))
		if result.Error != nil {
			err = apierrors.NewForbidden(a.GetResource().GroupResource(), a.GetName(), result.Error)
		}
		trace := explain.Of(ctx)
		if notes := trace.TakeConditions(); !result.Matches || err != nil {
			if trace != nil {
				trace.Add(dynamic.Unmet(h.stage(trace, a), notes), nil, err)
			}
			return nil, err
		}
	}
	invocation := generic.WebhookInvocation{Webhook: h.WebhookAccessor, Resource: match.Resource, Subresource: a.GetSubresource(), Kind: match.Kind}
	return &call{hook: h, invocation: invocation, request: versioned, occasion: occasionOf(ctx, h, a)}, nil
}
