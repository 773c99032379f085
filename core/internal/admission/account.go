package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	podapi "k8s.io/kubernetes/pkg/api/pod"
	api "k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/modes"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file is the ServiceAccount plugin.

const (
	defaultAccount    = "default"
	tokenVolumePrefix = "kube-api-access-"
	tokenMountPath    = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// hasAccounts reports whether the cluster runs the controller that gives each namespace its default account.
// Without it the plugin is off by default, as in envtest.
func hasAccounts(ctx context.Context) bool {
	return modes.Simulates(store.ViewOf(ctx))
}

func isMirror(pod *api.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, api.MirrorPodAnnotationKey)
}

func accountOf(ctx context.Context, w write[*api.Pod]) (*corev1.ServiceAccount, error) {
	namespace, name := w.GetNamespace(), w.object.Spec.ServiceAccountName
	switch account := store.Get[*corev1.ServiceAccount](store.ViewOf(ctx), corev1.Resource("serviceaccounts"), namespace, name); {
	case account != nil:
		return account, nil
	case name == defaultAccount && hasAccounts(ctx):
		// The real plugin waits for the controller, which here cannot write until this request has ended.
		return &corev1.ServiceAccount{}, nil
	case name == "":
		return nil, fmt.Errorf("no service account specified for pod %s/%s", namespace, w.object.Name)
	default:
		return nil, fmt.Errorf("error looking up service account %s/%s: serviceaccount %[2]q not found", namespace, name)
	}
}

func setServiceAccount(ctx context.Context, w write[*api.Pod]) error {
	if isMirror(w.object) {
		return checkMirror(w.object)
	}
	spec := &w.object.Spec
	if spec.ServiceAccountName == "" {
		spec.ServiceAccountName, spec.DeprecatedServiceAccount = defaultAccount, defaultAccount //nolint:staticcheck // Clients still see both.
	}
	account, err := accountOf(ctx, w)
	if err != nil {
		return err
	}
	if *cmp.Or(spec.AutomountServiceAccountToken, account.AutomountServiceAccountToken, new(true)) {
		mountToken(ctx, spec)
	}
	if len(spec.ImagePullSecrets) == 0 {
		for _, secret := range account.ImagePullSecrets {
			spec.ImagePullSecrets = append(spec.ImagePullSecrets, api.LocalObjectReference(secret))
		}
	}
	return checkMountable(account, w.object)
}

// checkServiceAccount looks again at a Pod, which a webhook or policy may have changed.
func checkServiceAccount(ctx context.Context, w write[*api.Pod]) error {
	if isMirror(w.object) {
		return checkMirror(w.object)
	}
	account, err := accountOf(ctx, w)
	if err != nil {
		return err
	}
	return checkMountable(account, w.object)
}

func checkMirror(pod *api.Pod) error {
	isToken := func(source api.VolumeProjection) bool { return source.ServiceAccountToken != nil }
	switch {
	case pod.Spec.ServiceAccountName != "":
		return errors.New("a mirror pod may not reference service accounts")
	case !podapi.VisitPodSecretNames(pod, func(string) bool { return false }, podapi.AllContainers):
		return errors.New("a mirror pod may not reference secrets")
	case slices.ContainsFunc(pod.Spec.Volumes, func(v api.Volume) bool {
		return v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, isToken)
	}):
		return errors.New("a mirror pod may not use ServiceAccountToken volume projections")
	}
	return nil
}

func mountToken(ctx context.Context, spec *api.PodSpec) {
	suffix := rand.SafeEncodeString(string(store.TxOf(ctx).NewUID())[:5])
	mount := api.VolumeMount{Name: tokenVolumePrefix + suffix, ReadOnly: true, MountPath: tokenMountPath}
	existing := slices.IndexFunc(spec.Volumes, func(volume api.Volume) bool { return strings.HasPrefix(volume.Name, tokenVolumePrefix) })
	if existing >= 0 {
		mount.Name = spec.Volumes[existing].Name
	}
	isUsed := false
	podapi.VisitContainers(spec, podapi.InitContainers|podapi.Containers, func(container *api.Container, _ podapi.ContainerType) bool {
		if !slices.ContainsFunc(container.VolumeMounts, func(own api.VolumeMount) bool { return own.MountPath == tokenMountPath }) {
			container.VolumeMounts, isUsed = append(container.VolumeMounts, mount), true
		}
		return true
	})
	if existing >= 0 || !isUsed {
		return
	}
	authority := api.ConfigMapProjection{Items: []api.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}}}
	authority.Name = "kube-root-ca.crt"
	namespace := api.DownwardAPIVolumeFile{Path: "namespace", FieldRef: &api.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}}
	spec.Volumes = append(spec.Volumes, api.Volume{Name: mount.Name, VolumeSource: api.VolumeSource{Projected: &api.ProjectedVolumeSource{
		DefaultMode: new(corev1.ProjectedVolumeSourceDefaultMode),
		Sources: []api.VolumeProjection{
			{ServiceAccountToken: &api.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(identity.MountedTokenSeconds)}},
			{ConfigMap: &authority},
			{DownwardAPI: &api.DownwardAPIProjection{Items: []api.DownwardAPIVolumeFile{namespace}}},
		},
	}}})
}

// mountable is the Secrets that an account's Pods may use, or nil if they may use any.
type mountable struct{ *corev1.ServiceAccount }

func mountableOf(account *corev1.ServiceAccount) *mountable {
	if isEnforced, _ := strconv.ParseBool(account.Annotations["kubernetes.io/enforce-mountable-secrets"]); isEnforced {
		return &mountable{account}
	}
	return nil
}

func (m *mountable) check(user, secret string) error {
	if slices.ContainsFunc(m.Secrets, func(listed corev1.ObjectReference) bool { return listed.Name == secret }) {
		return nil
	}
	return fmt.Errorf(`%s secret.secretName="%s" is not allowed because service account %s does not reference that secret`, user, secret, m.Name)
}

// checkContainers returns the first fault in the containers of the given types.
func (m *mountable) checkContainers(pod *api.Pod, types podapi.ContainerType) (err error) {
	roles := map[podapi.ContainerType]string{podapi.InitContainers: "init ", podapi.EphemeralContainers: "ephemeral "}
	podapi.VisitContainers(&pod.Spec, types, func(container *api.Container, kind podapi.ContainerType) bool {
		who := roles[kind] + "container " + container.Name
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				err = cmp.Or(err, m.check(who+" with envVar "+variable.Name+" referencing", from.SecretKeyRef.Name))
			}
		}
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				err = cmp.Or(err, m.check(who+" with envFrom referencing", from.SecretRef.Name))
			}
		}
		return err == nil
	})
	return err
}

func checkMountable(account *corev1.ServiceAccount, pod *api.Pod) (err error) {
	allowed := mountableOf(account)
	if allowed == nil {
		return nil
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			err = cmp.Or(err, allowed.check("volume with", volume.Secret.SecretName))
		}
	}
	err = cmp.Or(err, allowed.checkContainers(pod, podapi.InitContainers|podapi.Containers))
	for i, secret := range pod.Spec.ImagePullSecrets {
		if err == nil && !slices.Contains(account.ImagePullSecrets, corev1.LocalObjectReference(secret)) {
			err = fmt.Errorf(`imagePullSecrets[%d].name="%s" is not allowed because service account %s does not reference that imagePullSecret`, i, secret.Name, account.Name)
		}
	}
	return err
}

func checkEphemeralSecrets(ctx context.Context, w write[*api.Pod]) error {
	account, err := accountOf(ctx, w)
	if err != nil {
		return err
	}
	if allowed := mountableOf(account); allowed != nil {
		if err := allowed.checkContainers(w.object, podapi.EphemeralContainers); err != nil {
			// The real plugin forgets to make this one Forbidden.
			return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: err.Error()}}
		}
	}
	return nil
}
