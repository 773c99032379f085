package identity

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kubernetes/pkg/apis/authentication"
	"k8s.io/kubernetes/pkg/apis/authentication/validation"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/store"
)

// MountedTokenSeconds is the lifetime that a Pod's automatic token asks for. The odd seven seconds mark it,
// and it is then good for a year, for the sake of clients that never read it again.
const MountedTokenSeconds int64 = 3607

const extendedLifetime = 365 * 24 * time.Hour

// TokenRequestKind is the kind of the token subresource's bodies.
var TokenRequestKind = authenticationv1.SchemeGroupVersion.WithKind("TokenRequest")

// Tokens serves a ServiceAccount's token subresource.
type Tokens struct{}

// New returns an empty request.
func (Tokens) New() runtime.Object { return &authentication.TokenRequest{} }

// Destroy has nothing to release.
func (Tokens) Destroy() {}

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps the request's uid, which is a precondition.
func (Tokens) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

// Create answers a TokenRequest for the named account.
func (Tokens) Create(ctx context.Context, name string, object runtime.Object, admit rest.ValidateObjectFunc, _ *metav1.CreateOptions) (runtime.Object, error) {
	asked, namespace, now := object.(*authentication.TokenRequest), request.NamespaceValue(ctx), store.Now(ctx)
	if cmp.Or(asked.Name, name) != name {
		fault := field.Invalid(field.NewPath("metadata", "name"), asked.Name, "must match the service account name if specified")
		return nil, apierrors.NewInvalid(TokenRequestKind.GroupKind(), name, field.ErrorList{fault})
	}
	account, err := find(ctx, "serviceaccount", namespace, name)
	if err != nil {
		return nil, err
	}
	uid := account.GetUID()
	if cmp.Or(asked.UID, uid) != uid {
		return nil, conflict(TokenRequestKind, name, "the UID in the token request (%s) does not match the UID of the service account (%s)", asked.UID, uid)
	}
	asked.Name, asked.Namespace, asked.UID, asked.CreationTimestamp = name, namespace, uid, metav1.NewTime(now)
	spec := &asked.Spec
	if len(spec.Audiences) == 0 {
		spec.Audiences = Audiences(ctx)
	}
	if faults := validation.ValidateTokenRequest(asked); len(faults) > 0 {
		return nil, apierrors.NewInvalid(TokenRequestKind.GroupKind(), "", faults)
	}
	if err := admit(ctx, asked); err != nil {
		return nil, err
	}
	bound := bindings{Namespace: namespace, Account: reference{name, uid}}
	if spec.BoundObjectRef != nil {
		if err := bound.add(ctx, spec.BoundObjectRef); err != nil {
			return nil, err
		}
	}
	flags := host.Of(ctx).Accounts
	if longest := int64(flags.LongestLifetime.Seconds()); longest > 0 && spec.ExpirationSeconds > longest {
		warning.AddWarning(ctx, "", fmt.Sprintf("requested expiration of %d seconds shortened to %d seconds", spec.ExpirationSeconds, longest))
		spec.ExpirationSeconds = longest
	}
	expiry := now.Add(time.Duration(spec.ExpirationSeconds) * time.Second)
	asked.Status.ExpirationTimestamp = metav1.NewTime(expiry)
	isForAPI := len(authenticator.Audiences(spec.Audiences).Intersect(Audiences(ctx))) == len(spec.Audiences)
	if bound.Pod.Name != "" && spec.ExpirationSeconds == MountedTokenSeconds && isForAPI && !flags.NoExtension {
		bound.WarnAfter, expiry = expiry.Unix(), now.Add(extendedLifetime)
	}
	asked.Status.Token, err = sign(ctx, claims{
		Issuer: issuers(ctx)[0], Subject: serviceaccount.MakeUsername(namespace, name), Audiences: spec.Audiences, Kubernetes: bound,
		ID: store.TxOf(ctx).NewUID(), IssuedAt: now.Unix(), NotBefore: now.Unix(), Expiry: expiry.Unix(),
	})
	Restamp(ctx, asked)
	return asked, err
}

// Restamp puts the cluster's time in place of the wall clock's, in an answer that is not stored.
func Restamp(ctx context.Context, answer metav1.Object) {
	now := metav1.NewTime(store.Now(ctx))
	if !answer.GetCreationTimestamp().Time.IsZero() {
		answer.SetCreationTimestamp(now)
	}
	entries := answer.GetManagedFields()
	for i := range entries {
		entries[i].Time = &now
	}
}

func conflict(kind schema.GroupVersionKind, name, format string, args ...any) error {
	return apierrors.NewConflict(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, name, fmt.Errorf(format, args...))
}

// add binds the token to one more object.
func (b *bindings) add(ctx context.Context, to *authentication.BoundObjectReference) error {
	kind := schema.FromAPIVersionAndKind(to.APIVersion, to.Kind)
	slot := map[string]*reference{"Pod": &b.Pod, "Secret": &b.Secret, "Node": &b.Node}[kind.Kind]
	if slot == nil || kind.Group != "" {
		message := "cannot bind token to object of type " + kind.String()
		if to.APIVersion == "admissionregistration.k8s.io/v1" && strings.HasSuffix(kind.Kind, "WebhookConfiguration") {
			message += " (feature gate APIServerWebhookAuthenticationToken is disabled)"
		}
		return apierrors.NewBadRequest(message)
	}
	if to.Name == "" {
		return apierrors.NewBadRequest("Name parameter required.")
	}
	namespace := b.Namespace
	if slot == &b.Node {
		namespace = ""
	}
	object, err := find(ctx, strings.ToLower(kind.Kind), namespace, to.Name)
	if err != nil {
		return err
	}
	*slot = reference{to.Name, object.GetUID()}
	if pod, isPod := object.(*corev1.Pod); isPod {
		if pod.Spec.ServiceAccountName != b.Account.Name {
			return apierrors.NewBadRequest(fmt.Sprintf("cannot bind token for serviceaccount %q to pod running with different serviceaccount name.", b.Account.Name))
		}
		b.Node.Name = pod.Spec.NodeName
		if node, err := find(ctx, "node", "", b.Node.Name); err == nil {
			b.Node.UID = node.GetUID()
		}
	}
	if cmp.Or(to.UID, slot.UID) != slot.UID {
		return conflict(kind, to.Name, "the UID in the bound object reference (%s) does not match the UID in record. The object might have been deleted and then recreated", to.UID)
	}
	return nil
}
