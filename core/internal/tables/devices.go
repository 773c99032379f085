package tables

import "k8s.io/kubernetes/pkg/apis/resource"

func nameAndAge[T any](r *row, _ *T) {
	r.name()
	r.age()
}

func taintRule(r *row, t *resource.DeviceTaintRule) {
	taint, added := t.Spec.Taint, ""
	if taint.TimeAdded != nil {
		added = r.since(taint.TimeAdded.Time)
	}
	r.name()
	r.text("Key", "The taint's key.", taint.Key)
	r.text("Value", "The taint's value.", taint.Value)
	r.text("Effect", "What it does to claims that do not tolerate it.", string(taint.Effect))
	r.text("TimeAdded", "How long ago that effect began.", added)
	r.age()
}

func deviceClaim(r *row, c *resource.ResourceClaim) {
	var states []string
	if r.isDeleting() {
		states = append(states, "deleted")
	}
	switch {
	case c.Status.Allocation != nil && len(c.Status.ReservedFor) > 0:
		states = append(states, "allocated", "reserved")
	case c.Status.Allocation != nil:
		states = append(states, "allocated")
	case !r.isDeleting():
		states = append(states, "pending")
	}
	r.name()
	r.text("State", "Whether it has devices, and whether they are in use.", commas(states))
	r.age()
}

func deviceSlice(r *row, s *resource.ResourceSlice) {
	r.name()
	r.text("Node", "The node that has the devices.", optional(s.Spec.NodeName, ""))
	r.text("Driver", "The driver that offers them.", s.Spec.Driver)
	r.text("Pool", "The pool that they belong to.", s.Spec.Pool.Name)
	r.age()
}
