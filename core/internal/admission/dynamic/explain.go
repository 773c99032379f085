package dynamic

import (
	"fmt"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission"

	"github.com/kubepen/kubepen/core/internal/explain"
)

// Miss is the part of some criteria that a request does not meet.
type Miss int

const (
	missedRules Miss = iota + 1
	excluded
	missedObject
	missedNamespace
)

// ConversionStage comes before and after a webhook or a policy that is shown the object in another version.
var ConversionStage = explain.Stage{Kind: explain.Conversion, Name: "Conversion", Message: "The object is converted between the server's form and the version that is asked for."}

// Exempt says why no webhook or policy sees some requests.
const Exempt = "Reviews, and the objects that configure it, are exempt from this sort of admission."

// InRound marks the name of a stage in the second round of mutation.
func InRound(name string, a admission.Attributes) string {
	if a.GetReinvocationContext().IsReinvoke() {
		return name + ", second round"
	}
	return name
}

// Missed completes the stage of a webhook, a policy or a binding that is not for this request.
func (c Criteria) Missed(stage explain.Stage, miss Miss, a admission.Attributes) explain.Stage {
	request := fmt.Sprintf("%s of %s in %s", a.GetOperation(), strings.TrimSuffix(a.GetResource().Resource+"/"+a.GetSubresource(), "/"), a.GetResource().GroupVersion())
	var rules []registration.NamedRuleWithOperations
	switch stage.Outcome = explain.Skipped; miss {
	case missedRules:
		stage.Message, rules = "No rule of it covers "+request+".", c.rules
	case excluded:
		stage.Message, rules = "It excludes "+request+".", c.excluded
	case missedObject:
		stage.Message = fmt.Sprintf("The object's labels do not meet its objectSelector, %s.", c.objects)
	case missedNamespace:
		stage.Message = fmt.Sprintf("The namespace's labels do not meet its namespaceSelector, %s.", c.namespaces)
	}
	for _, rule := range rules {
		text := fmt.Sprintf("%s of %s in the groups %q and the versions %s", rule.Operations, rule.Resources, rule.APIGroups, rule.APIVersions)
		if rule.Scope != nil && *rule.Scope != registration.AllScopes {
			text += ", with the scope " + string(*rule.Scope)
		}
		if len(rule.ResourceNames) > 0 {
			text += fmt.Sprintf(", with the names %s", rule.ResourceNames)
		}
		stage.Notes = append(stage.Notes, explain.Note{Text: "It names " + text + "."})
	}
	return stage
}

// Unmet completes the stage of a webhook or a policy whose match conditions are not all true.
func Unmet(stage explain.Stage, conditions []explain.Note) explain.Stage {
	stage.Outcome, stage.Message, stage.Notes = explain.Skipped, "A match condition is not true.", conditions
	return stage
}
