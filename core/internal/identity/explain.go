package identity

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	matching "k8s.io/kubernetes/pkg/apis/rbac/v1"
	rbacvalidation "k8s.io/kubernetes/pkg/registry/rbac/validation"

	"github.com/kubepen/kubepen/core/internal/explain"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file tells a traced request who has sent it, and which rule has decided.

// ExplanationsPath starts the path of each explanation, which says for itself who may read it.
const ExplanationsPath = "/_kubepen/explanations/"

func describeUser(who user.Info) string {
	return fmt.Sprintf("%s, in the groups %s", who.GetName(), strings.Join(who.GetGroups(), ", "))
}

func tellSender(t *explain.Trace, r *http.Request, hadToken bool, who user.Info, err error) {
	stage := explain.Stage{Kind: explain.Authentication, Name: "Authentication"}
	switch {
	case err != nil && hadToken:
		stage.Notes = []explain.Note{{Text: "The token is unknown, has expired, or is bound to an object that is gone."}}
	case err != nil:
		stage.Notes = []explain.Note{{Text: "The request has no credentials that this cluster accepts."}}
	case who == anonymous:
		stage.Message = "With no credentials, the caller is " + describeUser(who) + "."
	case !hadToken && who == administrator:
		stage.Message = "With no credentials, this cluster takes the caller for " + describeUser(who) + "."
	case hadToken && r.Header.Get("Authorization") == "": // Upstream takes out a token that it accepts.
		stage.Message = "The token is that of " + describeUser(who) + "."
	default:
		stage.Message = "The credentials are those of " + describeUser(who) + "."
	}
	if err == nil {
		t.Caller(who.GetName())
	}
	t.Add(stage, nil, err)
}

func tellImpersonation(t *explain.Trace, sender, who user.Info) {
	t.Excuse()
	t.Caller(who.GetName())
	t.Add(explain.Stage{
		Kind: explain.Authentication, Name: "Impersonation", IsNotable: true, Message: sender.GetName() + " acts as " + describeUser(who) + ".",
	}, nil, nil)
}

// Told is Authorizer for the decisions on a request itself, of which it tells a trace.
var Told told

type told struct{}

func (told) Authorize(ctx context.Context, action authorizer.Attributes) (authorizer.Decision, string, error) {
	decision, reason, err := Authorizer.Authorize(ctx, action)
	t := explain.Of(ctx)
	if t == nil {
		return decision, reason, err
	}
	name, deed := action.GetUser().GetName(), describeAction(action)
	stage := explain.Stage{Kind: explain.Authorization, Name: "Authorization", Message: name + " may " + deed + "."}
	switch {
	case decision != authorizer.DecisionAllow:
		stage.Outcome, stage.Message, stage.Notes = explain.Refused, name+" may not "+deed+".", nearest(ctx, t, action)
		if reason != "" {
			stage.Notes = append(stage.Notes, explain.Note{Text: reason})
		}
	case isIn(action.GetUser(), user.SystemPrivilegedGroup):
		stage.Message += " The group " + user.SystemPrivilegedGroup + " may do anything, and needs no rule."
	case reason == "":
		stage.Message += " The authorization mode AlwaysAllow needs no rule."
	default:
		stage.IsNotable = true
		for _, g := range grantsIn(ctx, t, action, action.GetNamespace()) {
			if len(g.lacks) == 0 && strings.HasSuffix(reason, g.source) {
				stage.Notes = []explain.Note{{Text: g.source + " has this rule.", Rule: g.rule}}
				break
			}
		}
	}
	t.Add(stage, nil, nil)
	return decision, reason, err
}

func resourceOf(action authorizer.Attributes) string {
	return strings.TrimSuffix(action.GetResource()+"/"+action.GetSubresource(), "/")
}

func describeAction(action authorizer.Attributes) string {
	if !action.IsResourceRequest() {
		return action.GetVerb() + " " + action.GetPath()
	}
	text := action.GetVerb() + " " + resourceOf(action)
	if action.GetName() != "" {
		text += fmt.Sprintf(" %q", action.GetName())
	}
	if action.GetAPIGroup() != "" {
		text += " of the API group " + action.GetAPIGroup()
	}
	if action.GetNamespace() == "" {
		return text + " cluster-wide"
	}
	return text + " in the namespace " + action.GetNamespace()
}

// grant is a rule that a user has, and what it lacks to allow an action.
type grant struct {
	source, rule string
	lacks        []string
	// distance orders the rules. One for another resource is further off than one for another verb.
	distance int
}

var grantResolver = rbacvalidation.NewDefaultRuleResolver(roles{}, roles{}, roles{}, roles{})

func grantsIn(ctx context.Context, t *explain.Trace, action authorizer.Attributes, namespace string) (grants []grant) {
	grantResolver.VisitRulesFor(ctx, action.GetUser(), namespace, func(source fmt.Stringer, rule *rbacv1.PolicyRule, _ error) bool {
		if rule == nil || action.IsResourceRequest() == (len(rule.NonResourceURLs) > 0) {
			return true
		}
		g := grant{source: source.String(), rule: describeRule(rule)}
		need := func(has bool, weight int, what, name string) {
			if !has {
				g.lacks, g.distance = append(g.lacks, fmt.Sprintf("the %s %q", what, name)), g.distance+weight
			}
		}
		need(matching.VerbMatches(rule, action.GetVerb()), 2, "verb", action.GetVerb())
		if action.IsResourceRequest() {
			need(matching.APIGroupMatches(rule, action.GetAPIGroup()), 2, "API group", action.GetAPIGroup())
			need(matching.ResourceMatches(rule, resourceOf(action), action.GetSubresource()), 3, "resource", resourceOf(action))
			need(matching.ResourceNameMatches(rule, action.GetName()), 1, "resource name", action.GetName())
		} else {
			need(matching.NonResourceURLMatches(rule, action.GetPath()), 3, "path", action.GetPath())
		}
		grants = append(grants, g)
		return true
	})
	if namespace != "" && slices.ContainsFunc(grants, func(g grant) bool { return strings.HasPrefix(g.source, "RoleBinding") }) {
		t.Shows(rbacv1.Resource("roles"), namespace, "")
		t.Shows(rbacv1.Resource("rolebindings"), namespace, "")
	}
	return grants
}

// The most rules that a refusal names, and the furthest.
const nearestCount, nearestDistance = 3, 4

// nearest returns the user's rules that come closest to allowing an action, here or in another namespace.
func nearest(ctx context.Context, t *explain.Trace, action authorizer.Attributes) (notes []explain.Note) {
	if !slices.Contains(modesOf(ctx), "RBAC") {
		return nil
	}
	seen := []string{action.GetNamespace()}
	for binding := range store.List[*rbacv1.RoleBinding](store.ViewOf(ctx), rbacv1.Resource("rolebindings"), "") {
		if len(notes) == nearestCount || slices.Contains(seen, binding.Namespace) {
			continue
		}
		seen = append(seen, binding.Namespace)
		grants := grantsIn(ctx, nil, action, binding.Namespace)
		if i := slices.IndexFunc(grants, func(g grant) bool { return len(g.lacks) == 0 }); i >= 0 && action.IsResourceRequest() {
			grantsIn(ctx, t, action, binding.Namespace)
			notes = append(notes, explain.Note{Text: grants[i].source + " allows this, but only in the namespace " + binding.Namespace + ".", Rule: grants[i].rule})
		}
	}
	grants := grantsIn(ctx, t, action, action.GetNamespace())
	for distance := 1; distance <= nearestDistance; distance++ {
		for _, g := range grants {
			if g.distance == distance && len(notes) < nearestCount {
				notes = append(notes, explain.Note{Text: g.source + " has this rule, which lacks " + strings.Join(g.lacks, " and ") + ".", Rule: g.rule})
			}
		}
	}
	if len(notes) == 0 {
		notes = []explain.Note{{Text: "No rule that is bound to this user or to their groups comes near."}}
	}
	return notes
}

func describeRule(rule *rbacv1.PolicyRule) string {
	var parts []string
	add := func(name string, values []string) {
		if len(values) > 0 {
			parts = append(parts, name+`: ["`+strings.Join(values, `", "`)+`"]`)
		}
	}
	add("apiGroups", rule.APIGroups)
	add("resources", rule.Resources)
	add("resourceNames", rule.ResourceNames)
	add("nonResourceURLs", rule.NonResourceURLs)
	add("verbs", rule.Verbs)
	return "{" + strings.Join(parts, ", ") + "}"
}
