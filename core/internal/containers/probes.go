package containers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/host"
	"github.com/kubepen/kubepen/core/internal/podspec"
	"github.com/kubepen/kubepen/core/internal/shell"
)

// The kinds of probe, as Events name them.
const startup, liveness, readiness = "Startup", "Liveness", "Readiness"

// A probe's failures are all reported at first, and then as seldom as a real recorder lets them through.
const reportBurst, reportInterval = 25, 5 * time.Minute

var defaultProbe = corev1.Probe{PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3}

type probe struct {
	kind string
	spec *corev1.Probe
	// argv is nil unless the probe is interpreted.
	argv []string
	// failure is set if a behaviour has every attempt fail.
	failure string
	// due is when the next attempt starts, or zero once no attempt could change anything.
	due time.Time

	attempt *process
	output  bounded
	timeout time.Time

	// streak counts the latest attempts that had the same result.
	streak    int32
	hasPassed bool
	reports   int
	reported  time.Time
}

// bounded keeps the start of a probe's output.
type bounded []byte

func (b *bounded) Write(data []byte) (int, error) {
	const most = 10 << 10
	*b = append(*b, data[:min(len(data), most-len(*b))]...)
	return len(data), nil
}

func asText(data []byte) string { return strings.ToValidUTF8(string(data), "\uFFFD") }

func (c *Container) probe(kind string) *probe {
	if i := slices.IndexFunc(c.probes, func(p *probe) bool { return p.kind == kind }); i >= 0 {
		return c.probes[i]
	}
	return nil
}

// addProbes leaves out the attempts before a time.
func (c *Container) addProbes(ctx context.Context, from time.Time) {
	add := func(kind string, spec *corev1.Probe, failure string) {
		if spec == nil {
			return
		}
		p := &probe{kind: kind, spec: spec, failure: failure, due: c.config.Started.Add(seconds(spec.InitialDelaySeconds))}
		if period := seconds(spec.PeriodSeconds); p.due.Before(from) {
			p.due = p.due.Add((from.Sub(p.due) + period - 1).Truncate(period))
		}
		if spec.Exec != nil && len(spec.Exec.Command) > 0 && failure == "" {
			if argv := c.config.Given.Expand(spec.Exec.Command); c.config.Given.FindLack(argv) == nil {
				p.argv = argv
			}
		}
		c.probes = append(c.probes, p)
	}
	switch spec, asked := c.config.Spec, c.config.Behaviour; asked.Name {
	case "":
		add(startup, spec.StartupProbe, "")
		add(liveness, spec.LivenessProbe, "")
		add(readiness, spec.ReadinessProbe, "")
		c.mayListen = !c.IsScript || len(c.probes) == 0 || mayListen(ctx, c.config.Pod)
	case podspec.FailLiveness:
		add(liveness, cmp.Or(spec.LivenessProbe, &defaultProbe), "simulated by "+asked.Source)
	case podspec.Unready:
		add(readiness, spec.ReadinessProbe, "simulated by "+asked.Source)
	}
}

// Rebehave gives a running container the probes of another behaviour, which also takes the place of its script.
func (c *Container) Rebehave(ctx context.Context, asked podspec.Behaviour) {
	if asked == c.config.Behaviour {
		return
	}
	for _, p := range c.probes {
		p.attempt.close()
	}
	if c.main != nil {
		c.abandonScript(fmt.Sprintf("%s asks for %s", asked.Source, asked.Name))
	}
	c.config.Behaviour, c.probes, c.IsStarted = asked, nil, false
	c.addProbes(ctx, c.sandbox.now)
	c.sandbox.step()
}

func mayListen(ctx context.Context, pod *corev1.Pod) bool {
	for spec := range podapi.ContainerIter(&pod.Spec, podapi.InitContainers|podapi.Containers) {
		if !podspec.IsScript(spec) || host.Of(ctx).HandlerOf(spec.Image) != nil {
			return true
		}
	}
	return pod.Spec.HostNetwork
}

// isOnDuty is false for a probe that waits for the container to start, or has nothing more to decide.
func (p *probe) isOnDuty(c *Container) bool {
	if c.stopping != nil {
		return p.kind == readiness && c.IsStarted
	}
	return c.hook == nil && c.IsStarted != (p.kind == startup)
}

func (p *probe) next(c *Container) time.Time {
	switch {
	case !p.isOnDuty(c):
		return time.Time{}
	case p.attempt != nil:
		return earliest(p.attempt.wakeAt(), p.timeout)
	}
	return p.due
}

func (p *probe) step(c *Container) {
	now := c.sandbox.now
	if !p.isOnDuty(c) || p.attempt == nil && (p.due.IsZero() || p.due.After(now)) {
		return
	}
	if p.attempt == nil {
		if p.due = now.Add(seconds(p.spec.PeriodSeconds)); p.argv == nil {
			failure := cmp.Or(p.failure, p.refusal(c))
			p.conclude(c, failure == "", failure)
			return
		}
		p.output, p.timeout = nil, now.Add(seconds(p.spec.TimeoutSeconds))
		p.attempt = &process{Running: shell.Start(c.describe(p.argv, &p.output, &p.output))}
	}
	switch status := c.run(p.attempt); {
	case status.Done:
		p.conclude(c, status.Code == 0, asText(p.output))
	case !p.timeout.After(now):
		p.attempt.close()
		p.conclude(c, false, fmt.Sprintf("command timed out: %q timed out after %s", strings.Join(p.argv, " "), seconds(p.spec.TimeoutSeconds)))
	default:
		return
	}
	if p.attempt = nil; !p.due.After(now) {
		p.due = now.Add(time.Second)
	}
}

// refusal says why a probe over the network fails, or is empty. It fails only in a Pod that runs nothing but scripts.
func (p *probe) refusal(c *Container) string {
	if c.mayListen || slices.ContainsFunc(c.sandbox.runs, func(other *Container) bool { return other.Ending == nil && !other.IsScript }) {
		return ""
	}
	address := func(port intstr.IntOrString) string {
		for _, declared := range c.config.Spec.Ports {
			if port.Type == intstr.String && declared.Name == port.StrVal {
				port = intstr.FromInt32(declared.ContainerPort)
			}
		}
		return c.config.Pod.Status.PodIP + ":" + port.String()
	}
	const refused = "dial tcp %s: connect: connection refused"
	switch get, socket := p.spec.HTTPGet, p.spec.TCPSocket; {
	case get != nil && get.Host == "":
		return fmt.Sprintf(`Get "%s://%s/%s": `+refused, strings.ToLower(string(get.Scheme)), address(get.Port), strings.TrimPrefix(get.Path, "/"), address(get.Port))
	case socket != nil && socket.Host == "":
		return fmt.Sprintf(refused, address(socket.Port))
	case p.spec.GRPC != nil:
		return fmt.Sprintf("timeout: failed to connect service %q within %s: context deadline exceeded", address(intstr.FromInt32(p.spec.GRPC.Port)), seconds(p.spec.TimeoutSeconds))
	}
	return ""
}

// conclude takes one attempt's result. One that needed the image has passed.
func (p *probe) conclude(c *Container, hasPassed bool, output string) {
	if hasPassed != p.hasPassed {
		p.streak = 0
	}
	p.hasPassed, p.streak = hasPassed, p.streak+1
	threshold := p.spec.SuccessThreshold
	if now := c.sandbox.now; !hasPassed {
		if threshold = p.spec.FailureThreshold; p.reports < reportBurst || now.Sub(p.reported) >= reportInterval {
			p.reports, p.reported = p.reports+1, now
			c.note(corev1.EventTypeWarning, "Unhealthy", "%s probe failed: %s", p.kind, output)
		}
	}
	if p.streak < threshold {
		return
	}
	if p.argv == nil && (hasPassed || p.failure != "") {
		p.due = time.Time{}
	}
	switch {
	case p.kind == readiness:
		c.IsReady = hasPassed
	case hasPassed:
		c.setStarted()
	default:
		c.condemn(p.spec.TerminationGracePeriodSeconds, c.verdict(p.kind))
	}
}

func (c *Container) verdict(kind string) string {
	spec, pod := c.config.Spec, c.config.Pod
	failed := fmt.Sprintf("%s failed %s probe", spec.Name, strings.ToLower(kind))
	switch {
	case slices.ContainsFunc(pod.Spec.InitContainers, func(init corev1.Container) bool { return init.Name == spec.Name }):
		return "Init container " + failed
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		return "Container " + failed
	}
	return "Container " + failed + ", will be restarted"
}
