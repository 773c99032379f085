package tables

import (
	"cmp"
	"strings"

	"k8s.io/kube-aggregator/pkg/apis/apiregistration"
	admission "k8s.io/kubernetes/pkg/apis/admissionregistration"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/rbac"
)

func serviceAccount(r *row, _ *api.ServiceAccount) {
	r.name()
	r.age()
}

func roleBinding(r *row, b *rbac.RoleBinding) { r.grant(b.RoleRef, b.Subjects) }

func clusterRoleBinding(r *row, b *rbac.ClusterRoleBinding) { r.grant(b.RoleRef, b.Subjects) }

func (r *row) grant(role rbac.RoleRef, subjects []rbac.Subject) {
	users, groups, accounts, _ := rbac.SubjectsStrings(subjects)
	r.name()
	r.text("Role", "The role that it grants.", role.Kind+"/"+role.Name)
	r.age()
	r.wide("Users", "The users that get the role.", strings.Join(users, ", "))
	r.wide("Groups", "The groups that get the role.", strings.Join(groups, ", "))
	r.wide("ServiceAccounts", "The service accounts that get the role.", strings.Join(accounts, ", "))
}

func mutatingWebhooks(r *row, c *admission.MutatingWebhookConfiguration) { r.webhooks(len(c.Webhooks)) }

func validatingWebhooks(r *row, c *admission.ValidatingWebhookConfiguration) {
	r.webhooks(len(c.Webhooks))
}

func (r *row) webhooks(count int) {
	r.name()
	r.count("Webhooks", "How many webhooks it has.", count)
	r.age()
}

func mutatingPolicy(r *row, p *admission.MutatingAdmissionPolicy) {
	r.policy("Mutations", len(p.Spec.Mutations), p.Spec.ParamKind)
}

func validatingPolicy(r *row, p *admission.ValidatingAdmissionPolicy) {
	r.policy("Validations", len(p.Spec.Validations), p.Spec.ParamKind)
}

func (r *row) policy(rules string, count int, parameters *admission.ParamKind) {
	kind := unset
	if parameters != nil {
		kind = parameters.APIVersion + "/" + parameters.Kind
	}
	r.name()
	r.count(rules, "How many expressions the policy has.", count)
	r.text("ParamKind", "The kind of object that holds its parameters.", kind)
	r.age()
}

func mutatingBinding(r *row, b *admission.MutatingAdmissionPolicyBinding) {
	r.policyBinding(b.Spec.PolicyName, b.Spec.ParamRef)
}

func validatingBinding(r *row, b *admission.ValidatingAdmissionPolicyBinding) {
	r.policyBinding(b.Spec.PolicyName, b.Spec.ParamRef)
}

func (r *row) policyBinding(policy string, parameters *admission.ParamRef) {
	source := unset
	switch {
	case parameters == nil:
	case parameters.Name != "":
		source = cmp.Or(parameters.Namespace, "*") + "/" + parameters.Name
	case parameters.Selector != nil:
		source = parameters.Selector.String()
	}
	r.name()
	r.text("PolicyName", "The policy that it puts to use.", policy)
	r.text("ParamRef", "Where the policy's parameters are.", source)
	r.age()
}

func apiService(r *row, s *apiregistration.APIService) {
	backend, status := "Local", string(apiregistration.ConditionUnknown)
	if s.Spec.Service != nil {
		backend = s.Spec.Service.Namespace + "/" + s.Spec.Service.Name
	}
	if condition := apiregistration.GetAPIServiceConditionByType(s, apiregistration.Available); condition != nil {
		if status = string(condition.Status); condition.Status != apiregistration.ConditionTrue && condition.Reason != "" {
			status += " (" + condition.Reason + ")"
		}
	}
	r.alwaysHeaded = true
	r.name()
	r.text("Service", "The Service that answers for this API.", backend)
	r.text("Available", "Whether it does, or why not.", status)
	r.age()
}
