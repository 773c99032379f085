package kinds

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/fields"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"

	"github.com/kubepen/kubepen/core/internal/store"
)

var (
	ignoresStatus = []string{"status"}
	ignoresSpec   = []string{"spec"}

	ignoresAllButStatus = []string{"metadata", "spec"}
)

// declarativeStrategy is what must be embedded to wrap one of upstream's strategies and keep all of its validation.
type declarativeStrategy interface {
	rest.RESTCreateUpdateStrategy
	rest.DeclarativeValidationStrategy
}

// check and checkUpdate fit upstream's validation functions into a verbs.StrategyFuncs.
func check[T any](validate func(T) field.ErrorList) func(context.Context, T) field.ErrorList {
	return func(_ context.Context, object T) field.ErrorList { return validate(object) }
}

func checkUpdate[T any](validate func(T, T) field.ErrorList) func(context.Context, T, T) field.ErrorList {
	return func(_ context.Context, object, old T) field.ErrorList { return validate(object, old) }
}

// selectable fits a function of a kind's stored type into Hooks.Fields.
func selectable[T store.Object](values func(T) fields.Set) func(store.Object) fields.Set {
	return func(stored store.Object) fields.Set { return values(stored.(T)) }
}

// countChange raises the generation if the part that it follows has changed.
func countChange(object store.Object, part, oldPart any) {
	// The first comparison is several times quicker, and what it finds equal the second does too.
	if !reflect.DeepEqual(part, oldPart) && !equality.Semantic.DeepEqual(part, oldPart) {
		object.SetGeneration(object.GetGeneration() + 1)
	}
}

// warnOfName warns of a name that is valid but makes a poor host name.
func warnOfName(name, usedIn string) []string {
	faults := utilvalidation.IsDNS1123Label(name)
	if len(faults) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("metadata.name: this is used in %s, which can result in surprising behavior; a DNS label is recommended: %v", usedIn, faults)}
}

const podNames = "Pod names and hostnames"

func gateOption(feature featuregate.Feature) map[string]bool {
	return map[string]bool{string(feature): utilfeature.DefaultFeatureGate.Enabled(feature)}
}
