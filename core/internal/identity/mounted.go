package identity

import (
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

// PodToken signs the token that a kubelet would have been given for a projected volume at some time.
// It uses no transaction, so a signature is paid for only when a container reads its token.
type PodToken func(projection *corev1.ServiceAccountTokenProjection, issued time.Time) (string, error)

// TokensOf returns the signer of a Pod's tokens, or NotFound if its service account is missing.
func TokensOf(ctx context.Context, pod *corev1.Pod, node types.UID) (PodToken, error) {
	account, err := find(ctx, "serviceaccount", pod.Namespace, pod.Spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	flags, secret := &host.Of(ctx).Accounts, ""
	if flags.SigningKey == nil {
		if secret, err = ownSecret(ctx); err != nil {
			return nil, err
		}
	}
	bound := bindings{
		Namespace: pod.Namespace, Account: reference{account.GetName(), account.GetUID()},
		Pod: reference{pod.Name, pod.UID}, Node: reference{pod.Spec.NodeName, node},
	}
	cluster := store.Of(ctx)
	return func(projection *corev1.ServiceAccountTokenProjection, issued time.Time) (_ string, err error) {
		ctx := cluster.Bind(context.Background())
		c := claims{
			Issuer: issuers(ctx)[0], Subject: serviceaccount.MakeUsername(bound.Namespace, bound.Account.Name), Audiences: Audiences(ctx),
			Kubernetes: bound, IssuedAt: issued.Unix(), NotBefore: issued.Unix(),
			ID: types.UID(uuid.NewSHA1(uuid.Nil, fmt.Append(nil, bound.Pod.UID, projection.Path, projection.Audience, issued.Unix())).String()),
		}
		isForAPI := projection.Audience == "" || c.Audiences.Has(projection.Audience)
		if projection.Audience != "" {
			c.Audiences = []string{projection.Audience}
		}
		seconds := PodTokenSeconds(ctx, projection)
		if c.Expiry = issued.Unix() + seconds; seconds == MountedTokenSeconds && isForAPI && !flags.NoExtension {
			c.Kubernetes.WarnAfter, c.Expiry = c.Expiry, issued.Add(extendedLifetime).Unix()
		}
		key := flags.SigningKey
		if key == nil {
			if key, err = deriveKey(secret); err != nil {
				return "", err
			}
		}
		return signWith(key, c)
	}, nil
}

// PodTokenSeconds returns how long the kubelet is told that a projected token lasts.
func PodTokenSeconds(ctx context.Context, projection *corev1.ServiceAccountTokenProjection) int64 {
	seconds := ptr.Deref(projection.ExpirationSeconds, 3600)
	if longest := int64(host.Of(ctx).Accounts.LongestLifetime.Seconds()); longest > 0 {
		return min(seconds, longest)
	}
	return seconds
}
