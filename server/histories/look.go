package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type kind struct{ name, prefix, resource string }

var (
	deployments  = kind{"Deployment", "/apis/apps/v1", "deployments"}
	replicaSets  = kind{"ReplicaSet", "/apis/apps/v1", "replicasets"}
	statefulSets = kind{"StatefulSet", "/apis/apps/v1", "statefulsets"}
	daemonSets   = kind{"DaemonSet", "/apis/apps/v1", "daemonsets"}
	revisions    = kind{"ControllerRevision", "/apis/apps/v1", "controllerrevisions"}
	jobs         = kind{"Job", "/apis/batch/v1", "jobs"}
	pods         = kind{"Pod", "/api/v1", "pods"}
	claims       = kind{"PersistentVolumeClaim", "/api/v1", "persistentvolumeclaims"}
	volumes      = kind{"PersistentVolume", "/api/v1", "persistentvolumes"}
	nodes        = kind{"Node", "/api/v1", "nodes"}

	shownKinds = []kind{pods, deployments, replicaSets, statefulSets, daemonSets, revisions, jobs, claims}
)

func (k kind) path(namespace string) string {
	if namespace == "" {
		return k.prefix + "/" + k.resource
	}
	return k.prefix + "/namespaces/" + namespace + "/" + k.resource
}

// sight is the objects of a namespace. The Pods are in an order that owes nothing to their generated names.
type sight struct {
	pods    []*corev1.Pod
	objects map[kind][]unstructured.Unstructured
}

// look is what a server may not choose freely about a sight: a value for each aspect of each object.
type look map[string]string

func (p *player) see() (sight, error) {
	var listed struct{ Items []*corev1.Pod }
	if _, err := p.send(http.MethodGet, pods.path(p.namespace), nil, &listed); err != nil {
		return sight{}, err
	}
	order := map[*corev1.Pod]string{}
	for _, pod := range listed.Items {
		order[pod] = steadyName(pod) + stateOf(pod) + targetOf(pod)
	}
	slices.SortFunc(listed.Items, func(a, b *corev1.Pod) int { return cmp.Compare(order[a], order[b]) })
	seen := sight{listed.Items, map[kind][]unstructured.Unstructured{}}
	for _, k := range shownKinds[1:] {
		var listed struct{ Items []object }
		if _, err := p.send(http.MethodGet, k.path(p.namespace), nil, &listed); err != nil {
			return sight{}, err
		}
		for _, item := range listed.Items {
			seen.objects[k] = append(seen.objects[k], unstructured.Unstructured{Object: item})
		}
	}
	return seen, nil
}

var (
	anyUID  = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	anyTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)
	// A Job names the Pod that made it fail.
	anyPod = regexp.MustCompile(`history-\d+-\w{5}/([\w-]+-)\w{5}`)
)

// encode gives one line of JSON with sorted keys.
func encode(value any) string {
	text, _ := json.Marshal(value) // Every value here was decoded from JSON, or is a literal.
	return string(text)
}

// masked also says whether a time or a uid is there, and not which it is.
func masked(value any) string {
	text := encode(value)
	if strings.Contains(text, `Z"`) {
		text = anyTime.ReplaceAllString(text, "TIME")
	}
	if strings.Contains(text, "uid") || strings.Contains(text, "volumeName") {
		text = anyUID.ReplaceAllString(text, "UID")
	}
	return anyPod.ReplaceAllString(text, "NAMESPACE/$1*")
}

func (p *player) reduce(seen sight) look {
	l := look{}
	for k, objects := range seen.objects {
		for _, o := range objects {
			l.addObject(k, o)
		}
	}
	alike, daemonNodes := map[string][]*corev1.Pod{}, map[string][]string{}
	for _, pod := range seen.pods {
		alike[steadyName(pod)] = append(alike[steadyName(pod)], pod)
		if isDaemon(pod) {
			daemonNodes[pod.GenerateName] = append(daemonNodes[pod.GenerateName], targetOf(pod))
		}
	}
	for name, group := range alike {
		l.addPods("Pod "+name, group)
	}
	// The real controller updates a DaemonSet's Nodes in any order, so they are not shown beside each Pod's state.
	for prefix, names := range daemonNodes {
		l["Pod "+prefix+"* nodes"] = distinct(names)
	}
	return l
}

func distinct(values []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(values))), " ")
}

func (l look) addObject(k kind, o unstructured.Unstructured) {
	name := k.name + " " + o.GetName() + " "
	l[name+"ties"] = tiesOf(&o)
	l[name+"labels"], l[name+"annotations"] = masked(o.GetLabels()), masked(o.GetAnnotations())
	if k == revisions {
		l[name+"revision"], l[name+"data"] = masked(o.Object["revision"]), masked(o.Object["data"])
		return
	}
	spec, status := maps.Clone(o.Object["spec"].(object)), maps.Clone(o.Object["status"].(object))
	l[name+"template"] = masked(spec["template"])
	delete(spec, "template")
	l[name+"spec"] = masked(spec)
	// How many writes it takes to scale a ReplicaSet depends on when its Deployment's controller looks.
	if k == replicaSets {
		status["observedGeneration"] = encode(status["observedGeneration"]) == encode(o.Object["metadata"].(object)["generation"])
	} else {
		l[name+"generation"] = masked(o.Object["metadata"].(object)["generation"])
	}
	conditions, _ := status["conditions"].([]any)
	for _, condition := range conditions {
		l[fmt.Sprint(name, "condition ", condition.(object)["type"])] = masked(condition)
	}
	delete(status, "conditions")
	l[name+"status"] = masked(status)
}

// tiesOf is what decides when an object goes.
func tiesOf(o metav1.Object) string {
	var ties []string
	for _, owner := range o.GetOwnerReferences() {
		ties = append(ties, fmt.Sprintf("%s/%s/%s(controls=%s,blocks=%s)", owner.APIVersion, owner.Kind, owner.Name, encode(owner.Controller), encode(owner.BlockOwnerDeletion)))
	}
	if ties = append(ties, o.GetFinalizers()...); o.GetDeletionTimestamp() != nil {
		ties = append(ties, "deleted")
	}
	return "[" + distinct(ties) + "]"
}

func (l look) addPods(name string, group []*corev1.Pod) {
	var states, metadata, specs []string
	for _, pod := range group {
		spec := pod.Spec
		if spec.NodeName = ""; isDaemon(pod) {
			spec.Affinity = nil
		}
		states, metadata, specs = append(states, stateOf(pod)), append(metadata, masked([]any{pod.Labels, pod.Annotations})), append(specs, masked(spec))
	}
	l[name+" states"], l[name+" metadata"], l[name+" spec"] = strings.Join(states, " | "), distinct(metadata), distinct(specs)
}

// steadyName is the same for the Pods that differ only in their generated names.
func steadyName(pod *corev1.Pod) string {
	if pod.Spec.Hostname == pod.Name {
		return pod.Name
	}
	return pod.GenerateName + "*"
}

func isDaemon(pod *corev1.Pod) bool { return pod.Labels["pod-template-generation"] != "" }

// targetOf returns the Node that a DaemonSet made a Pod for, or is empty.
func targetOf(pod *corev1.Pod) string {
	if !isDaemon(pod) {
		return ""
	}
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
}

func stateOf(pod *corev1.Pod) string {
	state := []string{pod.Spec.Containers[0].Image, string(pod.Status.Phase)}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady || condition.Type == corev1.PodScheduled {
			state = append(state, fmt.Sprintf("%s=%s%s", condition.Type, condition.Status, condition.Reason))
		}
	}
	slices.Sort(state[2:])
	// Among Nodes that suit a Pod equally, the real scheduler draws lots.
	switch {
	case isDaemon(pod):
		state = append(state, pod.Labels["controller-revision-hash"], pod.Labels["pod-template-generation"], fmt.Sprint("placed=", pod.Spec.NodeName == targetOf(pod)))
	case pod.Spec.NodeSelector["letter"] != "" || pod.Spec.Affinity != nil && pod.Spec.Affinity.NodeAffinity != nil:
		state = append(state, "node="+pod.Spec.NodeName)
	}
	return strings.Join(append(state, "app="+pod.Labels["app"], tiesOf(pod)), " ")
}
