package kinds

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/registry/authentication/selfsubjectreview"
	"k8s.io/kubernetes/pkg/registry/authentication/tokenreview"
	"k8s.io/kubernetes/pkg/registry/authorization/localsubjectaccessreview"
	"k8s.io/kubernetes/pkg/registry/authorization/selfsubjectaccessreview"
	"k8s.io/kubernetes/pkg/registry/authorization/selfsubjectrulesreview"
	"k8s.io/kubernetes/pkg/registry/authorization/subjectaccessreview"
	clusterroles "k8s.io/kubernetes/pkg/registry/rbac/clusterrole/policybased"
	clusterrolebindings "k8s.io/kubernetes/pkg/registry/rbac/clusterrolebinding/policybased"
	roles "k8s.io/kubernetes/pkg/registry/rbac/role/policybased"
	rolebindings "k8s.io/kubernetes/pkg/registry/rbac/rolebinding/policybased"

	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var createOnly = []string{"create"}

// review serves a kind that is answered and not stored.
func review(k *kind) {
	upstream := map[string]reviewer{
		"SelfSubjectReview":        selfsubjectreview.NewREST(),
		"TokenReview":              tokenReviewer{tokenreview.NewREST(nil, nil)},
		"LocalSubjectAccessReview": localsubjectaccessreview.NewREST(identity.Authorizer, scheme.Scheme),
		"SelfSubjectAccessReview":  selfsubjectaccessreview.NewREST(identity.Authorizer, scheme.Scheme),
		"SelfSubjectRulesReview":   selfsubjectrulesreview.NewREST(identity.Authorizer),
		"SubjectAccessReview":      subjectaccessreview.NewREST(identity.Authorizer, scheme.Scheme),
	}[k.Kind.Kind]
	k.Namespaced, k.Verbs = upstream.NamespaceScoped(), createOnly
	serve(k.Resource, onClusterClock{upstream})
}

type reviewer interface {
	rest.Storage
	rest.Scoper
	rest.Creater
}

type onClusterClock struct{ reviewer }

func (r onClusterClock) Create(ctx context.Context, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	answer, err := r.reviewer.Create(ctx, object, admit, options)
	if err == nil {
		identity.Restamp(ctx, answer.(metav1.Object))
	}
	return answer, err
}

// tokenReviewer makes upstream's review anew for each request, since that does not pass its context on.
type tokenReviewer struct{ reviewer }

func (tokenReviewer) Create(ctx context.Context, object runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	return tokenreview.NewREST(identity.Reviewer(ctx), identity.Audiences(ctx)).Create(ctx, object, admit, options)
}

// noEscalation keeps a user from granting what they do not hold.
func noEscalation(k *kind) {
	guarded := map[string]rest.StandardStorage{
		"ClusterRole":        clusterroles.NewStorage(k.storage, identity.Authorizer, identity.RuleResolver),
		"ClusterRoleBinding": clusterrolebindings.NewStorage(k.storage, identity.Authorizer, identity.RuleResolver),
		"Role":               roles.NewStorage(k.storage, identity.Authorizer, identity.RuleResolver),
		"RoleBinding":        rolebindings.NewStorage(k.storage, identity.Authorizer, identity.RuleResolver),
	}[k.Kind.Kind]
	serve(k.Resource, guarded)
}

var accountStrategy = verbs.StrategyFuncs[*api.ServiceAccount]{
	OnCreate:    func(_ context.Context, account *api.ServiceAccount) { keepSecretNames(account) },
	OnUpdate:    func(_ context.Context, account, _ *api.ServiceAccount) { keepSecretNames(account) },
	Check:       check(validation.ValidateServiceAccount),
	CheckUpdate: checkUpdate(validation.ValidateServiceAccountUpdate),
	Warn: func(_ context.Context, account, old *api.ServiceAccount) []string {
		const annotation = "kubernetes.io/enforce-mountable-secrets"
		if !metav1.HasAnnotation(account.ObjectMeta, annotation) || old != nil && metav1.HasAnnotation(old.ObjectMeta, annotation) {
			return nil
		}
		return []string{fmt.Sprintf("metadata.annotations[%s]: deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets", annotation)}
	},
}

// keepSecretNames drops all but the name from each reference to a Secret.
func keepSecretNames(account *api.ServiceAccount) {
	for i := range account.Secrets {
		account.Secrets[i] = api.ObjectReference{Name: account.Secrets[i].Name}
	}
}

func accountHooks(k *kind) {
	serve(k.AddChild("token", identity.TokenRequestKind, createOnly), identity.Tokens{})
}
