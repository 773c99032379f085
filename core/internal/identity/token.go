package identity

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/kubepen/kubepen/core/internal/store"
)

// leeway is how long a token outlives its expiry, or the time at which its object was to be deleted.
const leeway = time.Minute

// claims are those of the real server's JWTs.
type claims struct {
	Audiences  authenticator.Audiences `json:"aud"`
	Expiry     int64                   `json:"exp"`
	IssuedAt   int64                   `json:"iat"`
	Issuer     string                  `json:"iss"`
	ID         types.UID               `json:"jti"`
	Kubernetes bindings                `json:"kubernetes.io"`
	NotBefore  int64                   `json:"nbf"`
	Subject    string                  `json:"sub"`
}

// bindings is the objects that a token dies with. A Pod's Node is only there for information.
type bindings struct {
	Namespace string    `json:"namespace"`
	Node      reference `json:"node,omitzero"`
	Pod       reference `json:"pod,omitzero"`
	Secret    reference `json:"secret,omitzero"`
	Account   reference `json:"serviceaccount"`
	WarnAfter int64     `json:"warnafter,omitempty"`
}

type reference struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid,omitempty"`
}

// verify returns no error for a token that does not even claim to be a service account's.
func verify(ctx context.Context, token string, wanted authenticator.Audiences) (*authenticator.Response, bool, error) {
	parts := strings.SplitN(token, ".", 3)
	c, isJWT := claimsOf[claims](parts)
	if c.Issuer == legacyIssuer {
		c.Audiences = Audiences(ctx)
	}
	if !isJWT || c.Issuer != legacyIssuer && !slices.Contains(issuers(ctx), c.Issuer) {
		return nil, false, nil
	}
	if !isSigned(ctx, parts[0]+"."+parts[1], parts[2]) {
		return nil, false, errors.New("go-jose/go-jose: error in cryptographic primitive") // The real server's words.
	}
	shared, now := c.Audiences.Intersect(wanted), store.Now(ctx)
	switch {
	case len(shared) == 0:
		return nil, false, fmt.Errorf("token audiences %q is invalid for the target audiences %q", c.Audiences, wanted)
	case c.Issuer == legacyIssuer:
		return verifyLegacy(ctx, token, shared)
	case now.Add(leeway).Before(time.Unix(c.NotBefore, 0)):
		return nil, false, errors.New("service account token is not valid yet")
	case now.Add(-leeway).After(time.Unix(c.Expiry, 0)):
		return nil, false, errors.New("service account token has expired")
	}
	bound := c.Kubernetes
	if err := bound.check(ctx); err != nil {
		return nil, false, err
	}
	info := serviceaccount.ServiceAccountInfo{
		Namespace: bound.Namespace, Name: bound.Account.Name, UID: string(bound.Account.UID), CredentialID: "JTI=" + string(c.ID),
		PodName: bound.Pod.Name, PodUID: string(bound.Pod.UID), NodeName: bound.Node.Name, NodeUID: string(bound.Node.UID),
	}
	return &authenticator.Response{User: info.UserInfo(), Audiences: shared}, true, nil
}

func claimsOf[Claims any](parts []string) (c Claims, isJWT bool) {
	if len(parts) != 3 {
		return c, false
	}
	payload, err := encoding.DecodeString(parts[1])
	isJWT = err == nil && json.Unmarshal(payload, &c) == nil
	return c, isJWT
}

// find returns an object of the core group, or NotFound.
func find(ctx context.Context, singular, namespace, name string) (store.Object, error) {
	resource := corev1.Resource(singular + "s")
	entry := store.ViewOf(ctx).Get(store.Key{Resource: resource, Namespace: namespace, Name: name})
	if entry == nil {
		return nil, apierrors.NewNotFound(resource, name)
	}
	return entry.Object, nil
}

func isOverdue(ctx context.Context, object store.Object) bool {
	deleted := object.GetDeletionTimestamp()
	return deleted != nil && deleted.Add(leeway).Before(store.Now(ctx))
}

func (b bindings) check(ctx context.Context) error {
	switch account, err := find(ctx, "serviceaccount", b.Namespace, b.Account.Name); {
	case err != nil:
		return err
	case account.GetUID() != b.Account.UID:
		return fmt.Errorf("service account UID (%s) does not match claim (%s)", account.GetUID(), b.Account.UID)
	case isOverdue(ctx, account):
		return fmt.Errorf("service account %s/%s has been deleted", b.Namespace, b.Account.Name)
	}
	if b.Pod.Name != "" {
		return b.Pod.check(ctx, "pod", b.Namespace)
	}
	return cmp.Or(b.Secret.check(ctx, "secret", b.Namespace), b.Node.check(ctx, "node", ""))
}

func (r reference) check(ctx context.Context, singular, namespace string) error {
	if r.Name == "" {
		return nil
	}
	object, err := find(ctx, singular, namespace, r.Name)
	if err == nil && object.GetUID() != r.UID {
		return fmt.Errorf("%s UID (%s) does not match service account %[1]s ref claim (%[3]s)", singular, object.GetUID(), r.UID)
	}
	if err != nil || isOverdue(ctx, object) {
		return errors.New("service account token has been invalidated")
	}
	return nil
}
