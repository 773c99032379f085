// Package usage owns what Pods and Nodes are said to use, and the API metrics.k8s.io that tells of it.
// Nothing is measured, since no container runs: annotations give the figures.
package usage

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	// Own is the annotation that says what a Pod uses, or a Node besides its Pods.
	Own = "kubepen/usage"
	// Load is the annotation that says what a workload's ready Pods use together. Only such a figure falls
	// for each Pod as an autoscaler adds more.
	Load = "kubepen/load"

	// largest keeps thousandths within an int64.
	largest = 1 << 50
)

// figure names one amount of an annotation. An empty container is a Pod's first.
type figure struct {
	container string
	resource  corev1.ResourceName
}

// figures holds amounts in thousandths.
type figures map[figure]int64

// item allows no exponent, since parsing a quantity with a huge one takes minutes.
var item = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:([a-z0-9-]+)\.)?(cpu|memory)=([0-9]{1,16}(?:\.[0-9]{1,9})?(?:[numkMGTP]|[KMGTP]i)?)$`)
})

// Check says why the value of one of the annotations is ignored, if it is.
func Check(annotation string) error {
	_, err := parse(annotation)
	return err
}

// parse returns no figures with an error.
func parse(annotation string) (figures, error) {
	if annotation == "" {
		return nil, nil
	}
	parsed := figures{}
	for text := range strings.SplitSeq(annotation, ",") {
		parts := item().FindStringSubmatch(strings.TrimSpace(text))
		if parts == nil {
			return nil, fmt.Errorf("%.80q is not of the form cpu=250m, memory=64Mi or CONTAINER.cpu=250m", text)
		}
		amount, err := resource.ParseQuantity(parts[3])
		if err != nil || amount.CmpInt64(largest) > 0 {
			return nil, fmt.Errorf("%s is not a quantity of at most 1Pi", parts[3])
		}
		parsed[figure{parts[1], corev1.ResourceName(parts[2])}] = amount.MilliValue()
	}
	return parsed, nil
}

// figuresOf leaves it to a controller to warn of a mistake.
func figuresOf(annotation string) figures {
	parsed, _ := parse(annotation)
	return parsed
}

func (f figures) of(pod *corev1.Pod, container string, name corev1.ResourceName) (int64, bool) {
	amount, isGiven := f[figure{container, name}]
	if !isGiven && len(pod.Spec.Containers) > 0 && container == pod.Spec.Containers[0].Name {
		amount, isGiven = f[figure{"", name}]
	}
	return amount, isGiven
}

// Quantity returns thousandths of a resource in the format that is usual for it.
func Quantity(name corev1.ResourceName, thousandths int64) resource.Quantity {
	if name == corev1.ResourceMemory {
		return *resource.NewMilliQuantity(thousandths, resource.BinarySI)
	}
	return *resource.NewMilliQuantity(thousandths, resource.DecimalSI)
}
