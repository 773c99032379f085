package identity

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

// A legacy token is the kind that a Secret holds. It never expires, and is good while the Secret holds it.

const legacyIssuer = "kubernetes/serviceaccount"

type legacyClaims struct {
	Issuer    string    `json:"iss"`
	Namespace string    `json:"kubernetes.io/serviceaccount/namespace"`
	Secret    string    `json:"kubernetes.io/serviceaccount/secret.name"`
	Account   string    `json:"kubernetes.io/serviceaccount/service-account.name"`
	UID       types.UID `json:"kubernetes.io/serviceaccount/service-account.uid"`
	Subject   string    `json:"sub"`
}

// LegacyToken returns the token for an account's Secret.
func LegacyToken(ctx context.Context, account *corev1.ServiceAccount, secret string) (string, error) {
	return sign(ctx, legacyClaims{
		legacyIssuer, account.Namespace, secret, account.Name, account.UID, serviceaccount.MakeUsername(account.Namespace, account.Name),
	})
}

// verifyLegacy takes a token whose signature and audiences have been checked.
func verifyLegacy(ctx context.Context, token string, audiences authenticator.Audiences) (*authenticator.Response, bool, error) {
	c, _ := claimsOf[legacyClaims](strings.Split(token, "."))
	if err := c.check(ctx, token); err != nil {
		return nil, false, err
	}
	return &authenticator.Response{User: serviceaccount.UserInfo(c.Namespace, c.Account, string(c.UID)), Audiences: audiences}, true, nil
}

//nolint:staticcheck // The capitals are the real server's.
func (c legacyClaims) check(ctx context.Context, token string) error {
	switch secret, err := find(ctx, "secret", c.Namespace, c.Secret); {
	case err != nil || secret.GetDeletionTimestamp() != nil:
		return errors.New("Token has been invalidated")
	case string(secret.(*corev1.Secret).Data[corev1.ServiceAccountTokenKey]) != token:
		return errors.New("Token does not match server's copy")
	}
	switch account, err := find(ctx, "serviceaccount", c.Namespace, c.Account); {
	case err != nil:
		return err
	case account.GetDeletionTimestamp() != nil:
		return fmt.Errorf("ServiceAccount %s/%s has been deleted", c.Namespace, c.Account)
	case account.GetUID() != c.UID:
		return fmt.Errorf("ServiceAccount UID (%s) does not match claim (%s)", account.GetUID(), c.UID)
	default:
		return nil
	}
}
