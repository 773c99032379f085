// Package identity owns who is asking and what they may do: tokens, impersonation and RBAC.
package identity

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	rbacvalidation "k8s.io/kubernetes/pkg/registry/rbac/validation"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac"

	"github.com/kubepen/kubepen/core/internal/store"
)

// These read the roles and bindings of the context's cluster.
var (
	// Authorizer allows the group system:masters everything, and asks RBAC about everyone else.
	Authorizer authorizer.UnconditionalAuthorizer = privileged{}
	// RBAC also lists a user's rules.
	RBAC = rbac.New(roles{}, roles{}, roles{}, roles{})
	// Rules resolves roles for the escalation check.
	Rules = rbacvalidation.NewDefaultRuleResolver(roles{}, roles{}, roles{}, roles{})
)

type privileged struct{}

func (privileged) Authorize(ctx context.Context, attributes authorizer.Attributes) (authorizer.Decision, string, error) {
	if who := attributes.GetUser(); who != nil && slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
		return authorizer.DecisionAllow, "", nil
	}
	return RBAC.Authorize(ctx, attributes)
}

type roles struct{}

func (roles) GetRole(ctx context.Context, namespace, name string) (*rbacv1.Role, error) {
	return getRole[*rbacv1.Role](ctx, "role", namespace, name)
}

func (roles) GetClusterRole(ctx context.Context, name string) (*rbacv1.ClusterRole, error) {
	return getRole[*rbacv1.ClusterRole](ctx, "clusterrole", "", name)
}

func getRole[T store.Object](ctx context.Context, singular, namespace, name string) (role T, err error) {
	entry := store.ViewOf(ctx).Get(store.Key{Resource: rbacv1.Resource(singular + "s"), Namespace: namespace, Name: name})
	if entry == nil {
		return role, apierrors.NewNotFound(schema.GroupResource{Group: rbacv1.GroupName, Resource: singular}, name)
	}
	return entry.Object.(T), nil
}

func (roles) ListRoleBindings(ctx context.Context, namespace string) ([]*rbacv1.RoleBinding, error) {
	return slices.Collect(store.List[*rbacv1.RoleBinding](store.ViewOf(ctx), rbacv1.Resource("rolebindings"), namespace)), nil
}

func (roles) ListClusterRoleBindings(ctx context.Context) ([]*rbacv1.ClusterRoleBinding, error) {
	return slices.Collect(store.List[*rbacv1.ClusterRoleBinding](store.ViewOf(ctx), rbacv1.Resource("clusterrolebindings"), "")), nil
}
