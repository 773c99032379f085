package podspec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/util/parsers"

	"github.com/kubepen/kubepen/core/internal/store"
)

// ImageRulesKey names the ConfigMap whose lines give images their behaviours.
var ImageRulesKey = store.Key{Resource: corev1.Resource("configmaps"), Namespace: metav1.NamespaceSystem, Name: "kubepen-simulate"}

// Each container is held against every rule, so their number bounds the time of a sync.
const mostRules, longestPattern = 200, 512

type rule struct {
	pattern string
	images  *regexp.Regexp
	choice  choice
}

// ImageRules are a cluster's rules for images.
type ImageRules struct {
	rules []rule
	// Faults says which lines are ignored, and why.
	Faults []string
}

// ImageRulesIn reads the rules' ConfigMap, which may be nil.
func ImageRulesIn(entry *store.Entry) ImageRules {
	if entry == nil {
		return ImageRules{}
	}
	rules, _ := store.Remember(&entry.Derived, ImageRulesKey, func() (r ImageRules, _ error) {
		r.rules, r.Faults = parseRules(entry.Object.(*corev1.ConfigMap))
		return r, nil
	})
	return rules
}

// ImageRulesOf returns the rules that a cluster has.
func ImageRulesOf(view store.View) ImageRules { return ImageRulesIn(view.Get(ImageRulesKey)) }

// Of returns what a container of any kind is asked to do: by its Pod's annotation, or else by the first rule for it.
func (r ImageRules) Of(pod *corev1.Pod, c *corev1.Container) Behaviour {
	if name := annotated(pod, c.Name); name != "" {
		return Behaviour{name, "the annotation " + SimulateAnnotation}
	}
	if len(r.rules) == 0 {
		return Behaviour{}
	}
	spellings := spellingsOf(c.Image)
	for _, rule := range r.rules {
		if name := cmp.Or(rule.choice[c.Name], rule.choice[""]); name != "" && slices.ContainsFunc(spellings, rule.images.MatchString) {
			return Behaviour{name, fmt.Sprintf("the rule for %s in the ConfigMap %s/%s", rule.pattern, ImageRulesKey.Namespace, ImageRulesKey.Name)}
		}
	}
	return Behaviour{}
}

// IsManual reports whether a Pod's status is left to the user.
func (r ImageRules) IsManual(pod *corev1.Pod) bool {
	for c := range podapi.ContainerIter(&pod.Spec, podapi.Containers) {
		if r.Of(pod, c).Name == Manual {
			return true
		}
	}
	return false
}

// spellingsOf returns the names that a pattern may know an image by: with and without Docker Hub's prefix, its tag and its digest.
func spellingsOf(image string) []string {
	spellings := []string{image}
	full, tag, digest, err := parsers.ParseImageName(image)
	if err != nil {
		return spellings
	}
	onHub := strings.TrimPrefix(full, "docker.io/")
	for _, name := range []string{full, onHub, strings.TrimPrefix(onHub, "library/"), strings.Replace(full, "docker.io/library/", "docker.io/", 1)} {
		spellings = append(spellings, name)
		if tag != "" {
			spellings = append(spellings, name+":"+tag)
		}
		if digest != "" {
			spellings = append(spellings, name+"@"+digest)
		}
	}
	return spellings
}

// parseRules reads the lines of every key, in the order of the keys. A bad line is a fault, and spoils no other.
func parseRules(configMap *corev1.ConfigMap) (rules []rule, faults []string) {
	for _, key := range slices.Sorted(maps.Keys(configMap.Data)) {
		for i, line := range strings.Split(configMap.Data[key], "\n") {
			line, _, _ = strings.Cut(line, "#")
			words := strings.Fields(line)
			if len(words) == 0 {
				continue
			}
			if len(rules) == mostRules {
				return rules, append(faults, fmt.Sprintf("Line %d of %s and all after it are ignored: there may be at most %d rules", i+1, key, mostRules))
			}
			if parsed, err := parseRule(words[0], strings.Join(words[1:], " ")); err != nil {
				faults = append(faults, fmt.Sprintf("Line %d of %s is ignored: %v", i+1, key, err))
			} else {
				rules = append(rules, parsed)
			}
		}
	}
	return rules, faults
}

func parseRule(pattern, value string) (rule, error) {
	switch {
	case value == "":
		return rule{}, fmt.Errorf("%.80q must be an image pattern, a space and a behaviour, such as \"nginx:1.* %s\"", pattern, CrashLoop)
	case len(pattern) > longestPattern:
		return rule{}, fmt.Errorf("a pattern may have at most %d characters", longestPattern)
	case strings.HasSuffix(pattern, ":") || strings.ContainsAny(pattern, `"'?[]{}\^$|(),=`):
		return rule{}, fmt.Errorf("no image matches %q: a pattern has no quotes or closing colon, and its only wildcard is *", pattern)
	}
	chosen, err := parseChoice(value)
	if err != nil {
		return rule{}, fmt.Errorf("the behaviour is %.80q, and %w", value, err)
	}
	images, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
	return rule{pattern, images, chosen}, err
}
