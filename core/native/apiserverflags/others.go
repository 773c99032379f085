package apiserverflags

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-base/featuregate"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// withoutEffect tune what Kubepen does not have, such as etcd, kubelets, peers, logs and queues, or only
// qualify a flag that is refused. A name that ends with a dash stands for all that start with it.
var withoutEffect = strings.Fields(`
	advertise-address aggregator-reject-forwarding-redirect allow-metric-labels allow-metric-labels-manifest
	apiserver-count audit- authentication-token-webhook-cache-ttl authentication-token-webhook-version
	authorization-webhook-cache- authorization-webhook-version contention-profiling coordinated-leadership-
	debug-socket-path default-watch-cache-size delete-collection-workers disable-http2-serving disabled-metrics
	enable-logs-handler enable-priority-and-fairness encryption-provider-config
	encryption-provider-config-automatic-reload endpoint-reconciler-type etcd- event-ttl external-hostname
	goaway-chance http2-max-streams-per-connection kubelet- lease-reuse-duration-seconds livez-grace-period log-
	logging-format max-connection-bytes-per-sec max-mutating-requests-inflight max-requests-inflight
	min-request-timeout oidc-ca-file oidc-client-id oidc-groups- oidc-required-claim oidc-signing-algs oidc-username-
	peer- permit-address-sharing permit-port-sharing profiling proxy-client- requestheader-allowed-names
	requestheader-extra-headers-prefix requestheader-group-headers requestheader-uid-headers
	requestheader-username-headers service-account-lookup show-hidden-metrics-for-version shutdown- storage-backend
	storage-initialization-timeout storage-media-type tls-cipher-suites tls-curve-preferences tls-min-version
	tracing-config-file v vmodule watch-cache watch-cache-sizes`)

// unwritten name a record that a suite may go looking for.
var unwritten = []string{"audit-log-path", "audit-webhook-config-file", "tracing-config-file"}

// onlyValues has the flags that change answers and are not honoured, each with the values that ask for nothing.
var onlyValues = map[string][]string{
	"admission-control":                           {""},
	"admission-control-config-file":               {""},
	"authentication-config":                       {""},
	"authentication-token-webhook-config-file":    {""},
	"authorization-config":                        {""},
	"authorization-policy-file":                   {""},
	"authorization-webhook-config-file":           {""},
	"cors-allowed-origins":                        {""},
	"default-not-ready-toleration-seconds":        {"300"},
	"default-unreachable-toleration-seconds":      {"300"},
	"egress-selector-config-file":                 {""},
	"emulated-version":                            {"", release, "kube=" + release},
	"emulation-forward-compatible":                {"false"},
	"enable-aggregator-routing":                   {"false"},
	"enable-bootstrap-token-auth":                 {"false"},
	"enable-garbage-collector":                    {"true"},
	"kubernetes-service-node-port":                {"0"},
	"min-compatibility-version":                   {""},
	"oidc-issuer-url":                             {""},
	"request-timeout":                             {"60s", "1m", "1m0s"},
	"requestheader-client-ca-file":                {""},
	"runtime-config-emulation-forward-compatible": {"false"},
	"service-account-signing-endpoint":            {""},
	"strict-transport-security-directives":        {""},
	"tls-sni-cert-key":                            {""},
}

var release = fmt.Sprintf("%d.%d", scheme.Major, scheme.Minor)

// others is what became of the flags that are not honoured.
type others struct {
	faults   []error
	warnings []string
}

// addOthers defines each of those flags that the arguments use.
func addOthers(set *pflag.FlagSet, args []string) *others {
	o := &others{}
	for i, arg := range args {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		check := o.checkFor(name)
		if check == nil || !strings.HasPrefix(arg, "-") || set.Lookup(name) != nil {
			continue
		}
		shorthand := ""
		if name == "v" {
			shorthand = name
		}
		set.FuncP(name, shorthand, "", func(value string) error {
			o.faults = append(o.faults, named(name, check(value)))
			return nil
		})
		// Such a flag's type is not known here, so one that no value follows is taken for a switch.
		if i+1 == len(args) || strings.HasPrefix(args[i+1], "-") {
			set.Lookup(name).NoOptDefVal = "true"
		}
	}
	return o
}

// checkFor returns nil for a name that is not among these flags.
func (o *others) checkFor(name string) func(value string) error {
	switch {
	case name == "feature-gates":
		return eachSwitch(isGateAsUsual)
	case name == "runtime-config":
		return eachSwitch(isVersionAsUsual)
	case onlyValues[name] != nil:
		return func(value string) error {
			if slices.Contains(onlyValues[name], value) {
				return nil
			}
			return fmt.Errorf("%q would change answers, and Kubepen cannot honour it", value)
		}
	case slices.ContainsFunc(withoutEffect, func(known string) bool {
		return name == known || strings.HasSuffix(known, "-") && strings.HasPrefix(name, known)
	}):
		return func(value string) error {
			if slices.Contains(unwritten, name) && value != "" {
				o.warnings = append(o.warnings, "--"+name+" has no effect: Kubepen writes no audit log and no traces")
			}
			return nil
		}
	}
	return nil
}

// eachSwitch checks a list such as "a=true,b=false", in which each switch must be as it is without the flag.
func eachSwitch(isAsUsual func(name string, isOn bool) bool) func(string) error {
	return func(list string) error {
		var refused []string
		for item := range strings.SplitSeq(list, ",") {
			name, value, _ := strings.Cut(item, "=")
			isOn, err := strconv.ParseBool(cmp.Or(strings.TrimSpace(value), "true"))
			if item != "" && (err != nil || !isAsUsual(strings.TrimSpace(name), isOn)) {
				refused = append(refused, item)
			}
		}
		if len(refused) > 0 {
			return fmt.Errorf("%s cannot be honoured: Kubepen has only the defaults of Kubernetes %s", strings.Join(refused, ", "), release)
		}
		return nil
	}
}

func isGateAsUsual(name string, isOn bool) bool {
	gate := featuregate.Feature(strings.TrimPrefix(name, "kube:"))
	_, isKnown := utilfeature.DefaultMutableFeatureGate.GetAll()[gate]
	return isKnown && utilfeature.DefaultFeatureGate.Enabled(gate) == isOn
}

func isVersionAsUsual(name string, isOn bool) bool {
	switch name {
	case "api/ga", "api/v1", "v1", "/v1":
		return isOn
	case "api/beta", "api/alpha":
		return !isOn
	case "api/all":
		return false
	}
	parts := append(strings.SplitN(name, "/", 3), "", "")
	version := schema.GroupVersion{Group: parts[0], Version: parts[1]}
	if parts[2] != "" {
		return isOn == (catalog.Find(store.View{}, version.WithResource(parts[2])) != nil)
	}
	return isOn == slices.ContainsFunc(catalog.Groups(store.View{}), func(group catalog.Group) bool {
		return slices.ContainsFunc(group.Versions, func(served catalog.Version) bool { return served.GroupVersion == version })
	})
}
