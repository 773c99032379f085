package kinds

import (
	"context"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

// inertRules are for kinds that are stored only so that charts install. Their upstream validation needs a
// clientset, and acting on them would need a network.
var inertRules = verbs.Rules[store.Object]{
	ClusterScoped: true,
	NeedsVersion:  true,
	Ignores:       ignoresStatus,
	OnCreate: func(_ context.Context, object store.Object) {
		object.SetGeneration(1)
		if status := partOf(object, "Status"); status.IsValid() {
			status.SetZero()
		}
	},
	OnUpdate: func(_ context.Context, object, old store.Object) {
		if status := partOf(object, "Status"); status.IsValid() {
			status.Set(partOf(old, "Status"))
		}
		countChange(object, configurationOf(object).Interface(), configurationOf(old).Interface())
	},
	Warn: func(ctx context.Context, _, _ store.Object) []string {
		info, _ := request.RequestInfoFrom(ctx)
		return []string{fmt.Sprintf("Kubepen stores %s.%s, but they are neither validated nor acted on", info.Resource, info.APIGroup)}
	},
}

var inertStatus = inertRules.Subresource(verbs.Rules[store.Object]{
	Ignores: []string{"spec", "metadata"},
	OnUpdate: func(_ context.Context, object, old store.Object) {
		configurationOf(object).Set(configurationOf(old))
		metav1.ResetObjectMetaForStatus(object, old)
	},
})

func partOf(object store.Object, name string) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName(name)
}

// configurationOf returns the spec, or a webhook configuration's list, which takes its place.
func configurationOf(object store.Object) reflect.Value {
	if spec := partOf(object, "Spec"); spec.IsValid() {
		return spec
	}
	return partOf(object, "Webhooks")
}
