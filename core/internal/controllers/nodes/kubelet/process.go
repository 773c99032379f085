package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
)

// simulateAnnotation chooses what a Pod's containers seem to do.
const simulateAnnotation = "kubepen/simulate"

const (
	run            = "run"
	unready        = "unready"
	succeed        = "succeed"
	fail           = "fail"
	crashLoop      = "crash-loop"
	imagePullError = "image-pull-error"
	// manual leaves the Pod's status to the user.
	manual = "manual"
)

var behaviours = []string{run, unready, succeed, fail, crashLoop, imagePullError, manual}

// sigterm is the exit code of a process that is stopped before its work is done.
const sigterm = 143

// process is what one container seems to do. All that the kubelet reports follows from it and from the spec.
type process struct {
	// pullError says why its image cannot be had, or is empty.
	pullError string
	isReady   bool
	// exits is whether it ends by itself, with code, and loops whether it is then started again.
	exits, loops bool
	code         int32
}

func isOfJob(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "Job"
}

func behaviourOf(pod *corev1.Pod) string {
	if asked, has := pod.Annotations[simulateAnnotation]; has {
		return asked
	}
	if isOfJob(pod) {
		return succeed
	}
	return run
}

func checkBehaviour(pod *corev1.Pod) error {
	if asked := behaviourOf(pod); !slices.Contains(behaviours, asked) {
		return fmt.Errorf("the annotation %s is %q, and must be one of %s", simulateAnnotation, asked, strings.Join(behaviours, ", "))
	}
	return nil
}

func (w worker) processOf(c container) process {
	behaviour := behaviourOf(w.pod)
	switch {
	case c.list == initList:
		return process{isReady: true, exits: !c.isSidecar()}
	case c.list == ephemeralList || behaviour == unready:
		return process{}
	case behaviour == run:
		return process{isReady: true}
	case behaviour == imagePullError:
		return process{pullError: "simulated by the annotation " + simulateAnnotation}
	}
	p := process{isReady: true, exits: true}
	if behaviour != succeed {
		p.isReady, p.code = false, 1
	}
	// succeed and fail end a Pod whatever its own restartPolicy. But an owner that made a Pod so would replace it without end.
	mayLoop := behaviour == crashLoop || c.spec.RestartPolicy != nil || c.State.Running == nil && metav1.GetControllerOfNoCopy(w.pod) != nil
	p.loops = mayLoop && podapi.ContainerShouldRestart(*c.spec, w.pod.Spec, p.code)
	return p
}

// codeWhenStopped is what a container exits with when it is told to stop. Only one that has work to finish takes it badly.
func (w worker) codeWhenStopped(c container) int32 {
	if c.list == mainList && (isOfJob(w.pod) || w.pod.DeletionTimestamp == nil) {
		return sigterm
	}
	return 0
}
