package kinds

import (
	"context"
	"crypto/tls"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/kubepen/kubepen/core/internal/verbs"
)

var configMapRules = verbs.Rules[*api.ConfigMap]{
	Check:       check(validation.ValidateConfigMap),
	CheckUpdate: checkUpdate(validation.ValidateConfigMapUpdate),
}

var secretRules = verbs.Rules[*api.Secret]{
	Check:       check(validation.ValidateSecret),
	CheckUpdate: checkUpdate(validation.ValidateSecretUpdate),
	Warn: func(_ context.Context, secret, _ *api.Secret) []string {
		if secret.Type != api.SecretTypeTLS {
			return nil
		}
		if _, err := tls.X509KeyPair(secret.Data[api.TLSCertKey], secret.Data[api.TLSPrivateKeyKey]); err != nil {
			return []string{err.Error()}
		}
		return nil
	},
}

func secretHooks(k *kind) {
	k.storage.Fields = selectable(func(secret *corev1.Secret) fields.Set { return fields.Set{"type": string(secret.Type)} })
}
