package podspec

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/host"
)

const clusterDomain = "cluster.local"

// Hostname returns a Pod's own host name, and its domain if it has one.
func Hostname(pod *corev1.Pod) (name, domain string) {
	const longest = 63
	if name = cmp.Or(ptr.Deref(pod.Spec.HostnameOverride, ""), pod.Spec.Hostname, pod.Name); len(name) > longest {
		name = strings.TrimRight(name[:longest], "-.")
	}
	if pod.Spec.Subdomain != "" && pod.Spec.HostnameOverride == nil {
		domain = pod.Spec.Subdomain + "." + pod.Namespace + ".svc." + clusterDomain
	}
	return name, domain
}

func hostsOf(pod *corev1.Pod) []byte {
	const loopback = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
	text := []byte("# Kubernetes-managed hosts file (host network).\n" + loopback)
	if !pod.Spec.HostNetwork {
		text = []byte("# Kubernetes-managed hosts file.\n" + loopback +
			"fe00::0\tip6-localnet\nfe00::0\tip6-mcastprefix\nfe00::1\tip6-allnodes\nfe00::2\tip6-allrouters\n")
		names, domain := Hostname(pod)
		if domain != "" {
			names += "." + domain + "\t" + names
		}
		for _, address := range pod.Status.PodIPs {
			text = fmt.Appendf(text, "%s\t%s\n", address.IP, names)
		}
	}
	if len(pod.Spec.HostAliases) > 0 {
		text = append(text, "\n# Entries added by HostAliases.\n"...)
	}
	for _, alias := range pod.Spec.HostAliases {
		text = fmt.Appendf(text, "%s\t%s\n", alias.IP, strings.Join(alias.Hostnames, "\t"))
	}
	return text
}

// resolversOf returns resolv.conf. The cluster's name server has the tenth address for Services, as kubeadm's has.
func resolversOf(ctx context.Context, pod *corev1.Pod) (text []byte) {
	var servers, searches, options []string
	switch policy := pod.Spec.DNSPolicy; {
	case policy == corev1.DNSNone:
	case policy == corev1.DNSDefault || policy == corev1.DNSClusterFirst && pod.Spec.HostNetwork:
		servers, searches = []string{"127.0.0.1"}, []string{"."}
	default:
		address := host.Of(ctx).ServiceRanges()[0].Masked().Addr()
		for range 10 {
			address = address.Next()
		}
		servers, options = []string{address.String()}, []string{"ndots:5"}
		searches = []string{pod.Namespace + ".svc." + clusterDomain, "svc." + clusterDomain, clusterDomain}
	}
	if config := pod.Spec.DNSConfig; config != nil {
		servers, searches = appendNew(servers, config.Nameservers), appendNew(searches, config.Searches)
		for _, option := range config.Options {
			options = slices.DeleteFunc(options, func(old string) bool { return strings.HasPrefix(old+":", option.Name+":") })
			options = append(options, strings.TrimSuffix(option.Name+":"+ptr.Deref(option.Value, ""), ":"))
		}
	}
	if len(searches) > 0 {
		text = fmt.Appendf(text, "search %s\n", strings.Join(searches, " "))
	}
	const mostServers = 3
	for _, server := range servers[:min(len(servers), mostServers)] {
		text = fmt.Appendf(text, "nameserver %s\n", server)
	}
	if len(options) > 0 {
		text = fmt.Appendf(text, "options %s\n", strings.Join(options, " "))
	}
	return text
}

func appendNew(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
