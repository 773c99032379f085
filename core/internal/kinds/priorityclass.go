package kinds

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
)

func priorityClassHooks(k *kind) {
	k.storage.CheckDelete = func(_ context.Context, name string, _ *metav1.DeleteOptions) error {
		if slices.Contains(schedulingv1.SystemPriorityClassNames(), name) {
			return apierrors.NewForbidden(k.GroupResource(), name, errors.New("this is a system priority class and cannot be deleted"))
		}
		return nil
	}
}
