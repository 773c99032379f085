package admission

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	podresources "k8s.io/component-helpers/resource"
	api "k8s.io/kubernetes/pkg/apis/core"

	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
)

// This file has the plugins that look at a Pod's Node: PodTopologyLabels, NodeDeclaredFeatureValidator and
// PodResizeValidator.

func findNode(ctx context.Context, name string) (*corev1.Node, error) {
	if node := store.Get[*corev1.Node](store.ViewOf(ctx), corev1.Resource("nodes"), "", name); node != nil {
		return node, nil
	}
	return nil, fmt.Errorf("node %q not found", name)
}

func labelPodWithTopology(ctx context.Context, w write[*api.Pod]) error {
	copyTopology(ctx, w.object.Spec.NodeName, &w.object.ObjectMeta)
	return nil
}

// labelBindingWithTopology relies on a Binding's labels being copied to its Pod.
func labelBindingWithTopology(ctx context.Context, w write[*api.Binding]) error {
	if w.object.Target.Kind == "Node" {
		copyTopology(ctx, w.object.Target.Name, &w.object.ObjectMeta)
	}
	return nil
}

func copyTopology(ctx context.Context, nodeName string, to *metav1.ObjectMeta) {
	node, err := findNode(ctx, nodeName)
	if err != nil {
		return // A Pod may name a Node that has yet to register.
	}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if value, isSet := node.Labels[key]; isSet {
			metav1.SetMetaDataLabel(to, key, value)
		}
	}
}

func changesBoundPod(w write[*api.Pod]) bool {
	return w.object.Spec.NodeName != "" && w.object.Generation != w.old.Generation
}

func checkNodeFeatures(ctx context.Context, w write[*api.Pod]) error {
	if !changesBoundPod(w) {
		return nil
	}
	var infos []*nodedeclaredfeatures.PodInfo
	for _, internal := range []*api.Pod{w.old, w.object} {
		pod, err := external(internal)
		if err != nil {
			return err
		}
		infos = append(infos, &nodedeclaredfeatures.PodInfo{Spec: &pod.Spec, Status: &pod.Status})
	}
	framework := nodedeclaredfeatures.DefaultFramework
	needed, err := framework.InferForPodUpdate(infos[0], infos[1], version.MustParse(scheme.GitVersion))
	if err != nil || needed.IsEmpty() {
		return err
	}
	node, err := findNode(ctx, w.object.Spec.NodeName)
	if err != nil {
		return err
	}
	match, err := framework.MatchNode(needed, node)
	if err != nil || match.IsMatch {
		return err
	}
	return fmt.Errorf("pod update requires features %s which are not available on node %q", strings.Join(match.UnsatisfiedRequirements, ", "), node.Name)
}

func checkResizeFitsNode(ctx context.Context, w write[*api.Pod]) error {
	if !changesBoundPod(w) {
		return nil
	}
	node, err := findNode(ctx, w.object.Spec.NodeName)
	if err != nil {
		return err
	}
	if system, isSet := node.Labels[corev1.LabelOSStable]; isSet && system != string(corev1.Linux) {
		return refuse(w, fmt.Errorf("pod resize is only supported on linux nodes, node %q is %q", node.Name, system), metav1.StatusCause{Type: "UnsupportedPlatform"})
	}
	pod, err := external(w.object)
	if err != nil {
		return err
	}
	wanted, held := podresources.PodRequests(pod, podresources.PodResourcesOptions{}), node.Status.Allocatable
	var lacking []string
	if wanted.Cpu().Cmp(*held.Cpu()) > 0 {
		lacking = append(lacking, fmt.Sprintf("cpu, requested: %d, allocatable: %d", wanted.Cpu().MilliValue(), held.Cpu().MilliValue()))
	}
	if wanted.Memory().Cmp(*held.Memory()) > 0 {
		lacking = append(lacking, fmt.Sprintf("memory, requested: %d, allocatable: %d", wanted.Memory().Value(), held.Memory().Value()))
	}
	if len(lacking) == 0 {
		return nil
	}
	return refuse(w, fmt.Errorf("node didn't have enough allocatable resources: %s", strings.Join(lacking, "; ")), metav1.StatusCause{Type: "NodeCapacity"})
}
