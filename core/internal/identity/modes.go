package identity

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/kubepen/kubepen/core/internal/host"
)

// Authorizer allows the group system:masters everything, and asks the cluster's authorization modes
// about everyone else. It also lists a user's rules.
var Authorizer modes

type modes struct{}

func modesOf(ctx context.Context) []string {
	if named := host.Of(ctx).AuthorizationModes; len(named) > 0 {
		return named
	}
	return []string{"RBAC"}
}

func isIn(who user.Info, group string) bool {
	return who != nil && slices.Contains(who.GetGroups(), group)
}

// Authorize returns no error: RBAC reports a missing role in its reason.
func (modes) Authorize(ctx context.Context, action authorizer.Attributes) (authorizer.Decision, string, error) {
	if isIn(action.GetUser(), user.SystemPrivilegedGroup) {
		return authorizer.DecisionAllow, "", nil
	}
	var reasons []string
	for _, mode := range modesOf(ctx) {
		decision, reason := authorizer.DecisionNoOpinion, ""
		switch mode {
		case "RBAC":
			decision, reason, _ = byRoles.Authorize(ctx, action)
		case "AlwaysAllow":
			decision = authorizer.DecisionAllow
		case "AlwaysDeny":
			reason = "Everything is forbidden."
		case "Node":
			if isIn(action.GetUser(), user.NodesGroup) {
				reason = "Kubepen does not simulate the Node authorizer, so a node has only what RBAC grants it"
			}
		}
		if decision == authorizer.DecisionAllow {
			return decision, reason, nil
		}
		if reason != "" {
			reasons = append(reasons, strings.ToLower(mode)+": "+reason)
		}
	}
	return authorizer.DecisionNoOpinion, strings.Join(reasons, "\n"), nil
}

// RulesFor joins what each mode grants.
func (modes) RulesFor(ctx context.Context, who user.Info, namespace string) (resources []authorizer.ResourceRuleInfo, paths []authorizer.NonResourceRuleInfo, isIncomplete bool, err error) {
	if slices.Contains(modesOf(ctx), "RBAC") {
		resources, paths, isIncomplete, err = byRoles.RulesFor(ctx, who, namespace)
	}
	if slices.Contains(modesOf(ctx), "AlwaysAllow") {
		all := []string{"*"}
		resources = append(resources, &authorizer.DefaultResourceRuleInfo{Verbs: all, APIGroups: all, Resources: all})
		paths = append(paths, &authorizer.DefaultNonResourceRuleInfo{Verbs: all, NonResourceURLs: all})
	}
	return resources, paths, isIncomplete, err
}
