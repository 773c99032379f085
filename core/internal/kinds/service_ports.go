package kinds

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	serviceapi "k8s.io/kubernetes/pkg/api/service"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/store"
)

var defaultNodePorts = utilnet.PortRange{Base: 30000, Size: 2768}

// nodePorts is the ports in use. They are read from the stored Services, so there is no second record to
// keep in step, and a failed request has nothing to give back.
type nodePorts struct {
	portallocator.Interface
	ctx   context.Context
	valid utilnet.PortRange
	used  sets.Set[int]
}

func nodePortsInUse(ctx context.Context) nodePorts {
	used := sets.New[int]()
	for service := range store.List[*corev1.Service](store.ViewOf(ctx), api.Resource("services"), "") {
		used.Insert(int(service.Spec.HealthCheckNodePort))
		for _, port := range service.Spec.Ports {
			used.Insert(int(port.NodePort))
		}
	}
	return nodePorts{ctx: ctx, valid: cmp.Or(host.Of(ctx).NodePorts, defaultNodePorts), used: used}
}

func (n nodePorts) Has(port int) bool { return n.used.Has(port) }

func (n nodePorts) Allocate(port int) error {
	if !n.valid.Contains(port) {
		return &portallocator.ErrNotInRange{ValidPorts: n.valid.String()}
	}
	if n.Has(port) {
		return portallocator.ErrAllocated
	}
	n.used.Insert(port)
	return nil
}

// AllocateNext leaves the first ports, which people ask for by number, until the rest are gone.
func (n nodePorts) AllocateNext() (int, error) {
	first, size := n.valid.Base, n.valid.Size
	port, found := chooseFree(n.ctx, first, first+reserved(size, 32, 128), first+size, func(port int) bool { return !n.Has(port) })
	if !found {
		return 0, portallocator.ErrFull
	}
	return port, n.Allocate(port)
}

// allocatePorts takes the node ports that the Service asks for, and chooses those that it leaves out.
func allocatePorts(ctx context.Context, service, old *api.Service, dryRun bool) error {
	if !mayHaveNodePorts(service) {
		return nil
	}
	// Upstream's operation supplies the rules of a dry run, which checks less and answers with other ports.
	operation := portallocator.StartOperation(nodePortsInUse(ctx), dryRun)
	take := func(port *int32) (err error) {
		if *port != 0 {
			return operation.Allocate(int(*port))
		}
		chosen, err := operation.AllocateNext()
		*port = int32(chosen)
		return err
	}
	held := sets.New[int32]()
	if old != nil {
		held = nodePortsOf(old)
	}
	ports := service.Spec.Ports
	for i := range ports {
		port := &ports[i]
		if port.NodePort == 0 && !getsNodePorts(service) {
			continue
		}
		isHeld := held.Has(port.NodePort)
		if old == nil {
			isHeld = shareNodePort(ports, i)
		}
		if asked := port.NodePort; !isHeld {
			if err := take(&port.NodePort); err != nil && asked != 0 {
				return invalidService(service, field.Invalid(field.NewPath("spec", "ports").Index(i).Child("nodePort"), asked, err.Error()))
			} else if err != nil {
				return apierrors.NewInternalError(fmt.Errorf("failed to allocate a nodePort: %w", err))
			}
			held.Insert(port.NodePort)
		}
		isRepeat := func(p api.ServicePort) bool { return p.NodePort == port.NodePort && p.Protocol == port.Protocol }
		if old != nil && slices.ContainsFunc(ports[:i], isRepeat) {
			return fmt.Errorf("duplicate nodePort: {%s %d}", port.Protocol, port.NodePort)
		}
	}
	if serviceapi.NeedsHealthCheck(service) && (old == nil || !serviceapi.NeedsHealthCheck(old)) {
		which := "requested"
		if service.Spec.HealthCheckNodePort == 0 {
			which = "a"
		}
		if err := take(&service.Spec.HealthCheckNodePort); err != nil {
			return apierrors.NewInternalError(fmt.Errorf("failed to allocate %s HealthCheck NodePort %d: %w", which, service.Spec.HealthCheckNodePort, err))
		}
	}
	return nil
}

// shareNodePort gives the ports of a new Service that differ only in protocol one node port, unless each names
// its own. It reports whether an earlier port has already taken the one that port i now has.
func shareNodePort(ports []api.ServicePort, i int) bool {
	first := slices.IndexFunc(ports, func(p api.ServicePort) bool { return p.Port == ports[i].Port && p.NodePort != 0 })
	if first < 0 {
		return false
	}
	if ports[i].NodePort == 0 {
		ports[i].NodePort = ports[first].NodePort
	}
	return first < i && ports[first].NodePort == ports[i].NodePort
}
