package accounting

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/store"
)

// tokens fills the Secrets that ask for an account's token. It has no service account, since upstream's must run
// before any can be used.
func tokens() loop.Controller {
	byAccount := loop.Index[store.Key]{}
	accountOf := func(secret *corev1.Secret) []store.Key {
		if secret.Type != corev1.SecretTypeServiceAccountToken {
			return nil
		}
		return []store.Key{loop.Key[*corev1.ServiceAccount](secret.Namespace, secret.Annotations[corev1.ServiceAccountNameKey])}
	}
	// gone holds the accounts that still list a token Secret that was deleted, under the Secret's key.
	gone := map[store.Key]string{}
	onSecret := loop.OnChange(func(q loop.Queue, before, after *corev1.Secret) {
		secret := cmp.Or(after, before)
		key := loop.Key[*corev1.Secret](secret.Namespace, secret.Name)
		delete(gone, key)
		for _, owner := range accountOf(secret) {
			account := loop.Get[*corev1.ServiceAccount](q, owner.Namespace, owner.Name)
			if q.Add(key); after == nil && account != nil && serviceaccount.IsServiceAccountToken(secret, account) && lists(account, secret.Name) {
				gone[key] = account.Name
			}
		}
	})
	onAccount := loop.OnChange(func(q loop.Queue, before, after *corev1.ServiceAccount) {
		if before == nil {
			return
		}
		for _, listed := range before.Secrets {
			if key := loop.Key[*corev1.Secret](before.Namespace, listed.Name); gone[key] == before.Name && (after == nil || !lists(after, listed.Name)) {
				delete(gone, key)
			}
		}
		for _, secret := range byAccount[loop.Key[*corev1.ServiceAccount](before.Namespace, before.Name)] {
			q.Add(secret.Key)
		}
	})
	return loop.Controller{Component: "tokens-controller", Notices: []loop.Notice{loop.Track(byAccount, accountOf), onSecret, onAccount}, Sync: func(r *loop.Run, key store.Key) error {
		if secret := loop.Get[*corev1.Secret](r, key.Namespace, key.Name); secret != nil && accountOf(secret) != nil {
			return fillToken(r, secret)
		}
		return unlist(r, loop.Get[*corev1.ServiceAccount](r, key.Namespace, gone[key]), key.Name)
	}}
}

func lists(account *corev1.ServiceAccount, secret string) bool {
	return slices.ContainsFunc(account.Secrets, func(listed corev1.ObjectReference) bool { return listed.Name == secret })
}

func unlist(r *loop.Run, old *corev1.ServiceAccount, secret string) error {
	if old == nil {
		return nil
	}
	account := old.DeepCopy()
	account.Secrets = slices.DeleteFunc(account.Secrets, func(listed corev1.ObjectReference) bool { return listed.Name == secret })
	_, err := loop.Update(r, old, account)
	return err
}

func fillToken(r *loop.Run, old *corev1.Secret) error {
	account := loop.Get[*corev1.ServiceAccount](r, old.Namespace, old.Annotations[corev1.ServiceAccountNameKey])
	if account == nil || !serviceaccount.IsServiceAccountToken(old, account) {
		return r.DeleteWith(old, metav1.DeleteOptions{})
	}
	secret := old.DeepCopy()
	secret.Data = map[string][]byte{}
	maps.Copy(secret.Data, old.Data)
	secret.Data[corev1.ServiceAccountRootCAKey] = []byte(rootCertificate)
	if len(secret.Data[corev1.ServiceAccountNamespaceKey]) == 0 {
		secret.Data[corev1.ServiceAccountNamespaceKey] = []byte(secret.Namespace)
	}
	if len(secret.Data[corev1.ServiceAccountTokenKey]) == 0 {
		token, err := identity.LegacyToken(r, account, secret.Name)
		if err != nil {
			return err
		}
		secret.Data[corev1.ServiceAccountTokenKey] = []byte(token)
	}
	if !maps.EqualFunc(secret.Data, old.Data, bytes.Equal) {
		secret.Annotations[corev1.ServiceAccountUIDKey] = string(account.UID)
	}
	_, err := loop.Update(r, old, secret)
	return err
}
