package kinds

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	serviceapi "k8s.io/kubernetes/pkg/api/service"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

var serviceStrategy = verbs.StrategyFuncs[*api.Service]{
	CreateOnUpdate: true,
	Ignores:        ignoresStatus,
	OnCreate:       func(_ context.Context, service *api.Service) { service.Status = api.ServiceStatus{} },
	OnUpdate: func(_ context.Context, service, old *api.Service) {
		service.Status = old.Status
		dropFieldsOfOldType(service, old)
	},
	Check:       check(validation.ValidateServiceCreate),
	CheckUpdate: checkUpdate(validation.ValidateServiceUpdate),
	Warn: func(_ context.Context, service, old *api.Service) []string {
		return serviceapi.GetWarningsForService(service, old)
	},
	// The real server stores this field and hides it on every read.
	Finish: func(service *api.Service) {
		if !hasAddress(service) {
			service.Spec.InternalTrafficPolicy = nil
		}
	},
}

var serviceStatus = serviceStrategy.Subresource(verbs.StrategyFuncs[*api.Service]{
	Ignores:     ignoresSpec,
	OnUpdate:    func(_ context.Context, service, old *api.Service) { service.Spec = old.Spec },
	CheckUpdate: checkUpdate(validation.ValidateServiceStatusUpdate),
	Warn: func(_ context.Context, service, _ *api.Service) (warnings []string) {
		for i, ingress := range service.Status.LoadBalancer.Ingress {
			if ingress.IP != "" {
				warnings = append(warnings, utilvalidation.GetWarningsForIP(field.NewPath("status", "loadBalancer", "ingress").Index(i), ingress.IP)...)
			}
		}
		return warnings
	},
})

func serviceHooks(k *kind) {
	k.storage.Fields = selectable(func(service *corev1.Service) fields.Set {
		return fields.Set{"spec.clusterIP": service.Spec.ClusterIP, "spec.type": string(service.Spec.Type)}
	})
	k.storage.Begin = allocateService
	k.storage.Stored = releaseAddresses
	k.addConnection("proxy", "ServiceProxyOptions", proxyVerbs)
}

func allocateService(ctx context.Context, object, oldObject store.Object, dryRun bool) error {
	service := object.(*api.Service)
	old, _ := oldObject.(*api.Service)
	if old != nil {
		keepAllocated(service, old)
	}
	alignClusterIPs(service, old)
	if hasAddress(service) {
		if err := chooseFamilies(ctx, service, old); err != nil {
			return err
		}
		if err := allocateAddresses(ctx, service, old, dryRun); err != nil {
			return err
		}
	}
	return allocatePorts(ctx, service, old, dryRun)
}

func hasAddress(service *api.Service) bool {
	return service.Spec.Type != api.ServiceTypeExternalName
}

func isBalanced(service *api.Service) bool {
	return service.Spec.Type == api.ServiceTypeLoadBalancer
}

func mayHaveNodePorts(service *api.Service) bool {
	return service.Spec.Type == api.ServiceTypeNodePort || isBalanced(service)
}

// getsNodePorts reports whether the server chooses the node ports that are left out.
func getsNodePorts(service *api.Service) bool {
	return mayHaveNodePorts(service) && (!isBalanced(service) || ptr.Deref(service.Spec.AllocateLoadBalancerNodePorts, true))
}

func nodePortsOf(service *api.Service) sets.Set[int32] {
	ports := sets.New[int32]()
	for _, port := range service.Spec.Ports {
		ports.Insert(port.NodePort)
	}
	return ports.Delete(0)
}

// keepAllocated lets an update leave out what the server chose, as the manifest that created the Service did.
func keepAllocated(service, old *api.Service) {
	spec := &service.Spec
	if hasAddress(service) && hasAddress(old) {
		spec.ClusterIP = cmp.Or(spec.ClusterIP, old.Spec.ClusterIP)
		if len(spec.ClusterIPs) == 0 {
			spec.ClusterIPs = old.Spec.ClusterIPs
		}
	}
	if getsNodePorts(service) && getsNodePorts(old) {
		named := nodePortsOf(service)
		for i, port := range spec.Ports {
			j := slices.IndexFunc(old.Spec.Ports, func(oldPort api.ServicePort) bool { return oldPort.Name == port.Name })
			if port.NodePort == 0 && j >= 0 && !named.Has(old.Spec.Ports[j].NodePort) {
				spec.Ports[i].NodePort = old.Spec.Ports[j].NodePort
			}
		}
	}
	if serviceapi.NeedsHealthCheck(service) && serviceapi.NeedsHealthCheck(old) {
		spec.HealthCheckNodePort = cmp.Or(spec.HealthCheckNodePort, old.Spec.HealthCheckNodePort)
	}
}

// alignClusterIPs makes clusterIPs follow clusterIP for a client that knows only the older field.
func alignClusterIPs(service, old *api.Service) {
	spec, was := &service.Spec, ptr.Deref(old, api.Service{}).Spec
	switch {
	case spec.ClusterIP == was.ClusterIP && len(spec.ClusterIPs) == 0:
		spec.ClusterIPs = was.ClusterIPs
	case spec.ClusterIP != was.ClusterIP && slices.Equal(spec.ClusterIPs, was.ClusterIPs):
		spec.ClusterIPs = nil
		if spec.ClusterIP != "" {
			spec.ClusterIPs = []string{spec.ClusterIP}
		}
	}
}

// dropFieldsOfOldType clears the fields that only the old type allowed, where the update left them as they
// were. One that it changed stays, for validation to refuse.
func dropFieldsOfOldType(service, old *api.Service) {
	spec, was := &service.Spec, old.Spec
	lost := func(trait func(*api.Service) bool) bool { return trait(old) && !trait(service) }
	if lost(hasAddress) {
		if spec.ClusterIP == was.ClusterIP && slices.Equal(spec.ClusterIPs, was.ClusterIPs) {
			spec.ClusterIP, spec.ClusterIPs = "", nil
		}
		if slices.Equal(spec.IPFamilies, was.IPFamilies) {
			spec.IPFamilies = nil
		}
		clearIfSame(&spec.IPFamilyPolicy, was.IPFamilyPolicy)
	}
	if lost(mayHaveNodePorts) && nodePortsOf(old).IsSuperset(nodePortsOf(service)) {
		for i := range spec.Ports {
			spec.Ports[i].NodePort = 0
		}
	}
	if lost(serviceapi.NeedsHealthCheck) && spec.HealthCheckNodePort == was.HealthCheckNodePort {
		spec.HealthCheckNodePort = 0
	}
	if lost(isBalanced) {
		clearIfSame(&spec.AllocateLoadBalancerNodePorts, was.AllocateLoadBalancerNodePorts)
		clearIfSame(&spec.LoadBalancerClass, was.LoadBalancerClass)
	}
	if lost(serviceapi.ExternallyAccessible) && spec.ExternalTrafficPolicy == was.ExternalTrafficPolicy {
		spec.ExternalTrafficPolicy = ""
	}
	if !isBalanced(service) {
		service.Status.LoadBalancer = api.LoadBalancerStatus{}
	}
}

func clearIfSame[T comparable](value **T, old *T) {
	if ptr.Equal(*value, old) {
		*value = nil
	}
}
