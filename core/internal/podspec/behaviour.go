package podspec

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
)

// SimulateAnnotation chooses what a Pod's containers seem to do.
const SimulateAnnotation = "kubepen/simulate"

// The behaviours that the annotation or a rule can ask for.
const (
	Run            = "run"
	Unready        = "unready"
	Succeed        = "succeed"
	Fail           = "fail"
	CrashLoop      = "crash-loop"
	ImagePullError = "image-pull-error"
	OOMKilled      = "oom-killed"
	FailLiveness   = "fail-liveness"
	// Manual leaves the status of the whole Pod to the user.
	Manual = "manual"
)

var behaviours = []string{Run, Unready, Succeed, Fail, CrashLoop, ImagePullError, OOMKilled, FailLiveness, Manual}

// Behaviour is what one container is asked to do in place of its command.
type Behaviour struct {
	// Name is empty if nothing is asked.
	Name string
	// Source says who asks, in words that can follow "simulated by".
	Source string
}

// choice is a value such as "run,proxy=crash-loop": behaviours by container, and under "" that of the others.
type choice map[string]string

func parseChoice(text string) (choice, error) {
	chosen := choice{}
	for part := range strings.SplitSeq(text, ",") {
		container, behaviour, isNamed := strings.Cut(part, "=")
		if !isNamed {
			container, behaviour = "", part
		}
		container, behaviour = strings.TrimSpace(container), strings.TrimSpace(behaviour)
		switch {
		case !slices.Contains(behaviours, behaviour) || isNamed && container == "":
			return nil, fmt.Errorf("must be one of %s, alone or as CONTAINER=BEHAVIOUR", strings.Join(behaviours, ", "))
		case behaviour == Manual && strings.ContainsAny(text, ",="):
			return nil, fmt.Errorf("must not have more than %s, which is for the whole Pod", Manual)
		case chosen[container] != "":
			return nil, fmt.Errorf("must not give a container both %s and %s", chosen[container], behaviour)
		}
		chosen[container] = behaviour
	}
	return chosen, nil
}

// CheckAnnotation says what is wrong with a Pod's annotation, if it has one.
func CheckAnnotation(pod *corev1.Pod) error {
	text, has := pod.Annotations[SimulateAnnotation]
	if !has {
		return nil
	}
	chosen, err := parseChoice(text)
	if err != nil {
		return fmt.Errorf("the annotation %s is %q, and %w", SimulateAnnotation, text, err)
	}
	delete(chosen, "")
	var names []string
	for c := range podapi.ContainerIter(&pod.Spec, podapi.AllContainers) {
		delete(chosen, c.Name)
		names = append(names, c.Name)
	}
	if len(chosen) > 0 {
		return fmt.Errorf("the annotation %s is %q, and must name only the Pod's containers: %s", SimulateAnnotation, text, strings.Join(names, ", "))
	}
	return nil
}

// annotated returns what the annotation asks of a container. A behaviour that names none is for the main containers.
func annotated(pod *corev1.Pod, container string) string {
	text, has := pod.Annotations[SimulateAnnotation]
	if !has {
		return ""
	}
	chosen, _ := parseChoice(text) // CheckAnnotation tells of it.
	if chosen[container] == "" && slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == container }) {
		return chosen[""]
	}
	return chosen[container]
}
