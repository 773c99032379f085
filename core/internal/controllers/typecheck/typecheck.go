// Package typecheck owns the controller that checks a ValidatingAdmissionPolicy's expressions against the kinds
// that it matches, and reports in its status.
package typecheck

import (
	"encoding/json"
	"net/http"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

const manager = "validatingadmissionpolicy-status"

// Controller checks each generation of a policy once, against the kinds that are served then.
func Controller() loop.Controller {
	controller := loop.For(manager+"-controller", check)
	controller.Manager, controller.User = manager, loop.Account(controller.Component)
	return controller
}

func check(r *loop.Run, policy *registration.ValidatingAdmissionPolicy) error {
	if policy.Generation <= policy.Status.ObservedGeneration {
		return nil
	}
	checker := validating.TypeChecker{SchemaResolver: catalog.Structures{View: r.View()}, RestMapper: catalog.RESTMapper(r.View())}
	warnings := checker.Check(policy)
	body, err := json.Marshal(map[string]any{
		"apiVersion": policy.APIVersion, "kind": policy.Kind, "metadata": map[string]string{"name": policy.Name},
		"status": registration.ValidatingAdmissionPolicyStatus{
			ObservedGeneration: policy.Generation, TypeChecking: &registration.TypeChecking{ExpressionWarnings: warnings},
		},
	})
	if err != nil {
		return err
	}
	target, _ := r.Target(policy)
	target.Subresource = "status"
	header := http.Header{"Content-Type": {string(types.ApplyYAMLPatchType)}}
	answer, err := r.Client.Do(r, http.MethodPatch, target.Path()+"?force=true&fieldManager="+manager, header, body)
	if err != nil {
		return err
	}
	return answer.Err()
}
