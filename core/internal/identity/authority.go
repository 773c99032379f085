package identity

import (
	"context"
	"crypto"
	"crypto/x509"

	"github.com/kubepen/kubepen/core/internal/authority"
	"github.com/kubepen/kubepen/core/internal/store"
)

// authoritySetting is the store setting that holds the cluster's certificate authority, from its first use on.
const authoritySetting = "client-ca"

// Authority returns the certificate and key with which the cluster signs client certificates. The key is random
// under a seed too, since whoever has it is an administrator.
func Authority(ctx context.Context) (*x509.Certificate, crypto.Signer, error) {
	text, err := keep(ctx, authoritySetting, func(*store.Tx) (string, error) {
		made, err := authority.New("kubernetes")
		if err != nil {
			return "", err
		}
		certificate, key, err := made.Encode()
		return string(certificate) + string(key), err
	})
	if err != nil {
		return nil, nil, err
	}
	kept, err := authority.Parse([]byte(text))
	if err != nil {
		return nil, nil, err
	}
	return kept.Certificate, kept.Key, nil
}

// keep returns a setting of the cluster, and makes it if there is none yet.
func keep(ctx context.Context, setting string, create func(*store.Tx) (string, error)) (value string, err error) {
	if value = store.ViewOf(ctx).Setting(setting); value != "" {
		return value, nil
	}
	err = store.Of(ctx).Write(ctx, func(ctx context.Context) (err error) {
		if value = store.ViewOf(ctx).Setting(setting); value == "" {
			value, err = create(store.TxOf(ctx))
			store.TxOf(ctx).SetSetting(setting, value)
		}
		return err
	})
	return value, err
}
