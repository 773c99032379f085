package lifecycle

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/loopback"
	"github.com/kubepen/kubepen/core/internal/store"
)

const aggregator = "clusterrole-aggregation-controller"

// roleAggregation gives each ClusterRole with an aggregation rule the rules of those that it selects.
// Any role may feed any other, so one key stands for all of them.
func roleAggregation() loop.Controller {
	notice := loop.OnChange(func(q loop.Queue, _, _ *rbacv1.ClusterRole) { q.Add(store.Key{}) })
	return loop.Controller{Manager: aggregator, Notices: []loop.Notice{notice}, Sync: func(r *loop.Run, _ store.Key) (err error) {
		// Backwards is view, edit, admin, in which order each of the default roles is written once.
		for _, role := range slices.Backward(slices.Collect(loop.List[*rbacv1.ClusterRole](r, ""))) {
			if role.AggregationRule != nil {
				err = errors.Join(err, aggregate(r, role))
			}
		}
		return err
	}}
}

func aggregate(r *loop.Run, role *rbacv1.ClusterRole) error {
	var rules []rbacv1.PolicyRule
	mayBeCircular := false
	for _, wanted := range role.AggregationRule.ClusterRoleSelectors {
		selector := loop.Selector(&wanted)
		for source := range loop.List[*rbacv1.ClusterRole](r, "") {
			if source.Name == role.Name || !selector.Matches(labels.Set(source.Labels)) {
				continue
			}
			mayBeCircular = mayBeCircular || source.AggregationRule != nil
			for _, rule := range source.Rules {
				if !hasRule(rules, rule) {
					rules = append(rules, rule)
				}
			}
		}
	}
	// Roles that select each other in a ring could pass one set of rules around in different orders for ever.
	isReordered := mayBeCircular && len(rules) == len(role.Rules) &&
		!slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool { return !hasRule(role.Rules, rule) })
	switch {
	case isReordered || slices.EqualFunc(rules, role.Rules, isSameRule):
		return nil
	case len(role.Rules) == 0 && len(role.ManagedFields) == 1 && role.ManagedFields[0].Manager == loopback.Server.Manager:
		return fillDefaultRole(r, role, rules)
	default:
		return applyRules(r, role, rules)
	}
}

func hasRule(rules []rbacv1.PolicyRule, rule rbacv1.PolicyRule) bool {
	return slices.ContainsFunc(rules, func(other rbacv1.PolicyRule) bool { return isSameRule(rule, other) })
}

func isSameRule(a, b rbacv1.PolicyRule) bool {
	return slices.Equal(a.Resources, b.Resources) && slices.Equal(a.Verbs, b.Verbs) && slices.Equal(a.APIGroups, b.APIGroups) &&
		slices.Equal(a.ResourceNames, b.ResourceNames) && slices.Equal(a.NonResourceURLs, b.NonResourceURLs)
}

func applyRules(r *loop.Run, role *rbacv1.ClusterRole, rules []rbacv1.PolicyRule) error {
	applied := map[string]any{"apiVersion": role.APIVersion, "kind": role.Kind, "metadata": map[string]string{"name": role.Name}}
	if len(rules) > 0 {
		applied["rules"] = rules
	}
	body, err := json.Marshal(applied)
	if err != nil {
		return err
	}
	target, _ := r.Target(role)
	header := http.Header{"Content-Type": {string(types.ApplyYAMLPatchType)}}
	answer, err := r.Client.Do(r, http.MethodPatch, target.Path()+"?force=true&fieldManager="+aggregator, header, body)
	if err != nil {
		return err
	}
	return answer.Err()
}

// fillDefaultRole stores what applyRules would for a role that is as the cluster made it. Three applies would
// take many times as long as all the rest of a cluster's start.
func fillDefaultRole(r *loop.Run, old *rbacv1.ClusterRole, rules []rbacv1.PolicyRule) error {
	role := old.DeepCopy()
	role.Rules = rules
	role.ManagedFields = slices.Insert(role.ManagedFields, 0, metav1.ManagedFieldsEntry{
		Manager: aggregator, Operation: metav1.ManagedFieldsOperationApply, APIVersion: role.APIVersion, Time: &r.Now,
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:rules":{}}`),
	})
	_, err := store.TxOf(r).Put(loop.Key[*rbacv1.ClusterRole]("", role.Name), role)
	return err
}
