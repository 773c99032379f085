package kinds

import (
	"context"
	"crypto/tls"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"

	"github.com/kubepen/kubepen/core/internal/limits"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var configMapStrategy = verbs.StrategyFuncs[*api.ConfigMap]{
	Check:       check(validation.ValidateConfigMap),
	CheckUpdate: checkUpdate(validation.ValidateConfigMapUpdate),
}

var secretStrategy = verbs.StrategyFuncs[*api.Secret]{
	Check: func(_ context.Context, secret *api.Secret) field.ErrorList {
		if faults := checkRegistryDepth(secret); faults != nil {
			return faults
		}
		return validation.ValidateSecret(secret)
	},
	CheckUpdate: func(_ context.Context, secret, old *api.Secret) field.ErrorList {
		if faults := checkRegistryDepth(secret); faults != nil {
			return faults
		}
		return validation.ValidateSecretUpdate(secret, old)
	},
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

var registryKeys = map[api.SecretType]string{
	api.SecretTypeDockercfg: api.DockerConfigKey, api.SecretTypeDockerConfigJSON: api.DockerConfigJSONKey,
}

// checkRegistryDepth comes before upstream's validation, which decodes the JSON in a registry's Secret.
func checkRegistryDepth(secret *api.Secret) field.ErrorList {
	if key, ok := registryKeys[secret.Type]; ok {
		if err := limits.JSON(secret.Data[key], limits.Depth); err != nil {
			return field.ErrorList{field.Invalid(field.NewPath("data").Key(key), field.OmitValueType{}, err.Error())}
		}
	}
	return nil
}

func secretHooks(k *kind) {
	k.storage.Fields = selectable(func(secret *corev1.Secret) fields.Set { return fields.Set{"type": string(secret.Type)} })
}
