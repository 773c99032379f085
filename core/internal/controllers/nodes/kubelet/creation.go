package kubelet

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/util/parsers"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/controllers/loop"
)

// This file has the steps before a container exists, and how each can fail.

func (w worker) pull(c container) {
	if image := c.spec.Image; c.spec.ImagePullPolicy == corev1.PullAlways {
		w.note(c, normal, "Pulling", "Pulling image %q", image)
		w.note(c, normal, "Pulled", "Successfully pulled image %q in 0s (0s including waiting). Image size: 0 bytes.", image)
	} else {
		w.note(c, normal, "Pulled", "Container image %q already present on machine and can be accessed by the pod", image)
	}
}

// failToPull has a container's pull fail, and at the next sync puts it in back-off.
func (w worker) failToPull(c container, cause string) {
	const failed, backingOff, forbidden = "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull"
	if c.State.Running != nil {
		w.replace(c, "Stopping container %s")
	}
	backOff := fmt.Sprintf("Back-off pulling image %q", c.spec.Image)
	switch message := fmt.Sprintf("%s: %s: %s", backOff, failed, cause); {
	case c.spec.ImagePullPolicy == corev1.PullNever:
		message = fmt.Sprintf("Container image %q is not present with pull policy of Never", c.spec.Image)
		if c.isWaitingFor(forbidden) && c.State.Waiting.Message == message {
			return
		}
		w.note(c, warning, forbidden, "%s", message)
		c.wait(forbidden, message)
	case c.isWaitingFor(failed):
		w.note(c, normal, "BackOff", "%s", backOff)
		c.wait(backingOff, message)
	case c.isWaitingFor(backingOff) && c.State.Waiting.Message == message:
		return
	default:
		w.note(c, normal, "Pulling", "Pulling image %q", c.spec.Image)
		w.note(c, warning, "Failed", "Failed to pull image %q: %s", c.spec.Image, cause)
		c.wait(failed, cause)
	}
	w.note(c, warning, "Failed", "Error: %s", c.State.Waiting.Reason)
	if c.isWaitingFor(failed) {
		w.reportMissingSecrets()
	}
}

func (w worker) reportMissingSecrets() {
	var missing []string
	for _, secret := range w.pod.Spec.ImagePullSecrets {
		if secret.Name != "" && loop.Get[*corev1.Secret](w.Run, w.pod.Namespace, secret.Name) == nil {
			missing = append(missing, secret.Name)
		}
	}
	if len(missing) > 0 {
		w.record(w.Warn(w.pod, "FailedToRetrieveImagePullSecret",
			"Unable to retrieve some image pull secrets (%s); attempting to pull the image may not succeed.", strings.Join(missing, ", ")))
	}
}

// refuseImageName keeps a container waiting if no registry could have its image, and reports whether it does.
func (w worker) refuseImageName(c container) bool {
	const reason = "InvalidImageName"
	_, _, _, err := parsers.ParseImageName(c.spec.Image)
	if err == nil {
		return false
	}
	if message := fmt.Sprintf("Failed to apply default image tag %q: %v", c.spec.Image, err); !c.isWaitingFor(reason) || c.State.Waiting.Message != message {
		w.note(c, warning, "InspectFailed", "%s", message)
		w.note(c, warning, "Failed", "Error: %s", reason)
		c.wait(reason, message)
	}
	return true
}

// refuseConfig keeps a container waiting if what it needs is missing or forbidden, and reports whether it does.
func (w worker) refuseConfig(c container) bool {
	const reason = "CreateContainerConfigError"
	_, err := w.given(c)
	shared, own := w.securityOf(c)
	if err == nil && ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false) && ptr.Deref(cmp.Or(own.RunAsUser, shared.RunAsUser), 1) == 0 {
		err = fmt.Errorf("container's runAsUser breaks non-root policy (pod: %q, container: %s)", w.fullName(), c.Name)
	}
	if err != nil && (!c.isWaitingFor(reason) || c.State.Waiting.Message != err.Error()) {
		w.pull(c)
		w.note(c, warning, "Failed", "Error: %v", err)
		c.wait(reason, err.Error())
	}
	return err != nil
}
