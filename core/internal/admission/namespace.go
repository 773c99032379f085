package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"

	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

var (
	namespaces         = corev1.Resource("namespaces")
	localAccessReviews = authorizationv1.Resource("localsubjectaccessreviews")
	immortalNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}
)

func namespaceOf(ctx context.Context, a admission.Attributes) *corev1.Namespace {
	return store.Get[*corev1.Namespace](store.ViewOf(ctx), namespaces, "", a.GetNamespace())
}

// keepNamespaceLifecycle is NamespaceLifecycle.
func keepNamespaceLifecycle(ctx context.Context, a admission.Attributes) error {
	resource := a.GetResource().GroupResource()
	if resource == namespaces {
		if a.GetOperation() == admission.Delete && slices.Contains(immortalNamespaces, a.GetName()) {
			return errors.New("this namespace may not be deleted")
		}
		return nil
	}
	// A review must not tell its asker whether a namespace exists.
	if a.GetOperation() != admission.Create || a.GetNamespace() == "" || resource == localAccessReviews {
		return nil
	}
	switch namespace := namespaceOf(ctx, a); {
	case namespace == nil:
		return apierrors.NewNotFound(namespaces, a.GetNamespace())
	case namespace.Status.Phase == corev1.NamespaceTerminating:
		return refuse(a, fmt.Errorf("unable to create new content in namespace %s because it is being terminated", namespace.Name), metav1.StatusCause{
			Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace", Message: fmt.Sprintf("namespace %s is being terminated", namespace.Name),
		})
	}
	return nil
}

// isNamespaced is false for a Namespace, whose requests name it as their namespace.
func isNamespaced(a admission.Attributes) bool {
	return a.GetNamespace() != "" && a.GetResource().GroupResource() != namespaces
}

// checkNamespaceExists is NamespaceExists.
func checkNamespaceExists(ctx context.Context, a admission.Attributes) error {
	if isNamespaced(a) && a.GetOperation() != admission.Connect && namespaceOf(ctx, a) == nil {
		return apierrors.NewNotFound(namespaces, a.GetNamespace())
	}
	return nil
}

// provideNamespace is NamespaceAutoProvision.
func provideNamespace(ctx context.Context, a admission.Attributes) error {
	if !isNamespaced(a) || a.GetOperation() != admission.Create || a.IsDryRun() || namespaceOf(ctx, a) != nil {
		return nil
	}
	missing := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.GetNamespace()}}
	if _, err := loopback.Server.Create(ctx, namespaces.WithVersion("v1"), missing); err != nil {
		return admission.NewForbidden(a, err)
	}
	return nil
}
