package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/node/util/sysctl"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
	"github.com/kubepen/kubepen/core/internal/controllers/nodes/placement"
)

var safeSysctls = []string{
	"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports", "net.ipv4.ip_unprivileged_port_start",
	"net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes",
	"net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_notsent_lowat", "net.ipv4.tcp_rmem", "net.ipv4.tcp_slow_start_after_idle",
	"net.ipv4.tcp_syncookies", "net.ipv4.tcp_wmem",
}

// admit takes a new Pod on, and reports whether it has. It may have rejected the Pod instead, or put it off.
func (w worker) admit() bool {
	status := &w.pod.Status
	reason, message := w.objection(w.allocated[w.node.Name])
	// To start a Pod that is about to be evicted would cut short the wait that its replacements are held to.
	until, isLimited := placement.ToleratedUntil(w.pod, w.node)
	if isUnwelcome := reason != "" || isLimited && !until.After(w.Now.Time); isUnwelcome && !placement.MayTurnAway(w.Run, w.pod) {
		return false
	}
	status.StartTime, status.ObservedGeneration = &w.Now, w.pod.Generation
	if reason != "" {
		w.record(w.Warn(w.pod, reason, "%s", message))
		status.Phase, status.Reason, status.Message = corev1.PodFailed, reason, "Pod was rejected: "+message
		placement.RemovePodConditions(w.pod, ownConditions...)
		return false
	}
	status.Phase = corev1.PodPending
	if address := placement.Address(w.node); address != "" {
		status.HostIP, status.HostIPs = address, []corev1.HostIP{{IP: address}}
	}
	if w.pod.Spec.HostNetwork && status.HostIP != "" {
		status.PodIP, status.PodIPs = status.HostIP, []corev1.PodIP{{IP: status.HostIP}}
	}
	w.listContainers()
	return true
}

// objection says why the Node cannot hold the Pod as its spec has it, beside what others use. It is empty if it can.
func (w worker) objection(used placement.Amounts) (reason, message string) {
	for _, setting := range ptr.Deref(w.pod.Spec.SecurityContext, corev1.PodSecurityContext{}).Sysctls {
		if name := sysctl.NormalizeName(setting.Name); !slices.Contains(safeSysctls, name) {
			return "SysctlForbidden", fmt.Sprintf("forbidden sysctl: %q not allowlisted", name)
		}
	}
	system := cmp.Or(w.node.Labels[corev1.LabelOSStable], string(corev1.Linux))
	if wanted, has := w.pod.Labels[corev1.LabelOSStable]; has && wanted != system {
		return "PodOSSelectorNodeLabelDoesNotMatch", "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"
	}
	if w.pod.Spec.OS != nil && string(w.pod.Spec.OS.Name) != system {
		return "PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"
	}
	for _, lack := range placement.Shortages(w.node, used, placement.Share(requestsOf(w.pod))) {
		// A kubelet passes over an extended resource that its Node does not have. A Node written by a user may list none at all.
		if _, isListed := w.node.Status.Allocatable[lack.Name]; isListed || strings.HasPrefix(string(lack.Name), corev1.ResourceHugePagesPrefix) {
			return "OutOf" + string(lack.Name), fmt.Sprintf("Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d",
				lack.Name, lack.Requested, lack.Used, lack.Capacity)
		}
	}
	switch isSelected, _ := nodeaffinity.GetRequiredNodeAffinity(w.pod).Match(w.node); {
	case !isSelected:
		reason, message = "NodeAffinity", placement.NotSelected
	case placement.HasPortConflict(w.pod, func() []*corev1.Pod { return loop.Only[*corev1.Pod](w.admitted[w.node.Name]) }):
		reason, message = "NodePorts", placement.PortsTaken
	case !placement.Tolerates(w.pod, w.node, corev1.TaintEffectNoExecute):
		reason, message = "TaintToleration", "node(s) had taints that the pod didn't tolerate"
	default:
		return "", ""
	}
	return reason, fmt.Sprintf("Predicate %s failed: %s", reason, message)
}
