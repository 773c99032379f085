package kubelet

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kubepen/kubepen/core/internal/containers"
	"github.com/kubepen/kubepen/core/internal/podspec"
)

// The exit codes of a process that is stopped before its work is done, and of one that is killed.
const sigterm, sigkill = 143, 137

// process is what one container seems to do, where no script decides that.
type process struct {
	// pullError says why its image cannot be had, or is empty.
	pullError string
	// isReady is false if it is not ready whatever its probes say.
	isReady bool
	// exits is whether it ends at once, with code, and loops whether it is then started again.
	exits, loops bool
	code         int32
}

// hasTask reports whether somebody waits for a Pod to end: a Job, Helm for a test or another hook, or kubectl run -i.
func hasTask(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner != nil {
		return owner.Kind == "Job"
	}
	first := &pod.Spec.Containers[0]
	return first.StdinOnce && len(first.Command)+len(first.Args) > 0 ||
		metav1.HasAnnotation(pod.ObjectMeta, "helm.sh/hook") && pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
}

// runOf returns a container's latest run, or nil.
func (w worker) runOf(c container) *containers.Container {
	return w.sandbox.Find(c.Name, c.ContainerID)
}

func (w worker) processOf(c container) process {
	asked, isInit := w.rules.Of(w.pod, c.spec), c.list == initList && !c.isSidecar()
	behaviour := asked.Name
	if run := w.runOf(c); behaviour == "" {
		if behaviour = podspec.Run; (run == nil || !run.IsScript) && (isInit || c.list == mainList && hasTask(w.pod)) {
			behaviour = podspec.Succeed
		}
	}
	switch behaviour {
	case podspec.Run, podspec.FailLiveness, podspec.Manual:
		return process{isReady: !isInit && c.list != ephemeralList}
	case podspec.Unready:
		return process{}
	case podspec.ImagePullError:
		return process{pullError: "simulated by " + asked.Source}
	}
	p := process{exits: true, code: map[string]int32{podspec.Fail: 1, podspec.CrashLoop: 1, podspec.OOMKilled: sigkill}[behaviour]}
	p.isReady = p.code == 0 && c.list == mainList
	// succeed and fail end a Pod whatever its own restartPolicy. But an owner that made a Pod so would replace it without end.
	mayLoop := behaviour == podspec.CrashLoop || behaviour == podspec.OOMKilled || c.spec.RestartPolicy != nil || c.list == initList ||
		c.State.Running == nil && metav1.GetControllerOfNoCopy(w.pod) != nil
	p.loops = mayLoop && w.restarts(c, p.code)
	return p
}

// restarts reports whether the policies have a container started again after this exit code.
func (w worker) restarts(c container, code int32) bool {
	isDone := c.list == ephemeralList || c.list == initList && !c.isSidecar() && code == 0
	return !isDone && podapi.ContainerShouldRestart(*c.spec, w.pod.Spec, code)
}

// codeWhenStopped is what a container that runs no script exits with when it is told to stop.
// Only one that has work to finish takes it badly.
func (w worker) codeWhenStopped(c container) int32 {
	if c.list == mainList && (hasTask(w.pod) || w.pod.DeletionTimestamp == nil) || c.list == initList && !c.isSidecar() {
		return sigterm
	}
	return 0
}
