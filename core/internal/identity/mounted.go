package identity

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/store"
)

// EnsureKey gives the cluster its key for tokens, if it needs one, and returns the secret of that.
func EnsureKey(ctx context.Context) (secret string, err error) {
	if host.Of(ctx).Accounts.SigningKey != nil {
		return "", nil
	}
	return ownSecret(ctx)
}

// Mount is a token in one of a Pod's volumes.
type Mount struct {
	Pod           *corev1.Pod
	Account, Node types.UID
	*corev1.ServiceAccountTokenProjection
}

// Sign returns the token that a kubelet would have been given at some time. It writes nothing, so it can be put off
// until a container reads the token. The secret is EnsureKey's, for as long as that is not committed.
func (m Mount) Sign(ctx context.Context, secret string, issued time.Time) (_ string, err error) {
	pod, flags := m.Pod, &host.Of(ctx).Accounts
	c := claims{
		Issuer: issuers(ctx)[0], Subject: serviceaccount.MakeUsername(pod.Namespace, pod.Spec.ServiceAccountName), Audiences: Audiences(ctx),
		Kubernetes: bindings{
			Namespace: pod.Namespace, Account: reference{pod.Spec.ServiceAccountName, m.Account},
			Pod: reference{pod.Name, pod.UID}, Node: reference{pod.Spec.NodeName, m.Node},
		},
		IssuedAt: issued.Unix(), NotBefore: issued.Unix(),
		ID: types.UID(uuid.NewSHA1(uuid.Nil, fmt.Append(nil, pod.UID, m.Path, m.Audience, issued.Unix())).String()),
	}
	isForAPI := m.Audience == "" || c.Audiences.Has(m.Audience)
	if m.Audience != "" {
		c.Audiences = []string{m.Audience}
	}
	seconds := m.Seconds(ctx)
	if c.Expiry = issued.Unix() + seconds; seconds == MountedTokenSeconds && isForAPI && !flags.NoExtension {
		c.Kubernetes.WarnAfter, c.Expiry = c.Expiry, issued.Add(extendedLifetime).Unix()
	}
	key := flags.SigningKey
	if key == nil {
		if key, err = deriveKey(cmp.Or(store.ViewOf(ctx).Setting(secretSetting), secret)); err != nil {
			return "", err
		}
	}
	return signWith(key, c)
}

// Seconds returns how long the kubelet is told that the token lasts.
func (m Mount) Seconds(ctx context.Context) int64 {
	seconds := ptr.Deref(m.ExpirationSeconds, 3600)
	if longest := int64(host.Of(ctx).Accounts.LongestLifetime.Seconds()); longest > 0 {
		return min(seconds, longest)
	}
	return seconds
}
