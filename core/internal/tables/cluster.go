package tables

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/kubernetes/pkg/apis/coordination"
	api "k8s.io/kubernetes/pkg/apis/core"
	nodeapi "k8s.io/kubernetes/pkg/apis/node"
	"k8s.io/kubernetes/pkg/apis/scheduling"
)

func namespace(r *row, n *api.Namespace) {
	r.name()
	r.text("Status", "Whether it is in use or being deleted.", string(n.Status.Phase))
	r.age()
}

func configMap(r *row, c *api.ConfigMap) {
	r.name()
	r.numberAsText("Data", "How many keys it has.", int64(len(c.Data)+len(c.BinaryData)))
	r.age()
}

func secret(r *row, s *api.Secret) {
	r.name()
	r.text("Type", "What its keys are for.", string(s.Type))
	r.numberAsText("Data", "How many keys it has.", int64(len(s.Data)))
	r.age()
}

func node(r *row, n *api.Node) {
	status := "Unknown"
	for _, condition := range n.Status.Conditions {
		if condition.Type == api.NodeReady {
			status = map[bool]string{true: "Ready", false: "NotReady"}[condition.Status == api.ConditionTrue]
		}
	}
	if n.Spec.Unschedulable {
		status += ",SchedulingDisabled"
	}
	roles := []string{n.Labels["kubernetes.io/role"]}
	for label := range n.Labels {
		if role, isRole := strings.CutPrefix(label, "node-role.kubernetes.io/"); isRole {
			roles = append(roles, role)
		}
	}
	address := func(wanted api.NodeAddressType) string {
		if found, ok := find(n.Status.Addresses, func(a api.NodeAddress) bool { return a.Type == wanted }); ok {
			return found.Address
		}
		return none
	}
	info := n.Status.NodeInfo
	kernel := cmp.Or(info.KernelVersion, unknown)
	if info.Architecture != "" {
		kernel += " (" + info.Architecture + ")"
	}
	r.name()
	r.text("Status", "Whether it is ready, and takes new Pods.", status)
	r.text("Roles", "The roles in its labels.", commasOrNone(distinct(roles)))
	r.age()
	r.text("Version", "Its kubelet's version.", info.KubeletVersion)
	r.wide("Internal-IP", "Its address inside the cluster.", address(api.NodeInternalIP))
	r.wide("External-IP", "Its address outside the cluster.", address(api.NodeExternalIP))
	r.wide("OS-Image", "Its operating system.", cmp.Or(info.OSImage, unknown))
	r.wide("Kernel-Version", "Its kernel and architecture.", kernel)
	r.wide("Container-Runtime", "What runs its containers.", cmp.Or(info.ContainerRuntimeVersion, unknown))
}

func event(r *row, e *api.Event) {
	first, last, count := e.FirstTimestamp.Time, e.LastTimestamp.Time, cmp.Or(e.Count, 1)
	if first.IsZero() {
		first = e.EventTime.Time
	}
	if e.Series != nil {
		last, count = e.Series.LastObservedTime.Time, e.Series.Count
	} else if last.IsZero() {
		last = first
	}
	subject, source := strings.ToLower(e.InvolvedObject.Kind), cmp.Or(e.Source.Component, e.ReportingController)
	if e.InvolvedObject.Name != "" {
		subject += "/" + e.InvolvedObject.Name
	}
	if instance := cmp.Or(e.Source.Host, e.ReportingInstance); instance != "" {
		source += ", " + instance
	}
	r.text("Last Seen", "How long ago it last happened.", r.since(last))
	r.text("Type", "Normal or Warning.", e.Type)
	r.text("Reason", "What happened, in a word.", e.Reason)
	r.text("Object", "What it happened to.", subject)
	r.wide("Subobject", "The part of that object.", e.InvolvedObject.FieldPath)
	r.wide("Source", "What reported it.", source)
	r.text("Message", "What happened.", strings.TrimSpace(e.Message))
	r.wide("First Seen", "How long ago it first happened.", r.since(first))
	r.numberAsText("Count", "How often it has happened.", int64(count)).Priority = wideOnly
	r.name().Priority = wideOnly
}

func componentStatus(r *row, c *api.ComponentStatus) {
	status := "Unknown"
	health, isKnown := find(c.Conditions, func(c api.ComponentCondition) bool { return c.Type == api.ComponentHealthy })
	if isKnown {
		status = map[bool]string{true: "Healthy", false: "Unhealthy"}[health.Status == api.ConditionTrue]
	}
	r.name()
	r.text("Status", "Whether the component is healthy.", status)
	r.text("Message", "What its health check answered.", health.Message)
	r.text("Error", "Why its health check failed.", health.Error)
}

func resourceQuota(r *row, q *api.ResourceQuota) {
	var requests, limits []string
	for _, name := range slices.Sorted(maps.Keys(q.Status.Hard)) {
		used, hard := q.Status.Used[name], q.Status.Hard[name]
		if usage := string(name) + ": " + used.String() + "/" + hard.String(); strings.HasPrefix(string(name), "limits.") {
			limits = append(limits, usage)
		} else {
			requests = append(requests, usage)
		}
	}
	r.name()
	r.text("Request", "Use and quota of requests and of counts.", strings.Join(requests, ", "))
	r.text("Limit", "Use and quota of limits.", strings.Join(limits, ", "))
	r.age()
}

func lease(r *row, l *coordination.Lease) {
	r.name()
	r.text("Holder", "Who has the Lease.", optional(l.Spec.HolderIdentity, ""))
	r.age()
}

func priorityClass(r *row, c *scheduling.PriorityClass) {
	r.name()
	r.number("Value", "The priority that its Pods get.", c.Value)
	r.flag("Global-Default", "Whether Pods that name no class get this one.", c.GlobalDefault)
	r.age()
	r.text("PreemptionPolicy", "Whether its Pods displace those of lower priority.", optional(c.PreemptionPolicy, ""))
}

func runtimeClass(r *row, c *nodeapi.RuntimeClass) {
	r.name()
	r.text("Handler", "The runtime configuration that its Pods use.", c.Handler)
	r.age()
}
