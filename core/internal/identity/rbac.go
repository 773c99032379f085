// Package identity owns who is asking and what they may do: tokens, certificates, impersonation and RBAC.
package identity

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/request"
	rbacvalidation "k8s.io/kubernetes/pkg/registry/rbac/validation"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac"

	"github.com/kubepen/kubepen/core/internal/store"
)

// These read the roles and bindings of the context's cluster.
var (
	byRoles = rbac.New(roles{}, roles{}, roles{}, roles{})
	// RuleResolver resolves roles for the escalation check.
	RuleResolver = rbacvalidation.NewDefaultRuleResolver(roles{asRequested: true}, roles{}, roles{asRequested: true}, roles{})
)

type roles struct {
	// asRequested reports a missing role under the resource of the request, as the real server's storage does.
	asRequested bool
}

func (r roles) GetRole(ctx context.Context, namespace, name string) (*rbacv1.Role, error) {
	return getRole[*rbacv1.Role](ctx, r, "role", namespace, name)
}

func (r roles) GetClusterRole(ctx context.Context, name string) (*rbacv1.ClusterRole, error) {
	return getRole[*rbacv1.ClusterRole](ctx, r, "clusterrole", "", name)
}

func getRole[T store.Object](ctx context.Context, r roles, singular, namespace, name string) (role T, err error) {
	entry := store.ViewOf(ctx).Get(store.Key{Resource: rbacv1.Resource(singular + "s"), Namespace: namespace, Name: name})
	if entry == nil {
		resource := singular
		if info, isKnown := request.RequestInfoFrom(ctx); isKnown && r.asRequested {
			resource = info.Resource
		}
		return role, apierrors.NewNotFound(rbacv1.Resource(resource), name)
	}
	return entry.Object.(T), nil
}

func (roles) ListRoleBindings(ctx context.Context, namespace string) ([]*rbacv1.RoleBinding, error) {
	return slices.Collect(store.List[*rbacv1.RoleBinding](store.ViewOf(ctx), rbacv1.Resource("rolebindings"), namespace)), nil
}

func (roles) ListClusterRoleBindings(ctx context.Context) ([]*rbacv1.ClusterRoleBinding, error) {
	return slices.Collect(store.List[*rbacv1.ClusterRoleBinding](store.ViewOf(ctx), rbacv1.Resource("clusterrolebindings"), "")), nil
}
