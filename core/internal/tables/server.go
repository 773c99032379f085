package tables

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/apis/flowcontrol"
	"k8s.io/kubernetes/pkg/apis/storagemigration"
)

func flowSchema(r *row, f *flowcontrol.FlowSchema) {
	method, dangling := none, "?"
	if f.Spec.DistinguisherMethod != nil {
		method = string(f.Spec.DistinguisherMethod.Type)
	}
	if found, ok := find(f.Status.Conditions, func(c flowcontrol.FlowSchemaCondition) bool { return c.Type == flowcontrol.FlowSchemaConditionDangling }); ok {
		dangling = string(found.Status)
	}
	r.name()
	r.text("PriorityLevel", "The priority level that its requests get.", f.Spec.PriorityLevelConfiguration.Name)
	r.numberAsText("MatchingPrecedence", "Its place among the schemas. The lowest is tried first.", int64(f.Spec.MatchingPrecedence))
	r.text("DistinguisherMethod", "What divides its requests into flows.", method)
	r.age()
	r.text("MissingPL", "Whether that priority level is missing.", dangling)
}

// byPrecedence returns a list with its FlowSchemas in the order in which they are tried.
func byPrecedence(list flowcontrol.FlowSchemaList) *flowcontrol.FlowSchemaList {
	list.Items = slices.SortedStableFunc(slices.Values(list.Items), func(a, b flowcontrol.FlowSchema) int {
		return cmp.Or(cmp.Compare(a.Spec.MatchingPrecedence, b.Spec.MatchingPrecedence), cmp.Compare(a.Name, b.Name))
	})
	return &list
}

func priorityLevel(r *row, p *flowcontrol.PriorityLevelConfiguration) {
	var shares, queues, hand, length any = none, none, none, none
	if limited := p.Spec.Limited; limited != nil {
		shares = limited.NominalConcurrencyShares
		if queuing := limited.LimitResponse.Queuing; queuing != nil {
			queues, hand, length = queuing.Queues, queuing.HandSize, queuing.QueueLengthLimit
		}
	}
	r.name()
	r.text("Type", "Whether its requests are limited or exempt.", string(p.Spec.Type))
	r.add("NominalConcurrencyShares", "string", "Its part of the server's capacity.", shares)
	r.add("Queues", "string", "How many queues it has.", queues)
	r.add("HandSize", "string", "How many of those one flow may use.", hand)
	r.add("QueueLengthLimit", "string", "How many requests may wait in one.", length)
	r.age()
}

func migration(r *row, m *storagemigration.StorageVersionMigration) {
	status := "Unknown"
	for _, condition := range m.Status.Conditions {
		if condition.Status == metav1.ConditionTrue && slices.Contains([]string{"Running", "Failed", "Succeeded"}, condition.Type) {
			status = condition.Type
		}
	}
	r.name().Format = ""
	r.text("Resource", "The resource whose objects are to be written again.", m.Spec.Resource.String())
	r.text("Status", "How far that has come.", status)
}
